package view

import (
	"slices"

	"steward/internal/record"
	"steward/internal/words"
	"steward/planner/step/model"
)

// Effect is how far a drain or a stop has got.
type Effect struct {
	// Outcome is empty while it is under way.
	Outcome EffectOutcome `json:"outcome,omitempty"`
	// Details say what it is waiting for, or why it has fallen short. Codes has their codes.
	Details []string      `json:"details,omitempty"`
	Codes   []record.Code `json:"codes,omitempty"`
	// Copies are those that a drain leaves on its machine, or that a stop has stopped, each with the reason.
	Copies []CopyNote `json:"copies,omitempty"`
	// Interrupted names the services that stay on a drained machine, and have no copy in service on another.
	// It also has every fenced unit, if the store cannot do without the machine.
	Interrupted []string `json:"interrupted,omitempty"`
}

// EffectOutcome is how the wait for a drain or a stop has ended.
type EffectOutcome string

// The outcomes.
const (
	Complete   EffectOutcome = "complete"
	Incomplete EffectOutcome = "incomplete"
)

// CopyNote is a reason that concerns one copy.
type CopyNote struct {
	record.CopyID
	words.Worded
}

func (e Effect) with(outcome EffectOutcome, details ...record.Reason) Effect {
	details = firstReasons(details)
	e.Outcome, e.Details, e.Codes = outcome, words.Sentences(details), words.Codes(details)
	return e
}

// unwritten says why the stored assignments may not be the last word on a drain or a stop. It is zero if they are.
func (v *View) unwritten() record.Reason {
	switch {
	case v.Repo == nil && v.State.Head.Accepted != "":
		return record.Reason{Code: record.HostLacksCommit, Commit: v.State.Head.Accepted}
	case len(v.Next.Writes) == 0:
		return record.Reason{}
	case v.State.Leader() == "":
		return record.Reason{Code: record.NoLeader}
	}
	leader := model.MemberOf(v.State, v.State.Leader())
	return onMachine(v.State.Leader(), v.passesOverMaintenance(&leader)).Or(record.Reason{Code: record.AwaitsLeader})
}

// passesOverMaintenance says that a machine has joined whose stewardd knows nothing of the drains and stops. It is
// zero for any other, and while there are none.
func (v *View) passesOverMaintenance(m *model.Member) record.Reason {
	if v.State.Maintenance.IsZero() || m.TooOld(record.Features{record.DrainsAndStops}).IsZero() {
		return record.Reason{}
	}
	return record.Reason{Code: record.TooOldForMaintenance}
}

func maintenanceNotice(m record.Maintenance) Notice {
	var reasons []record.Reason
	for _, drain := range m.Drains {
		reasons = append(reasons, drain.Reason())
	}
	for _, stop := range m.Stops {
		reasons = append(reasons, stop.Reason())
	}
	return Notice{Worded: words.Of(record.Reason{Code: record.UnderMaintenance}), Problems: ProblemsOf(firstReasons(reasons))}
}

// Stop follows the stop of some copies, and of those that stop with them.
func (v *View) Stop(which record.Selection) Effect {
	var e Effect
	if !slices.ContainsFunc(v.State.Maintenance.Stops, func(s record.Stop) bool { return s.Includes(which) }) {
		return e.with(Incomplete, record.Reason{Code: record.StopEnded, Unit: which.String()})
	}
	var awaited []record.Reason
	if reason := v.unwritten(); !reason.IsZero() {
		awaited = append(awaited, reason)
	}
	for _, c := range v.Copies() {
		switch {
		case !which.Has(c.id()) && !which.Has(v.causeOfStop(c.id())):
		case c.State == record.Stopped, c.State == record.Unknown && v.isOff(c.Machine):
			e.Copies = append(e.Copies, CopyNote{c.id(), c.Worded})
		case c.State == record.Waiting:
			// It does not run, and is stopped as soon as it is granted.
		case v.State.Head.Recovering:
			return e.with("", record.Reason{Code: record.StoreRecovering})
		default:
			awaited = append(awaited, c.summary())
		}
	}
	if len(awaited) > 0 {
		return Effect{}.with("", awaited...)
	}
	return e.with(Complete)
}

// StopsOver lists the stops that keep any of some copies stopped, whether they name it or a unit that it stops with.
func (v *View) StopsOver(which record.Selection) []record.Stop {
	var named []record.CopyID
	for id := range v.Next.Stopped {
		if which.Has(id) {
			named = append(named, v.causeOfStop(id))
		}
	}
	return slices.DeleteFunc(slices.Clone(v.State.Maintenance.Stops), func(s record.Stop) bool { return !slices.ContainsFunc(named, s.Has) })
}

// isOff reports whether a machine is known to run nothing.
func (v *View) isOff(machine string) bool {
	return !v.State.Alive(machine) && v.State.Machines[machine].Departure == record.ShutDown
}

// causeOfStop is the copy that an operator has stopped, and that a copy stops with. It is the copy itself if there is none.
func (v *View) causeOfStop(id record.CopyID) record.CopyID {
	for v.Next.Stopped[id].Code == record.StoppedWithUnit {
		id.Unit = v.Next.Stopped[id].Unit
	}
	return id
}

// stopFindings says what a stopped copy means for a wait. It fails one for the commit whose version the copy has,
// and for a later one whose version it lacks, but only for as long as it is stopped.
func (v *View) stopFindings(c Copy) []finding {
	found := []finding{{verdict: SomeStopped, bearing: failure, reason: c.summary(), copy: c.id(), commit: c.Commit}}
	if !c.updatesAtStart {
		return found
	}
	u := v.Repo.Unit(c.Unit)
	return append(found, finding{
		verdict: SomeStopped, bearing: consequence, copy: c.id(), commit: v.State.Head.Accepted, gate: record.UpdatesAtStart,
		reason:  record.Reason{Code: record.UpdatesAtStart, Unit: c.Unit, Machine: c.Machine},
		trouble: record.TroubleID{Kind: record.TroubleWithheld, Unit: u.Family(), Version: v.wantedVersionOn(u, c.Machine)},
	})
}
