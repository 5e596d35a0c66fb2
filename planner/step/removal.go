package step

import (
	"maps"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// fewestHeld is the smallest removal that needs approval, so that a small repository stays easy to edit.
const fewestHeld = 3

// Baseline is what the accepted commit says of the units that machines have, by the copies' names.
// It is all that admission needs of that commit, so `plan --live` can do without the commit itself.
type Baseline map[string]BaselineUnit

// BaselineUnit is one unit of a [Baseline].
type BaselineUnit struct {
	Family string         `json:"family"`
	State  manifest.State `json:"state"`
}

// BaselineOf describes the members' units. The repository is nil if the accepted commit is not at hand.
func BaselineOf(accepted *manifest.Repo, members []model.Member) Baseline {
	baseline := Baseline{}
	add := func(unit string) {
		if spec := accepted.Unit(unit); spec != nil {
			baseline[unit] = BaselineUnit{spec.Family(), spec.State}
		}
	}
	for i := range members {
		for _, c := range members[i].Assignment.Copies {
			add(c.Unit)
		}
		for _, c := range members[i].Report.Copies {
			add(c.Unit)
		}
	}
	return baseline
}

// of describes a unit. One that the baseline lacks counts as a launched family of its own.
func (b Baseline) of(unit string) BaselineUnit {
	if known, is := b[unit]; is {
		return known
	}
	return BaselineUnit{unit, manifest.Launched}
}

// massRemoval describes what the cluster's repository would stop, if that is more than half of the
// units that run, or of their copies.
func (c *Cluster) massRemoval(baseline Baseline) record.Reason {
	machines := c.observe()
	_, plan := c.place(machines, copiesByUnit(machines))
	kept, keptFamilies := map[record.CopyID]bool{}, map[string]bool{}
	for _, p := range plan.Placements {
		if p.Spec.State == manifest.Launched {
			kept[identity(p.Spec, p.Unit, p.Machine)] = true
			keptFamilies[p.Spec.Family()] = true
		}
	}

	running, stopped := 0, 0
	families, affected := map[string]bool{}, map[string]bool{}
	for _, m := range machines {
		for _, held := range m.Copies {
			was := baseline.of(held.Unit)
			if !countsAsRunning(m, held) || was.State != manifest.Launched {
				continue
			}
			running++
			families[was.Family] = true
			if !kept[identity(c.Repo.Unit(held.Unit), held.Unit, m.Name())] {
				stopped++
				affected[was.Family] = true
			}
		}
	}
	emptied := 0
	for family := range affected {
		if !keptFamilies[family] {
			emptied++
		}
	}
	if !most(stopped, running) && !most(emptied, len(families)) {
		return record.Reason{}
	}
	units := record.Reason{Code: record.UnitsRemoved, Count: emptied, Total: len(families), Names: slices.Sorted(maps.Keys(affected))}
	return record.Reason{Code: record.MassRemoval, Count: stopped, Total: running}.Because(units)
}

func most(some, all int) bool { return some >= fewestHeld && 2*some > all }

// identity is what must be placed for a copy to count as kept. Only a global's includes the machine,
// since a move is no stop.
func identity(spec *manifest.Unit, unit, machine string) record.CopyID {
	if spec != nil && spec.Global {
		return record.CopyID{Unit: unit, Machine: machine}
	}
	return record.CopyID{Unit: unit}
}

// countsAsRunning reports whether a copy is granted, or is running with no assignment to say so. Absent
// machines count too, or a commit could slip through while they are away.
func countsAsRunning(m *model.Machine, c record.Copy) bool {
	return c.Phase == record.Run || !m.Assignment.Exists() && m.Report.Copy(c.Unit).State != record.Stopping
}
