package step

import (
	"maps"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
)

// fewestHeld is the smallest removal that needs approval, so that a small repository stays easy to edit.
const fewestHeld = 3

// removal counts the running copies that a commit would stop. A slice runs nothing, and counts neither way.
type removal struct {
	// stranded is how many of the stopped copies are still wanted, and have nowhere to go.
	running, stopped, stranded int
	// families has those that run, and affected those of them that lose a copy.
	families, affected map[string]bool
	// emptied is how many families would have no copy left.
	emptied int
}

func (f *forecast) removal(baseline Baseline) removal {
	r := removal{families: map[string]bool{}, affected: map[string]bool{}}
	for c, fate := range f.copies() {
		was := baseline.of(c.Unit)
		if !countsAsRunning(c) || was.State != manifest.Launched || was.OnDemand || unitfile.KindOf(c.Unit) == unitfile.Slice {
			continue
		}
		r.running++
		r.families[was.Family] = true
		switch {
		case fate == Unwanted, f.repo.Unit(c.Unit).State != manifest.Launched:
			// The commit asks for this stop.
		case !fate.Stops(), f.repo.Unit(c.Unit).Use.OnDemand, baseline.stopsAnyway(c):
			continue
		case fate == Stranded:
			r.stranded++
		}
		r.stopped++
		r.affected[was.Family] = true
	}

	emptied := maps.Clone(r.affected)
	for _, p := range f.plan.Placements {
		if p.Spec.State == manifest.Launched {
			delete(emptied, p.Spec.Family())
		}
	}
	r.emptied = len(emptied)
	return r
}

// massRemoval describes a removal of more than half of the units that run, or of their copies. It is zero
// for a smaller one.
func (r removal) massRemoval() record.Reason {
	if !most(r.stopped, r.running) && !most(r.emptied, len(r.families)) {
		return record.Reason{}
	}
	units := record.Reason{Code: record.UnitsRemoved, Count: r.emptied, Total: len(r.families), Names: slices.Sorted(maps.Keys(r.affected))}
	return record.Reason{Code: record.MassRemoval, Count: r.stopped, Total: r.running}.Because(units)
}

func most(some, all int) bool { return some >= fewestHeld && 2*some > all }
