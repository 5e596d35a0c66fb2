package view

import (
	"steward/internal/commits"
	"steward/internal/record"
	"steward/manifest"
)

// Contents renders some copies as they are assigned. It has nil for one that the clone cannot give.
func Contents(state *record.State, clone Clone, copies []record.CopyID) []*manifest.Content {
	contents := make([]*manifest.Content, len(copies))
	for i, id := range copies {
		assignment := state.Assignments[id.Machine]
		if c, assigned := assignment.Copy(id.Unit); assigned {
			machine := manifest.Machine{Name: id.Machine, ID: state.Machines[id.Machine].ID, Metadata: assignment.Metadata}
			contents[i] = commits.Find(c, machine, state.Head.Accepted, clone.Repo)
		}
	}
	return contents
}
