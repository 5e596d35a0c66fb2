package history

import (
	"maps"
	"slices"

	"steward/internal/preview"
	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/diag"
)

const (
	maxEarlier = 20
	maxEdits   = 50
)

// describe says who wrote the commits that tip adds to base, and what they change. It leaves out what the clone cannot give.
func describe(clone Clone, state *record.State, base, tip string) record.Deployment {
	d := record.Deployment{CommitNote: record.CommitNote{Commit: tip}}
	log := clone.Between(base, tip)
	if len(log) == 0 {
		log = clone.Between("", tip) // The branch has gone back.
	}
	for _, entry := range slices.Backward(log) {
		note := record.CommitNote{Commit: entry.ID, Author: diag.Clip(entry.Author), Subject: diag.Clip(entry.Subject)}
		switch {
		case entry.ID == tip:
			d.CommitNote = note
		case len(d.Earlier) < maxEarlier:
			d.Earlier = append(d.Earlier, note)
		default:
			d.MoreEarlier++
		}
	}

	old := &manifest.Repo{}
	if base != "" {
		old = clone.Find(base).Valid()
	}
	if next := clone.Find(tip).Valid(); old != nil && next != nil {
		edits := editsOf(old, next, state)
		d.Edits, d.MoreEdits = edits[:min(len(edits), maxEdits)], max(0, len(edits)-maxEdits)
	}
	return d
}

// editsOf lists the units that differ between two commits, and then the machines.
func editsOf(old, next *manifest.Repo, state *record.State) []record.Edit {
	units := map[string]record.EditKind{}
	for _, e := range preview.Edits(old, next) {
		units[e.Unit] = record.EditKind(e.Edit)
	}
	var machines []record.Edit
	for _, name := range state.Names() {
		was, is := old.Machine(state.Host(name)), next.Machine(state.Host(name))
		if was.State != is.State || !maps.Equal(was.Metadata, is.Metadata) || !maps.Equal(was.Capacity, is.Capacity) {
			machines = append(machines, record.Edit{Kind: record.MachineChanged, Name: name})
		}
		// A machine's own overlay can change a unit there alone.
		for _, c := range state.Assignments[name].Copies {
			before, after := old.Unit(c.Unit), next.Unit(c.Unit)
			if before != nil && after != nil && units[after.Family()] == "" && old.Render(before, was).Hash != next.Render(after, is).Hash {
				units[after.Family()] = record.UnitChanged
			}
		}
	}
	var edits []record.Edit
	for _, name := range slices.Sorted(maps.Keys(units)) {
		edits = append(edits, record.Edit{Kind: units[name], Name: name})
	}
	return append(edits, machines...)
}
