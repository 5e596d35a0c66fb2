package overlay

import (
	"fmt"
	"slices"
	"strings"

	"steward/manifest/internal/limit"
	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// Conflict is something to which two roles of a machine give different values.
type Conflict struct {
	Roles  [2]string
	Values [2]Value
	// Key is a metadata key, "state" or "capacity.NAME". If Unit is set, it is the [Change.ID] of a setting of that unit.
	Key, Unit string
}

// String quotes both values.
func (c Conflict) String() string {
	return fmt.Sprintf("roles %s and %s disagree on %s: %s", c.Roles[0], c.Roles[1], c.Subject(), c.Quote())
}

// Subject names what the roles disagree on.
func (c Conflict) Subject() string {
	if c.Unit == "" {
		return c.Key
	}
	return c.Key + " of " + c.Unit
}

// Quote gives both values, each with its place.
func (c Conflict) Quote() string {
	show := func(v Value) string {
		if v.Hidden {
			return fmt.Sprintf("null in %s", v.Position)
		}
		return fmt.Sprintf("%q in %s", v.Text, v.Position)
	}
	return show(c.Values[0]) + ", " + show(c.Values[1])
}

// Conflicts lists where a machine's roles differ and no stronger layer settles it, in a fixed order.
func (s *Set) Conflicts(machine string, a Applied, runtime metadata.Layer) []Conflict {
	if len(a.Roles) < 2 {
		return nil
	}
	found := slices.DeleteFunc(a.conflictsIn((*Overlay).metadataValues), func(c Conflict) bool {
		_, settled := runtime[c.Key]
		return settled
	})
	found = append(found, a.conflictsIn((*Overlay).capacityAndState)...)
	for _, setting := range s.shared {
		if c, conflicts := setting.conflictOn(machine, a); conflicts {
			found = append(found, c)
		}
	}
	byText := map[string]Conflict{}
	for _, c := range found {
		byText[c.String()] = c
	}
	var sorted []Conflict
	for _, text := range strs.SortedKeys(byText) {
		sorted = append(sorted, byText[text])
	}
	return sorted
}

// Comparisons returns how many values [Set.Conflicts] looks at for a machine.
func (s *Set) Comparisons(a Applied) int {
	if len(a.Roles) < 2 {
		return 0
	}
	count := 0
	for _, role := range a.Roles {
		count += len(role.Metadata) + len(role.Capacity) + len(s.shared)
	}
	return count
}

func (o *Overlay) metadataValues(yield func(string, Value) bool) {
	for key, v := range o.Metadata {
		if !yield(key, Value{Value: v}) {
			return
		}
	}
}

func (o *Overlay) capacityAndState(yield func(string, Value) bool) {
	for name, v := range o.Capacity {
		if !yield("capacity."+name, v) {
			return
		}
	}
	if o.State != nil {
		yield("state", *o.State)
	}
}

// conflictsIn compares each role's values with those of the first role that has the same key.
// It passes over the keys that the machine's own overlay sets.
func (a Applied) conflictsIn(valuesOf func(*Overlay, func(string, Value) bool)) []Conflict {
	settled := map[string]bool{}
	for _, o := range a.Own {
		valuesOf(o, func(key string, _ Value) bool {
			settled[key] = true
			return true
		})
	}
	type roleValue struct {
		role  string
		value Value
	}
	var found []Conflict
	firsts := map[string]roleValue{}
	for _, role := range a.Roles {
		valuesOf(role, func(key string, v Value) bool {
			if first, seen := firsts[key]; !seen {
				firsts[key] = roleValue{role.Name, v}
			} else if !settled[key] && !v.equal(first.value) {
				found = append(found, Conflict{Roles: [2]string{first.role, role.Name}, Values: [2]Value{first.value, v}, Key: key})
			}
			return true
		})
	}
	return found
}

// sharedSetting is a setting that several roles give to the same units.
// It is a conflict only on a machine that has two of those roles, with different values.
type sharedSetting struct {
	id     string
	values map[*Overlay]Value
	units  []string
}

// conflictOn returns the first conflict over the setting that the machine's own overlay leaves open.
func (s sharedSetting) conflictOn(machine string, a Applied) (Conflict, bool) {
	first, other := s.differingRoles(a.Roles)
	if other == nil {
		return Conflict{}, false
	}
	for _, unit := range s.units {
		if n := unitfile.ParseName(unit); n.IsTemplate() {
			unit = n.WithInstance(machine)
		}
		own := Applied{Own: a.Own}.ChangesFor(unit)
		if !slices.ContainsFunc(own, func(c Change) bool { return c.ID() == s.id }) {
			return Conflict{Roles: [2]string{first.Name, other.Name}, Values: [2]Value{s.values[first], s.values[other]}, Key: s.id, Unit: unit}, true
		}
	}
	return Conflict{}, false
}

// differingRoles returns the first of the roles that has the setting, and the next that has another value, if any.
func (s sharedSetting) differingRoles(roles []*Overlay) (first, other *Overlay) {
	for _, role := range roles {
		value, set := s.values[role]
		switch {
		case !set:
		case first == nil:
			first = role
		case !value.equal(s.values[first]):
			return first, role
		}
	}
	return first, nil
}

// FindSharedSettings prepares [Set.Conflicts] for the settings of units. rulesOf has the roles' rules that match
// each unit, in the order of the roles. Units of one kind that the same rules match are looked at once.
func (s *Set) FindSharedSettings(rulesOf map[string][]*Rule, totals *limit.Counter) {
	classes := map[string][]string{}
	for unit, rules := range rulesOf {
		if rules[0].Overlay == rules[len(rules)-1].Overlay {
			continue
		}
		key := []byte(unitfile.KindOf(unit))
		for _, rule := range rules {
			key = fmt.Appendf(key, "/%s/%s", rule.Overlay.Name, rule.Glob)
		}
		classes[string(key)] = append(classes[string(key)], unit)
	}
	for _, key := range strs.SortedKeys(classes) {
		units := strs.SortedSet(classes[key])
		s.shared = append(s.shared, sharedSettings(units, rulesOf[units[0]], totals)...)
	}
}

func sharedSettings(units []string, rules []*Rule, totals *limit.Counter) []sharedSetting {
	kind := unitfile.KindOf(units[0])
	byID := map[string]map[*Overlay]Value{}
	for _, rule := range rules {
		if !totals.Add(limit.Lines, rule.Position, len(rule.Changes)) {
			return nil
		}
		for _, c := range rule.Changes {
			if !c.AppliesTo(kind) {
				continue
			}
			id := c.ID()
			if byID[id] == nil {
				byID[id] = map[*Overlay]Value{}
			}
			byID[id][rule.Overlay] = Value{Value: metadata.Value{Position: c.Position, Text: strings.Join(c.Values, ", "), Hidden: c.Values == nil}}
		}
	}
	var shared []sharedSetting
	for _, id := range strs.SortedKeys(byID) {
		if len(byID[id]) > 1 {
			shared = append(shared, sharedSetting{id, byID[id], units})
		}
	}
	return shared
}
