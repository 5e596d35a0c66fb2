package planner

import (
	"fmt"
	"maps"
	"slices"

	"steward/manifest"
)

// fewestHeld is the smallest removal that needs approval, so that a small repository stays easy to edit.
const fewestHeld = 3

// ApproveRemoval says how to get past a hold for MassRemoval.
const ApproveRemoval = "if that is meant, run `stewardd approve`, or end the commit's message with `Steward-Approve: removal`"

// MassRemoval describes what a cluster's repository would stop, if that is more than half of the
// units that run or of their copies; else it returns "". before is the repository that they run
// from, and may be nil if that is not at hand.
func MassRemoval(c Cluster, before *manifest.Repo) string {
	machines := c.sites()
	_, plan := c.place(machines, copiesByUnit(machines))
	kept, keptFamilies := map[[2]string]bool{}, map[string]bool{}
	key := func(u *manifest.Unit, unit, machine string) [2]string {
		if u == nil || !u.Global {
			machine = "" // a move is no stop
		}
		return [2]string{unit, machine}
	}
	for _, p := range plan.Placements {
		if p.Spec.State == manifest.Launched {
			kept[key(p.Spec, p.Unit, p.Machine)], keptFamilies[p.Spec.Family()] = true, true
		}
	}

	copies, stopped := 0, 0
	families, emptied, affected := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, m := range machines {
		for _, held := range m.copies {
			was, family := before.Unit(held.Unit), held.Unit
			if was != nil {
				family = was.Family()
			}
			if !m.runs(held) || was != nil && was.State != manifest.Launched {
				continue
			}
			copies, families[family] = copies+1, true
			if !kept[key(c.Repo.Unit(held.Unit), held.Unit, m.Host.Name)] {
				stopped, affected[family] = stopped+1, true
				if !keptFamilies[family] {
					emptied[family] = true
				}
			}
		}
	}
	most := func(some, all int) bool { return some >= fewestHeld && 2*some > all }
	if !most(stopped, copies) && !most(len(emptied), len(families)) {
		return ""
	}
	return fmt.Sprintf("it would stop %d of %d running copies, and %d of %d units altogether (%s)",
		stopped, copies, len(emptied), len(families), NameList(slices.Sorted(maps.Keys(affected))))
}

// runs reports whether a copy is granted, or is running with no assignment to say so. Absent machines
// count too, or a commit could slip through while they are away.
func (m *site) runs(c Copy) bool {
	return c.Phase == Run || m.Assignment.Serial == 0 && m.Report.Copy(c.Unit).State != Stopping
}
