package manifest

import (
	"strings"

	"steward/manifest/internal/overlay"
	"steward/manifest/metadata"
)

// Host is what is known of a machine from outside the repository.
type Host struct {
	Name string
	// ID is systemd's machine ID. Like Facts, it is empty when planning without a cluster.
	ID string
	// Facts has hostname, ip, arch, os, cpus and memory, the last in bytes.
	Facts metadata.Metadata
	// Settings is the host's own metadata. Sources names the flag, variable or file that set each of its keys.
	Settings metadata.Layer
	Sources  map[string]string
	Runtime  metadata.Layer
}

// Machine is a host with the repository's overlays applied.
//
// If it has a Disagreement or DuplicateOverlays, it keeps what it has and takes nothing new.
type Machine struct {
	Name     string
	ID       string
	Metadata metadata.Metadata
	Capacity metadata.Resources
	State    MachineState

	// Disagreement is the first thing on which its roles disagree, or nil. It is nil if there are DuplicateOverlays.
	Disagreement *Disagreement
	// DuplicateOverlays has the paths of its two overlays if one goes by its ID and another by its name.
	DuplicateOverlays []string
}

// Disagreement is something to which two roles of a machine give different values. It holds neither value.
type Disagreement struct {
	Roles [2]string
	// Subject is a metadata key, "state", "capacity.NAME", or a setting of a unit, such as
	// "Service.MemoryMax of db.service".
	Subject string
	// Quote gives both values as the overlays have them, each with its place.
	Quote string
}

// MachineState says whether a machine takes and keeps units.
type MachineState string

// The values of an overlay's state key.
const (
	Active   MachineState = "active"
	Cordoned MachineState = "cordoned"
	Drained  MachineState = "drained"
)

// Is reports whether id is the machine's name, its ID or the ID's first 8 characters.
func (m Machine) Is(id string) bool {
	return id != "" && (id == m.Name || strings.EqualFold(id, m.ID) || len(m.ID) > 8 && strings.EqualFold(id, m.ID[:8]))
}

// Trace explains each key of the host's metadata, hidden ones included, sorted by key. r may be nil.
func (r *Repo) Trace(h Host) []metadata.Origin {
	return layersOf(h, overlaysOf(r.overlaySet(), h)).Trace()
}

// Machine merges the five layers of metadata and applies the overlays. r may be nil, which has none.
func (r *Repo) Machine(h Host) Machine {
	set := r.overlaySet()
	applied := overlaysOf(set, h)
	m := Machine{Name: h.Name, ID: h.ID, Metadata: layersOf(h, applied).Merge(), Capacity: capacityOf(h, applied), State: Active}
	for _, o := range applied.All() {
		if o.State != nil {
			m.State = MachineState(o.State.Text)
		}
	}
	if len(applied.Own) > 1 {
		m.DuplicateOverlays = []string{applied.Own[0].Path, applied.Own[1].Path}
	} else if conflicts := set.Conflicts(h.Name, applied, h.Runtime); len(conflicts) > 0 {
		c := conflicts[0]
		m.Disagreement = &Disagreement{Roles: c.Roles, Subject: c.Subject(), Quote: c.Quote()}
	}
	return m
}

// HasOverlayByID reports whether an overlay goes by a machine ID. r may be nil.
func (r *Repo) HasOverlayByID(id string) bool { return len(r.overlaySet().OfMachine("", id)) > 0 }

// overlaysOf returns a host's own overlays, and those of the roles that win among its other layers.
func overlaysOf(set *overlay.Set, h Host) overlay.Applied {
	applied := overlay.Applied{Own: set.OfMachine(h.Name, h.ID)}
	roles := ""
	layersOf(h, applied)(func(key string, from metadata.Source) {
		if key == metadata.RoleKey {
			roles = from.Value
		}
	})
	applied.Roles = set.OfRoles(roles)
	return applied
}

// layersOf gives the order of the five layers.
func layersOf(h Host, applied overlay.Applied) metadata.Stack {
	return func(visit func(key string, from metadata.Source)) {
		visitHost := func(key string, from metadata.Source) {
			if key == metadata.RoleKey {
				from.Value = metadata.NormalizeRoles(from.Value)
			}
			visit(key, from)
		}
		visitOverlays := func(layer string, overlays []*overlay.Overlay) {
			for _, o := range overlays {
				for key, v := range o.Metadata {
					visit(key, metadata.Source{Value: v.Text, Hidden: v.Hidden, Layer: layer, File: o.Path})
				}
			}
		}
		for key, value := range h.Facts {
			visitHost(key, metadata.NewSource(&value, metadata.FactsLayer, ""))
		}
		for key, value := range h.Settings {
			visitHost(key, metadata.NewSource(value, metadata.HostLayer, h.Sources[key]))
		}
		visitOverlays(metadata.RoleLayer, applied.Roles)
		visitOverlays(metadata.MachineLayer, applied.Own)
		for key, value := range h.Runtime {
			visitHost(key, metadata.NewSource(value, metadata.RuntimeLayer, ""))
		}
	}
}

// capacityFacts names the fact that gives a resource's capacity if no overlay does.
var capacityFacts = map[string]string{"memory": "memory", "cpu": "cpus"}

func capacityOf(h Host, applied overlay.Applied) metadata.Resources {
	capacity := metadata.Resources{}
	for _, o := range applied.All() {
		for name, v := range o.Capacity {
			if v.Hidden {
				delete(capacity, name)
			} else {
				capacity[name] = v.Amount
			}
		}
	}
	for name, fact := range capacityFacts {
		if _, set := capacity[name]; set || h.Facts[fact] == "" {
			continue
		}
		if amount, err := metadata.ParseAmount(name, h.Facts[fact]); err == nil {
			capacity[name] = amount
		}
	}
	return capacity
}
