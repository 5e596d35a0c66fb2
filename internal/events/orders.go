package events

import (
	"slices"
	"sort"
	"strings"

	"steward/internal/record"
	"steward/internal/view"
	"steward/manifest"
	"steward/planner/step"
)

// Orders are assignments that the leader has written over a state.
type Orders struct {
	State  *record.State
	Writes []record.Write
	// Plan is the step behind them, for Repo. Both may be nil if there are no Writes.
	Plan *step.Result
	Repo *manifest.Repo
}

// Expect notes why copies are about to start, change and stop. The orders' state must be the last that the witness has seen.
func (w *Witness) Expect(o Orders) {
	var dropped []record.CopyID
	for _, write := range o.Writes {
		m, known := w.machines[write.Machine]
		if !known {
			continue
		}
		before := o.State.Assignments[write.Machine]
		for _, c := range write.Assignment.Copies {
			old, _ := before.Copy(c.Unit)
			if reason := o.whyStarted(write.Machine, old, c); !reason.IsZero() {
				m.causes[c.Unit] = cause{reason, write.Assignment.Serial}
				delete(m.stops, c.Unit)
			}
			if c.Stopped && !old.Stopped {
				m.stops[c.Unit] = o.Plan.Stopped[record.CopyID{Unit: c.Unit, Machine: write.Machine}]
			}
		}
		for _, old := range before.Copies {
			if c, _ := write.Assignment.Copy(old.Unit); old.Phase != record.Run || c.Phase == record.Run {
				continue
			}
			if to := o.placeOf(old.Unit); to != "" && to != write.Machine {
				m.stops[old.Unit] = record.Reason{Code: record.MovesAway, Machine: to}
			} else if to == "" {
				dropped = append(dropped, record.CopyID{Unit: old.Unit, Machine: write.Machine})
			}
		}
	}
	if len(dropped) == 0 {
		return
	}
	for c, reason := range view.WhyStopped(o.Repo, *o.Plan, dropped) {
		w.machines[c.Machine].stops[c.Unit] = reason
	}
}

// whyStarted says why a copy is to have a new run or version. It is zero if it is to have neither.
func (o Orders) whyStarted(machine string, old, next record.Copy) record.Reason {
	switch {
	case next.Phase != record.Run, next.Stopped:
		return record.Reason{}
	case old.Phase != record.Run:
		return o.whyGranted(machine, next)
	case old.Stopped:
		return record.Reason{Code: record.StopEnded, Unit: next.Unit}
	case !old.Same(next.Version) && o.isRolledBack(next.Unit):
		return record.Reason{Code: record.GoesBack, Commit: next.Commit}
	case old.Hash != next.Hash:
		return record.Reason{Code: record.ChangedByCommit, Commit: next.Commit}
	case old.Filling != next.Filling:
		return record.Reason{Code: record.TemplatesChanged}
	case old.Restart < next.Restart:
		return record.Reason{Code: record.AskedByOperator}
	case old.Turn != record.Restarting && next.Turn == record.Restarting:
		return record.Reason{Code: record.RestartsForAddresses}
	}
	return record.Reason{}
}

func (o Orders) whyGranted(machine string, c record.Copy) record.Reason {
	if c.MovingFrom != "" {
		return record.Reason{Code: record.TakesOver, Machine: c.MovingFrom}.Because(o.Plan.Plan.Causes[c.Unit])
	}
	if from := o.absentHolder(c.Unit); from != "" && o.placeOf(c.Unit) == machine {
		return record.Reason{Code: record.TakesOver, Machine: from}.Because(o.Plan.Plan.Causes[c.Unit])
	}
	return record.Reason{Code: record.PlacedHere, Commit: c.Commit}
}

// absentHolder names a machine without a lease that a unit is assigned to, if there is one.
func (o Orders) absentHolder(unit string) (holder string) {
	if len(o.State.Leases) == len(o.State.Machines) {
		return ""
	}
	for name, assignment := range o.State.Assignments {
		if o.State.Alive(name) {
			continue
		}
		if c, _ := assignment.Copy(unit); c.Phase != record.Absent && c.Phase != record.Prepare {
			holder = max(holder, name)
		}
	}
	return holder
}

// placeOf names the machine where a unit belongs. It is empty for a global, and for a unit that belongs nowhere.
func (o Orders) placeOf(unit string) string {
	placements := o.Plan.Plan.Placements
	i, found := sort.Find(len(placements), func(i int) int { return strings.Compare(unit, placements[i].Unit) })
	if !found || placements[i].Spec.Global {
		return ""
	}
	return placements[i].Machine
}

func (o Orders) isRolledBack(unit string) bool {
	u := o.Repo.Unit(unit)
	for _, r := range o.Plan.Rollouts {
		if u != nil && r.Phase == record.RolledBack && slices.Contains(r.Families, u.Family()) {
			return true
		}
	}
	return false
}

// News leaves out those events of a leader's decision on a state that say nothing new: all but the first reason to
// refuse a commit, and a unit that an earlier decision, or an earlier leader, has found to be unplaced.
func News(state *record.State, decided []record.Event) []record.Event {
	if len(decided) == 0 {
		return nil
	}
	unplaced := map[string]bool{}
	for _, t := range state.Outcomes.Troubles {
		if t.Kind == record.TroubleUnplaced {
			unplaced[t.Unit] = true
		}
	}
	news := slices.DeleteFunc(slices.Clone(decided), func(e record.Event) bool { return e.Kind == record.UnitUnplaced && unplaced[e.Unit] })
	return slices.CompactFunc(news, func(a, b record.Event) bool {
		return a.Kind == b.Kind && (a.Kind == record.CommitRejected || a.Kind == record.CommitHeld)
	})
}
