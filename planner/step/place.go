package step

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/place"
	"steward/planner/step/model"
)

// place works out where everything belongs. A machine that cannot act at the moment is chosen only
// for what fits nowhere else, since waiting for it beats stopping the unit.
func (c *Cluster) place(machines []*model.Machine, copies map[string][]model.Held) (place.Input, place.Plan) {
	in := place.Input{Units: c.Repo.Units, Moves: c.Intent.Moves, Exclusions: exclusionsInForce(machines, c.Now), Holdings: c.knownHoldings(machines)}
	isTooEarly := awaitsHandlers(machines)
	for _, m := range machines {
		in.Machines = append(in.Machines, place.Machine{
			Machine: m.Merged, Lost: !m.Alive || m.ShuttingDown(), Closed: m.Frozen.Or(m.Report.Problem), InDoubt: m.InDoubt, Foreign: m.Report.Foreign,
			Settling: !c.SkipSettling && untilSettled(m.Comeback, c.Now) > 0, FixesOnDemand: isTooEarly || runsFirstRelease(m), Artifacts: fetchedArtifacts(m),
			Spares: m.Spares,
		})
	}
	for unit, held := range copies {
		if spec := c.Repo.Unit(unit); spec != nil {
			in.Current = c.appendCurrent(in.Current, spec, held)
		}
	}
	plan := place.Solve(in)
	if !slices.ContainsFunc(machines, lastResort) {
		return in, plan
	}

	wider := place.Input{Units: in.Units, Machines: slices.Clone(in.Machines), Moves: in.Moves, Exclusions: in.Exclusions, Holdings: in.Holdings}
	for i, m := range machines {
		wider.Machines[i].Lost = !m.Present() || m.ShuttingDown()
		wider.Machines[i].Closed = m.Frozen
	}
	exceptional := map[record.CopyID]place.Current{}
	for _, current := range in.Current {
		if len(current.Waived) > 0 || current.Stopped {
			exceptional[record.CopyID{Unit: current.Unit, Machine: current.Machine}] = current
		}
	}
	for _, p := range plan.Placements {
		// Whatever the first plan left on a lost machine is held there.
		was := exceptional[record.CopyID{Unit: p.Unit, Machine: p.Machine}]
		wider.Current = append(wider.Current, place.Current{Unit: p.Unit, Machine: p.Machine, Held: true, Waived: was.Waived, Stopped: was.Stopped})
	}
	final := place.Solve(wider)
	maps.Copy(final.Causes, plan.Causes) // The second plan took the first one's moves for where the units were.
	maps.Copy(final.Homes, plan.Homes)
	maps.Copy(final.Released, plan.Released)
	final.Returns, final.Crowded, final.Standbys = plan.Returns, plan.Crowded, plan.Standbys
	return wider, final
}

// lastResort reports whether a machine cannot act now, but is expected to soon.
func lastResort(m *model.Machine) bool { return m.Alive && !m.Report.Problem.IsZero() || m.Grace() > 0 }

// phasesByClaim orders the phases by how well they show where a unit is.
var phasesByClaim = []record.Phase{record.Run, record.Prepare, record.Leave, record.Gone}

// appendCurrent appends where a unit counts as being: where it runs, else where it is about to, else
// where it is leaving.
func (c *Cluster) appendCurrent(current []place.Current, spec *manifest.Unit, copies []model.Held) []place.Current {
	best := record.Gone
	var movingTo string
	for _, held := range copies {
		if held.Phase == record.Prepare {
			movingTo = cmp.Or(movingTo, held.On.Name())
		}
		if slices.Index(phasesByClaim, held.Phase) < slices.Index(phasesByClaim, best) && !c.betterElsewhere(held, spec) {
			best = held.Phase
		}
	}
	for _, held := range copies {
		counts := spec.Global || held.Phase == best && !c.betterElsewhere(held, spec) && !c.isSuperseded(held, spec, copies)
		if counts && held.Phase != record.Gone {
			current = append(current, place.Current{
				Unit: held.Unit, Machine: held.On.Name(), Held: outlastsLease(held, spec, c.Now), Next: movingTo, Origins: held.Origins,
				Ungranted: held.Phase == record.Leave || !held.On.MayRun(*held.Copy), Waived: held.Waived,
				Stopped: held.Phase == record.Run && held.On.KeepsStopped(held.Unit),
			})
		}
	}
	return current
}

// isSuperseded reports whether a copy's successor is granted, on a machine that has not turned out to be unfit for it.
func (c *Cluster) isSuperseded(old model.Held, spec *manifest.Unit, copies []model.Held) bool {
	return slices.ContainsFunc(copies, func(other model.Held) bool {
		if other.On == old.On || other.Phase != record.Run || other.Lingering || !other.On.Present() {
			return false
		}
		// A move that has turned back leaves two copies that name each other.
		succeeds := old.Lingering || other.MovingFrom == old.On.Name() && old.MovingFrom != other.On.Name()
		return succeeds && !c.betterElsewhere(other, spec) && !other.On.IsExcluded(other.Unit, c.Now)
	})
}

// betterElsewhere reports whether a copy's machine cannot get its content, or has a unit of that
// name. A manual unit's data outweighs that. So does a manual unit that is tied to it, and could not follow.
func (c *Cluster) betterElsewhere(held model.Held, spec *manifest.Unit) bool {
	report := &held.On.Report
	nameTaken := !spec.TakeOver && slices.Contains(report.Foreign, held.Unit)
	if spec.Failover == manifest.Manual && (held.HasLocalData || held.Phase != record.Run) {
		return nameTaken && held.Phase == record.Prepare && !held.HasLocalData
	}
	lacksContent := !report.Problem.IsZero() && report.Copy(held.Unit).State == record.Missing
	cannotPrepare := held.Phase == record.Prepare && !held.On.Frozen.IsZero()
	return (lacksContent || cannotPrepare) && !c.isNeededByManual(held) || nameTaken
}

// isNeededByManual reports whether a copy's machine has the data of a manual unit that is tied to it.
func (c *Cluster) isNeededByManual(held model.Held) bool {
	return slices.ContainsFunc(held.On.Copies, func(other record.Copy) bool {
		spec := c.Repo.Unit(other.Unit)
		return spec != nil && spec.Failover == manifest.Manual && other.Phase.NeedsContent() && other.HasLocalData && place.IsTied(spec, held.Unit)
	})
}

// outlastsLease reports whether a copy stays where it is although its machine has no lease.
func outlastsLease(c model.Held, spec *manifest.Unit, now time.Time) bool {
	switch {
	case c.On.ShuttingDown():
		return outlastsShutdown(c, spec)
	case c.On.Alive:
		return false
	case c.On.Present(), spec.Failover == manifest.Manual:
		return true
	case c.Bound() && isFlapping(c.On, now):
		return false
	}
	return spec.Failover == manifest.Fenced && c.Phase != record.Prepare && !c.On.FencedOut(*c.Copy)
}
