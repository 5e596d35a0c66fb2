package history

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"steward/internal/record"
)

// Plan is what `stewardd plan --live` said of a commit.
type Plan struct {
	Held bool
	// Changes leaves out the updates that touch no run.
	Changes []PlannedChange
}

// PlannedChange is one line of a plan.
type PlannedChange struct {
	Change
	// IfRunning says that it happens only to a copy that is running by then.
	IfRunning bool
	// ForAddresses says that the addresses of other units are its cause.
	ForAddresses bool
}

// Change is one thing that happens to a copy. For a move, the machine is the new one.
type Change struct {
	Action Action
	record.CopyID
}

func (c Change) String() string { return fmt.Sprintf("%s %s on %s", c.Action, c.Unit, c.Machine) }

// Action is one of the words that a plan has for a change.
type Action string

// The actions.
const (
	Starts   Action = "start"
	Installs Action = "install"
	Stops    Action = "stop"
	Moves    Action = "move"
	Restarts Action = "restart"
	Reloads  Action = "reload"
)

// planComesTrue checks a commit's plan against what the hosts then did.
//
// A plan cannot know that a version will fail, or which machines can decrypt a secret. Where something
// of that kind is in play, it must still name every unit that was restarted or reloaded, except those that
// discover others, since any failure changes their addresses.
func planComesTrue(h *History, r *Release) error {
	if r.Plan == nil {
		return nil
	}
	if r.Plan.Held != r.Held {
		return fmt.Errorf("the plan said that held is %v, and it was %v", r.Plan.Held, r.Held)
	}
	var planned []PlannedChange
	if r.Applied {
		planned = r.Plan.Changes
	}
	happened := h.changes(r)
	foreseeable := r.Before.allSound() && r.Settled.allSound() && !r.Unforeseeable && !slices.ContainsFunc(h.Setbacks, r.beforeSettled)

	for _, c := range happened {
		listed := slices.ContainsFunc(planned, func(p PlannedChange) bool {
			// Once a manual unit has stopped, it may go back to its data on a machine that takes no new copy.
			returnsToData := p.Action == Stops && c.Action == Moves && p.Unit == c.Unit && r.Settled.family(c.Unit).Manual
			return p.Change == c || returnsToData || r.Plan.racesWithSocket(p, c) || r.racesWithOwnUpdate(p) && p.CopyID == c.CopyID || !foreseeable && p.Unit == c.Unit
		})
		mustBeListed := foreseeable || r.Before.allSound() && (c.Action == Restarts || c.Action == Reloads) && !r.Before.family(c.Unit).Discovers
		// A rollback passes over a version that has never run, and so can undo more than the commit did.
		wentFurtherBack := slices.ContainsFunc(r.Settled.Copies, func(after Copy) bool {
			before, _ := r.Before.find(after.CopyID)
			bearsOnIt := after.Unit == c.Unit || slices.Contains(r.Settled.family(c.Unit).Needs, after.Unit)
			return bearsOnIt && after.Machine == c.Machine && after.Has != after.Wants && after.Has != before.Has
		})
		// A new unit that waits for some spare data starts without it, once the commit has given that to another.
		stoppedWaiting := c.Action == Starts && r.Before.wants(c.Unit) && len(r.Before.copiesOf(c.Unit)) == 0 && r.Settled.family(c.Unit).Manual
		if !listed && mustBeListed && !wentFurtherBack && !stoppedWaiting {
			return fmt.Errorf("the plan did not say %q; it said %v", c, planned)
		}
	}
	for _, p := range planned {
		// A copy may have moved away before its turn to restart comes.
		certain := !p.IfRunning && !r.racesWithOwnUpdate(p) && (p.Action == Moves || !r.moved(p.Unit))
		if foreseeable && certain && !slices.Contains(happened, p.Change) {
			return fmt.Errorf("the plan said %q, and the cluster did %v", p.Change, happened)
		}
	}
	return nil
}

// racesWithSocket reports whether a service was to restart, and the restart of its socket has stopped it instead.
// Which of the two jobs systemd takes first is chance, and the next connection starts the service.
func (plan *Plan) racesWithSocket(p PlannedChange, c Change) bool {
	socket := Change{Restarts, record.CopyID{Unit: strings.TrimSuffix(c.Unit, ".service") + ".socket", Machine: c.Machine}}
	restartsSocket := slices.ContainsFunc(plan.Changes, func(other PlannedChange) bool { return other.Change == socket })
	return restartsSocket && p.CopyID == c.CopyID && p.Action == Restarts && c.Action == Stops
}

// racesWithOwnUpdate reports whether a copy is to take other addresses, and has an update too, which may change
// how it takes them. Which comes first is chance, and the plan names the worse.
func (r *Release) racesWithOwnUpdate(p PlannedChange) bool {
	before, _ := r.Before.find(p.CopyID)
	after, _ := r.Settled.find(p.CopyID)
	return p.ForAddresses && before.Has != after.Has
}

// changes lists what a commit did, in a plan's words.
func (h *History) changes(r *Release) []Change {
	var changes []Change
	for _, c := range r.Before.Copies {
		_, stays := r.Settled.find(c.CopyID)
		if !stays && !r.moved(c.Unit) {
			changes = append(changes, Change{Stops, c.CopyID})
		}
	}
	for _, c := range r.Settled.Copies {
		if action := h.actionOn(c, r); action != "" {
			changes = append(changes, Change{action, c.CopyID})
		}
	}
	return changes
}

// beforeSettled reports whether a moment is between a commit's push and the end of its effects.
func (r *Release) beforeSettled(at time.Duration) bool {
	return r.Before.At <= at && at <= r.Settled.At
}

// moved reports whether a unit that is not global was on one machine, and is on another.
func (r *Release) moved(unit string) bool {
	before, after := r.Before.copiesOf(unit), r.Settled.copiesOf(unit)
	return !r.Settled.family(unit).Global && len(before) > 0 && len(after) > 0 && !slices.ContainsFunc(before, func(c Copy) bool { return c.CopyID == after[0].CopyID })
}

// actionOn says what a commit did to a copy that is there afterwards. A restart covers any reloads.
func (h *History) actionOn(c Copy, r *Release) Action {
	before, wasThere := r.Before.find(c.CopyID)
	stopped := func(run Run) bool {
		return run.copyID() == c.CopyID && run.EndedBy.BySteward() && r.beforeSettled(run.Stopping)
	}
	wasRunning := func(run Run) bool {
		return run.copyID() == c.CopyID && run.From < r.Before.At && (run.EndedBy == "" || run.Stopping > r.Before.At)
	}
	switch {
	case !wasThere && r.moved(c.Unit):
		return Moves
	case !c.Launched && h.wasPulledIn(c, r) && slices.ContainsFunc(h.Runs, stopped):
		return Restarts
	case !c.Launched && h.wasPulledIn(c, r):
		return Starts
	case !wasThere && !c.Launched:
		return Installs
	case !before.Launched && c.Launched && !slices.ContainsFunc(h.Runs, wasRunning):
		return Starts
	case before.Launched && !c.Launched, !c.Launched && c.Runs == before.Runs && slices.ContainsFunc(h.Runs, stopped):
		return Stops
	case !c.Launched && r.Settled.family(c.Unit).OnDemand:
		// A handler runs whenever a unit fails, which no plan foresees.
	case c.Condition == Resting && c.Runs > before.Runs, slices.ContainsFunc(h.Runs, stopped):
		return Restarts
	case slices.ContainsFunc(h.Reloads, func(l Reload) bool { return l.CopyID == c.CopyID && r.beforeSettled(l.At) }):
		return Reloads
	}
	return ""
}

// wasPulledIn reports whether a commit has had a copy started for one that requires it.
func (h *History) wasPulledIn(c Copy, r *Release) bool {
	return slices.ContainsFunc(h.Runs, func(run Run) bool { return run.copyID() == c.CopyID && run.PulledIn && r.beforeSettled(run.From) })
}
