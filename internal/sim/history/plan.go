package history

import (
	"fmt"
	"slices"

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
// of that kind is in play, it must still name every sound unit that was restarted or reloaded.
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
	happened, forAddresses := h.changes(r)
	foreseeable := r.Before.allSound() && r.Settled.allSound() && !r.Unforeseeable

	for _, c := range happened {
		listed := slices.ContainsFunc(planned, func(p PlannedChange) bool { return p.Change == c || !foreseeable && p.Unit == c.Unit })
		mustBeListed := foreseeable || r.Before.allSound() && (c.Action == Restarts || c.Action == Reloads)
		if !listed && mustBeListed {
			return fmt.Errorf("the plan did not say %q; it said %v", c, planned)
		}
	}
	for _, p := range planned {
		if foreseeable && !p.IfRunning && !slices.Contains(happened, p.Change) && !slices.Contains(forAddresses, p.Change) {
			return fmt.Errorf("the plan said %q, and the cluster did %v", p.Change, happened)
		}
	}
	return nil
}

// changes lists what a commit did, in a plan's words. What copies did only because addresses changed is apart.
func (h *History) changes(r *Release) (changes, forAddresses []Change) {
	for _, c := range r.Before.Copies {
		_, stays := r.Settled.find(c.CopyID)
		if !stays && !r.moved(c.Unit) {
			changes = append(changes, Change{Stops, c.CopyID})
		}
	}
	runs := h.during(r)
	for _, c := range r.Settled.Copies {
		action, onlyAddresses := h.actionOn(c, r, runs)
		switch {
		case action == "":
		case onlyAddresses:
			forAddresses = append(forAddresses, Change{action, c.CopyID})
		default:
			changes = append(changes, Change{action, c.CopyID})
		}
	}
	return changes, forAddresses
}

// moved reports whether a unit that is not global was on one machine, and is on another.
func (r *Release) moved(unit string) bool {
	before, after := r.Before.copiesOf(unit), r.Settled.copiesOf(unit)
	return !r.Settled.family(unit).Global && len(before) > 0 && len(after) > 0 && !slices.ContainsFunc(before, func(c Copy) bool { return c.CopyID == after[0].CopyID })
}

// actionOn says what a commit did to a copy that is there afterwards.
func (h *History) actionOn(c Copy, r *Release, runs []Run) (action Action, onlyAddresses bool) {
	before, wasThere := r.Before.find(c.CopyID)
	switch {
	case !wasThere && r.moved(c.Unit):
		return Moves, false
	case !wasThere && !c.Launched:
		return Installs, false
	case !before.Launched && c.Launched:
		return Starts, false
	case before.Launched && !c.Launched:
		return Stops, false
	case c.Condition == Resting && c.Runs > before.Runs:
		return Restarts, false
	}

	ended := func(endings ...Ending) bool {
		return slices.ContainsFunc(runs, func(run Run) bool {
			return run.copyID() == c.CopyID && slices.Contains(endings, run.EndedBy) && r.spans(run.Stopping) && run.Stopping <= r.Settled.At
		})
	}
	reloaded := func(forAddresses bool) bool {
		return slices.ContainsFunc(h.Reloads, func(l Reload) bool {
			return l.CopyID == c.CopyID && l.ForAddresses == forAddresses && r.spans(l.At) && l.At <= r.Settled.At
		})
	}
	switch {
	case ended(Restarted, Propagated, Withdrawn):
		return Restarts, false
	case reloaded(false):
		return Reloads, false
	case ended(Readdressed):
		return Restarts, true
	case reloaded(true):
		return Reloads, true
	}
	return "", false
}
