package manifest

import (
	"fmt"
	"slices"
	"strings"

	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
)

// stack is a host with the overlays that apply to it.
type stack struct {
	Host
	roles, own []*overlay
}

func (r *Repo) stack(h Host) stack {
	s := stack{Host: h, own: r.machineOverlays(h.Name, h.ID)}
	roles := ""
	s.walk(func(key string, from metadata.Source) {
		if key == metadata.RoleKey {
			roles = from.Value
		}
	})
	s.roles = r.roleOverlays(roles)
	return s
}

func (r *Repo) roleOverlays(roles string) []*overlay {
	if r == nil || len(r.roles) == 0 {
		return nil
	}
	var found []*overlay
	for _, role := range strs.SplitList(roles) {
		if o := r.roles[role]; o != nil {
			found = append(found, o)
		}
	}
	return found
}

// machineOverlays returns two only if one file goes by the machine's ID and another by its name.
func (r *Repo) machineOverlays(name, id string) []*overlay {
	if r == nil {
		return nil
	}
	return slices.Compact(slices.DeleteFunc([]*overlay{r.machines[strings.ToLower(id)], r.machines[name]}, func(o *overlay) bool { return o == nil }))
}

// walk visits what each layer says, weakest first.
func (s stack) walk(visit func(key string, from metadata.Source)) {
	emit := func(key string, value *string, layer, file string) {
		from := metadata.Source{Hidden: value == nil, Layer: layer, File: file}
		if value != nil {
			from.Value = *value
		}
		if key == metadata.RoleKey {
			from.Value = metadata.NormalizeRoles(from.Value)
		}
		visit(key, from)
	}
	overlays := func(layer string, list []*overlay) {
		for _, o := range list {
			for key, c := range o.metadata {
				visit(key, metadata.Source{Value: c.text, Hidden: c.hidden, Layer: layer, File: o.path})
			}
		}
	}
	for key, value := range s.Facts {
		emit(key, &value, "facts", "")
	}
	for key, value := range s.Settings {
		emit(key, value, "host", s.Sources[key])
	}
	overlays("role", s.roles)
	overlays("machine", s.own)
	for key, value := range s.Runtime {
		emit(key, value, "runtime", "")
	}
}

// Trace explains each key of the host's metadata, hidden ones included, sorted by key. r may be nil.
func (r *Repo) Trace(h Host) []metadata.Origin {
	sources := map[string][]metadata.Source{}
	r.stack(h).walk(func(key string, from metadata.Source) { sources[key] = slices.Insert(sources[key], 0, from) })
	var origins []metadata.Origin
	for _, key := range strs.SortedKeys(sources) {
		origin := metadata.Origin{Key: key, Source: sources[key][0]}
		origin.Shadows = append(origin.Shadows, sources[key][1:]...)
		origins = append(origins, origin)
	}
	return origins
}

// Machine merges the five layers of metadata and applies the overlays. r may be nil, which has none.
func (r *Repo) Machine(h Host) Machine {
	s := r.stack(h)
	m := Machine{Name: h.Name, ID: h.ID, Metadata: metadata.Metadata{}, Capacity: metadata.Resources{}, State: Active}
	s.walk(func(key string, from metadata.Source) {
		if m.Metadata[key] = from.Value; from.Hidden {
			delete(m.Metadata, key)
		}
	})
	for _, o := range slices.Concat(s.roles, s.own) {
		for trait, c := range o.traits {
			name, isCapacity := strings.CutPrefix(trait, capacityTrait)
			if !isCapacity {
				m.State = MachineState(c.text)
			} else if m.Capacity[name] = c.amount; c.hidden {
				delete(m.Capacity, name)
			}
		}
	}
	for name, fact := range map[string]string{"memory": "memory", "cpu": "cpus"} {
		if _, set := m.Capacity[name]; !set && h.Facts[fact] != "" {
			if amount, err := metadata.ParseAmount(name, h.Facts[fact]); err == nil {
				m.Capacity[name] = amount
			}
		}
	}
	if found := r.disagreements(s); len(s.own) > 1 {
		m.Problem = fmt.Sprintf("%s and %s are both its overlay", s.own[0].path, s.own[1].path)
	} else if len(found) > 0 {
		m.Problem = found[0]
	}
	return m
}

// disagreements describes where the host's roles differ and no stronger layer settles it.
func (r *Repo) disagreements(s stack) []string {
	if len(s.roles) < 2 {
		return nil
	}
	found := s.differences(func(o *overlay) claims { return o.metadata }, s.Runtime)
	found = append(found, s.differences(func(o *overlay) claims { return o.traits }, nil)...)
	for _, c := range r.contests {
		if text := c.among(s); text != "" {
			found = append(found, text)
		}
	}
	return strs.SortedSet(found)
}

func (s stack) differences(of func(*overlay) claims, runtime metadata.Layer) []string {
	var found []string
	first := map[string]*overlay{}
	for _, role := range s.roles {
		for key, c := range of(role) {
			other := first[key]
			if other == nil {
				first[key] = role
				continue
			}
			_, settled := runtime[key]
			if !settled && !c.agrees(of(other)[key]) && !slices.ContainsFunc(s.own, func(o *overlay) bool { return of(o)[key].Path != "" }) {
				found = append(found, disagreement(other, role, key, of(other)[key], c))
			}
		}
	}
	return found
}

func disagreement(a, b *overlay, what string, x, y claim) string {
	show := func(c claim) string {
		if c.hidden {
			return fmt.Sprintf("null in %s", c.Position)
		}
		return fmt.Sprintf("%q in %s", c.text, c.Position)
	}
	return fmt.Sprintf("roles %s and %s disagree on %s: %s, %s", a.name, b.name, what, show(x), show(y))
}
