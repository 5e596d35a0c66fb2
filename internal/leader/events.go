package leader

import (
	"cmp"
	"maps"
	"slices"

	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/planner/place"
	"steward/planner/step"
)

// trouble identifies something that stays wrong over many decisions, and is told of once.
type trouble struct {
	kind                 record.EventKind
	unit, machine, value string
}

// troublesOf lists what is wrong at present.
func troublesOf(state *record.State, cluster step.Cluster, result step.Result) []record.Event {
	var events []record.Event
	for _, key := range slices.SortedFunc(maps.Keys(state.Unreadable), compareKeys) {
		events = append(events, record.Event{Kind: record.RecordUnreadable, Reason: state.Damage(key)})
	}
	for i := range cluster.Members {
		m := &cluster.Members[i]
		if tooOld := m.TooOld(cluster.Head.Needs); !tooOld.IsZero() {
			events = append(events, record.Event{Kind: record.MachineTroubled, Machine: m.Host.Name, Reason: tooOld})
		}
	}
	for _, u := range result.Plan.Unplaced {
		events = append(events, record.Event{Kind: record.UnitUnplaced, Unit: u.Unit, Reason: u.Reason})
	}
	return events
}

func compareKeys(a, b record.Key) int { return cmp.Compare(a.String(), b.String()) }

// newTroubles returns those of the present troubles that have not been told of for the same reason,
// and all of them to remember.
func newTroubles(told map[trouble]record.Reason, present []record.Event) ([]record.Event, map[trouble]record.Reason) {
	var news []record.Event
	standing := make(map[trouble]record.Reason, len(present))
	for _, e := range present {
		id := trouble{e.Kind, e.Unit, e.Machine, e.Reason.Value}
		standing[id] = e.Reason
		if !told[id].Equal(e.Reason) {
			news = append(news, e)
		}
	}
	return news, standing
}

// eventsOf lists what writing the changes brings about. Machines tell of their own starts and stops.
func eventsOf(s Snapshot, head record.Head, changes record.Changes, result step.Result) []record.Event {
	var events []record.Event
	if changes.Head != nil {
		events = headEvents(s.State.Head, codec.StoredHead(head), s.Fetch)
	}
	events = append(events, moveEvents(s.State, changes.Assignments, result.Plan, head.Accepted)...)
	events = append(events, rolloutEvents(s.State.Rollouts, changes, head.Accepted)...)
	for _, name := range changes.Forget {
		events = append(events, record.Event{Kind: record.MachineForgotten, Machine: name, Reason: record.Reason{Code: record.AbsentTooLong, Wait: s.patienceFor(name)}})
	}
	return events
}

func headEvents(before, head record.Head, fetch Fetch) []record.Event {
	var events []record.Event
	switch {
	case head.FetchError.Equal(before.FetchError):
	case head.FetchError.IsZero():
		events = append(events, record.Event{Kind: record.FetchRecovered})
	default:
		events = append(events, record.Event{Kind: record.FetchBroke, Reason: head.FetchError})
	}
	if head.Accepted != before.Accepted && head.Accepted != "" {
		events = append(events, record.Event{Kind: record.CommitAccepted, Commit: head.Accepted, Subject: head.Subject})
	}
	if refusedAnew(before, head) {
		kind, reasons := record.CommitHeld, head.Refusal.Reasons
		if !head.Refusal.Held && fetch.Tip != nil {
			kind, reasons = record.CommitRejected, fetch.Tip.WithQuotes(reasons)
		}
		for _, reason := range reasons {
			events = append(events, record.Event{Kind: kind, Commit: head.Announced, Reason: reason})
		}
	}
	if head.Recovering && !before.Recovering {
		events = append(events, record.Event{Kind: record.RecoveryBegun})
	}
	return events
}

func refusedAnew(before, head record.Head) bool {
	if head.Refusal == nil {
		return false
	}
	return head.Announced != before.Announced || before.Refusal == nil || !record.EqualReasons(head.Refusal.Reasons, before.Refusal.Reasons)
}

// moveEvents tells of each copy that is withdrawn from its machine in order to run on another, or whose
// successor starts there first.
func moveEvents(state *record.State, writes []record.Write, plan place.Plan, commit string) []record.Event {
	if len(writes) == 0 || len(plan.Causes) == 0 {
		return nil
	}
	destinations := map[string]string{}
	for _, p := range plan.Placements {
		if _, moves := plan.Causes[p.Unit]; moves {
			destinations[p.Unit] = p.Machine
		}
	}
	var events []record.Event
	for _, w := range writes {
		for _, c := range w.Assignment.Copies {
			to, moves := destinations[c.Unit]
			if !moves {
				continue
			}
			if from := movesFrom(state, w.Machine, c); from != "" {
				events = append(events, record.Event{Kind: record.UnitMoving, Unit: c.Unit, From: from, To: to, Commit: commit, Reason: plan.Causes[c.Unit]})
				delete(destinations, c.Unit)
			}
		}
	}
	return events
}

// movesFrom names the machine whose running copy begins to give way once another is written, if there is one.
func movesFrom(state *record.State, machine string, written record.Copy) string {
	runs := func(on string) bool {
		stored, _ := state.Assignments[on].Copy(written.Unit)
		return stored.Phase == record.Run
	}
	switch {
	case written.Phase.Withdrawn() && runs(machine):
		return machine
	case written.Phase == record.Run && !runs(machine) && runs(written.MovingFrom):
		return written.MovingFrom
	}
	return ""
}

func rolloutEvents(stored map[string]record.Rollout, changes record.Changes, commit string) []record.Event {
	var events []record.Event
	for _, name := range slices.Sorted(maps.Keys(changes.Rollouts)) {
		last, known := stored[name]
		next := changes.Rollouts[name]
		switch {
		case next.Phase == last.Phase:
		case next.Phase == record.RolledBack:
			events = append(events, record.Event{Kind: record.RolloutUndone, Unit: name, Commit: next.Failure.Commit, Reason: next.Reason()})
		case next.Phase == record.Halted:
			events = append(events, record.Event{Kind: record.RolloutHalted, Unit: name, Commit: next.Failure.Commit, Reason: next.Reason()})
		case next.Phase == record.AwaitingPromotion:
			events = append(events, record.Event{Kind: record.RolloutStopped, Unit: name, Commit: commit})
		case next.Promoted && !last.Promoted:
			events = append(events, record.Event{Kind: record.RolloutPromoted, Unit: name, Commit: commit})
		case !known || last.Phase.Failed():
			events = append(events, record.Event{Kind: record.RolloutBegun, Unit: name, Commit: commit})
		case next.Phase == record.Rolling:
			events = append(events, record.Event{Kind: record.RolloutProven, Unit: name, Commit: commit})
		}
	}
	for _, name := range changes.Finished {
		events = append(events, record.Event{Kind: record.RolloutFinished, Unit: name, Commit: commit})
	}
	return events
}
