package preview

import (
	"regexp"
	"slices"

	"steward/manifest"
	"steward/manifest/metadata"
	"steward/planner/place"
)

// machineID matches systemd's machine ID, or its first 8 characters.
var machineID = regexp.MustCompile(`^(?i)[0-9a-f]{8}([0-9a-f]{24})?$`)

// withFactsMet returns a repository without the constraints that only real machines can answer: conditions
// on facts that no overlay sets, and pins to machine IDs that name no overlay. An imagined cluster would
// otherwise foretell a hold for every unit that gains one.
func withFactsMet(repo *manifest.Repo) *manifest.Repo {
	machines := place.Offline(repo)
	known := map[string]bool{}
	for _, m := range machines {
		for key := range m.Metadata {
			known[key] = true
		}
	}
	answerable := func(s metadata.Selector) metadata.Selector {
		return slices.DeleteFunc(slices.Clone(s), func(c metadata.Condition) bool { return metadata.IsFact(c.Key) && !known[c.Key] })
	}
	met := *repo
	met.Units = make([]*manifest.Unit, len(repo.Units))
	for i, original := range repo.Units {
		u := *original
		u.MachineMetadata, u.PlacementMetadata = answerable(u.MachineMetadata), answerable(u.PlacementMetadata)
		if machineID.MatchString(u.MachineID) && !slices.ContainsFunc(machines, func(m place.Machine) bool { return m.Is(u.MachineID) }) {
			u.MachineID = ""
		}
		met.Units[i] = &u
	}
	return &met
}
