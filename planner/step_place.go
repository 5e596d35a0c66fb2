package planner

import (
	"cmp"
	"slices"

	"steward/manifest"
)

// place runs Place on the cluster as it stands. A machine that cannot act at the moment is
// chosen only for what fits nowhere else, since waiting for it beats stopping the unit.
func (c *Cluster) place(machines []*site, copies map[string][]located) (Input, Plan) {
	in := Input{Units: c.Repo.Units, Moves: c.Moves}
	reluctant := false
	for _, m := range machines {
		in.Machines = append(in.Machines, Machine{Machine: m.machine, Lost: !m.Alive, Closed: m.Report.Problem, Foreign: m.Report.Foreign})
		reluctant = reluctant || m.Alive && m.Report.Problem != "" || m.Grace() > 0
	}
	for name, held := range copies {
		if u := c.Repo.Unit(name); u != nil {
			in.Current = appendCurrent(in.Current, u, held)
		}
	}
	plan := Place(in)
	if !reluctant {
		return in, plan
	}

	patient := Input{Units: in.Units, Machines: slices.Clone(in.Machines), Moves: in.Moves}
	for i, m := range machines {
		patient.Machines[i].Lost, patient.Machines[i].Closed = !m.present(), ""
	}
	for _, p := range plan.Placements { // whatever the first plan left on a lost machine is held there
		patient.Current = append(patient.Current, Current{Unit: p.Unit, Machine: p.Machine, Held: true})
	}
	return patient, Place(patient)
}

// appendCurrent appends where a unit counts as being: where it runs, else where it is about
// to, else where it is leaving.
func appendCurrent(current []Current, u *manifest.Unit, held []located) []Current {
	best, next, replaced := Gone, "", ""
	for _, c := range held {
		if c.Phase == Run && c.on.present() {
			replaced = cmp.Or(replaced, c.From)
		}
		if phaseRank(c.Phase) < phaseRank(best) && !c.unobtainable(u) {
			best = c.Phase
		}
		if c.Phase == Prepare {
			next = cmp.Or(next, c.on.Host.Name)
		}
	}
	for _, c := range held {
		if c.Phase != Gone && (u.Global || c.Phase == best && !c.unobtainable(u) && c.on.Host.Name != replaced) {
			current = append(current, Current{Unit: c.Unit, Machine: c.on.Host.Name, Held: c.on.holds(*c.Copy, u), Next: next})
		}
	}
	return current
}

func phaseRank(p Phase) int { return slices.Index([]Phase{Run, Prepare, Leave, Gone}, p) }

// unobtainable reports whether the copy is better off on another machine, because its own cannot
// get the content or has a unit of that name. A manual unit's data outweighs that.
func (c located) unobtainable(u *manifest.Unit) bool {
	if u.Failover == manifest.Manual && (c.Rooted || c.Phase != Run) {
		return false
	}
	report := c.on.Report
	return report.Problem != "" && report.Copy(c.Unit).State == Missing || !u.TakeOver && slices.Contains(report.Foreign, c.Unit)
}
