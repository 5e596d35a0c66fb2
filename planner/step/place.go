package step

import (
	"cmp"
	"maps"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/place"
	"steward/planner/step/model"
)

// place works out where everything belongs. A machine that cannot act at the moment is chosen only
// for what fits nowhere else, since waiting for it beats stopping the unit.
func (c *Cluster) place(machines []*model.Machine, copies map[string][]model.Held) (place.Input, place.Plan) {
	in := place.Input{Units: c.Repo.Units, Moves: c.Intent.Moves}
	for _, m := range machines {
		in.Machines = append(in.Machines, place.Machine{
			Machine: m.Merged, Lost: !m.Alive || m.ShuttingDown(), Closed: m.Frozen.Or(m.Report.Problem), InDoubt: m.InDoubt, Foreign: m.Report.Foreign,
		})
	}
	for unit, held := range copies {
		if spec := c.Repo.Unit(unit); spec != nil {
			in.Current = appendCurrent(in.Current, spec, held)
		}
	}
	plan := place.Solve(in)
	if !slices.ContainsFunc(machines, lastResort) {
		return in, plan
	}

	wider := place.Input{Units: in.Units, Machines: slices.Clone(in.Machines), Moves: in.Moves}
	for i, m := range machines {
		wider.Machines[i].Lost = !m.Present() || m.ShuttingDown()
		wider.Machines[i].Closed = m.Frozen
	}
	for _, p := range plan.Placements {
		// Whatever the first plan left on a lost machine is held there.
		wider.Current = append(wider.Current, place.Current{Unit: p.Unit, Machine: p.Machine, Held: true})
	}
	final := place.Solve(wider)
	maps.Copy(final.Causes, plan.Causes) // The second plan took the first one's moves for where the units were.
	return wider, final
}

// lastResort reports whether a machine cannot act now, but is expected to soon.
func lastResort(m *model.Machine) bool { return m.Alive && !m.Report.Problem.IsZero() || m.Grace() > 0 }

// phasesByClaim orders the phases by how well they show where a unit is.
var phasesByClaim = []record.Phase{record.Run, record.Prepare, record.Leave, record.Gone}

// appendCurrent appends where a unit counts as being: where it runs, else where it is about to, else
// where it is leaving.
func appendCurrent(current []place.Current, spec *manifest.Unit, held []model.Held) []place.Current {
	best := record.Gone
	var movingTo, movedFrom string
	for _, c := range held {
		if c.Phase == record.Run && c.On.Present() {
			movedFrom = cmp.Or(movedFrom, c.MovingFrom)
		}
		if c.Phase == record.Prepare {
			movingTo = cmp.Or(movingTo, c.On.Name())
		}
		if slices.Index(phasesByClaim, c.Phase) < slices.Index(phasesByClaim, best) && !betterElsewhere(c, spec) {
			best = c.Phase
		}
	}
	for _, c := range held {
		counts := spec.Global || c.Phase == best && !betterElsewhere(c, spec) && c.On.Name() != movedFrom
		if counts && c.Phase != record.Gone {
			current = append(current, place.Current{Unit: c.Unit, Machine: c.On.Name(), Held: outlastsLease(c, spec), Next: movingTo})
		}
	}
	return current
}

// betterElsewhere reports whether a copy's machine cannot get its content, or has a unit of that
// name. A manual unit's data outweighs that.
func betterElsewhere(c model.Held, spec *manifest.Unit) bool {
	if spec.Failover == manifest.Manual && (c.HasLocalData || c.Phase != record.Run) {
		return false
	}
	report := &c.On.Report
	lacksContent := !report.Problem.IsZero() && report.Copy(c.Unit).State == record.Missing
	cannotPrepare := c.Phase == record.Prepare && !c.On.Frozen.IsZero()
	nameTaken := !spec.TakeOver && slices.Contains(report.Foreign, c.Unit)
	return lacksContent || cannotPrepare || nameTaken
}

// outlastsLease reports whether a copy stays where it is although its machine has no lease.
func outlastsLease(c model.Held, spec *manifest.Unit) bool {
	switch {
	case c.On.ShuttingDown():
		return outlastsShutdown(c, spec)
	case c.On.Alive:
		return false
	case c.On.Present(), spec.Failover == manifest.Manual:
		return true
	}
	return spec.Failover == manifest.Fenced && c.Phase != record.Prepare && !c.On.FencedOut(*c.Copy)
}
