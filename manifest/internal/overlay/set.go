package overlay

import (
	"slices"
	"strings"

	"steward/manifest/metadata"
)

// Set holds a repository's overlays by name. The zero value has none.
type Set struct {
	Roles, Machines map[string]*Overlay
	// shared is what [Set.FindSharedSettings] has found.
	shared []sharedSetting
}

// Applied holds the overlays of one machine.
type Applied struct {
	Roles []*Overlay
	// Own has two overlays only if one file goes by the machine's ID and another by its name.
	Own []*Overlay
}

// OfMachine returns the overlays that go by a machine's ID or name.
func (s *Set) OfMachine(name, id string) []*Overlay {
	var found []*Overlay
	for _, key := range []string{strings.ToLower(id), name} {
		if o := s.Machines[key]; o != nil && !slices.Contains(found, o) {
			found = append(found, o)
		}
	}
	return found
}

// OfRoles returns the overlays for a value of the metadata key "role", in the order of their names.
func (s *Set) OfRoles(roles string) []*Overlay {
	if len(s.Roles) == 0 {
		return nil
	}
	var found []*Overlay
	for _, role := range metadata.SplitRoles(roles) {
		if o := s.Roles[role]; o != nil {
			found = append(found, o)
		}
	}
	return found
}

// MetadataKeys returns the keys that some overlay sets.
func (s *Set) MetadataKeys() map[string]bool {
	keys := map[string]bool{}
	for _, overlays := range []map[string]*Overlay{s.Roles, s.Machines} {
		for _, o := range overlays {
			for key := range o.Metadata {
				keys[key] = true
			}
		}
	}
	return keys
}

// All lists the overlays, weakest first.
func (a Applied) All() []*Overlay { return append(slices.Clip(a.Roles), a.Own...) }

// ChangesFor lists what the overlays set for a copy, weakest first.
func (a Applied) ChangesFor(name string) []Change {
	var changes []Change
	for _, overlays := range [][]*Overlay{a.Roles, a.Own} {
		for _, o := range overlays {
			changes = append(changes, o.changesFor(name)...)
		}
	}
	return changes
}
