package leader

import (
	"context"
	"errors"
	"reflect"

	"steward/internal/cluster"
	"steward/internal/commits"
	"steward/planner"
)

// logWrite records the first of a run of failed writes. A conflict only means that there is news.
func (t *term) logWrite(ctx context.Context, err error) {
	failing := errors.Is(err, cluster.ErrUnavailable) && ctx.Err() == nil
	if failing && !t.writeFailing {
		t.Log.Error("cannot write the plan; trying again", "error", err)
	}
	t.writeFailing = failing
}

func (t *term) logHead(before, head cluster.Head) {
	if head.FetchError != before.FetchError {
		if head.FetchError != "" {
			t.Log.Error("cannot fetch; everything keeps running", "error", head.FetchError)
		} else {
			t.Log.Info("fetching works again")
		}
	}
	if head.Accepted != before.Accepted && head.Accepted != "" {
		t.Log.Info("commit accepted", "commit", commits.Short(head.Accepted), "subject", head.Subject)
	}
	if head.Refusal != nil && (head.Announced != before.Announced || !reflect.DeepEqual(head.Refusal, before.Refusal)) {
		for _, problem := range head.Refusal.Problems {
			t.Log.Error("commit "+head.Refusal.Verdict(), "commit", commits.Short(head.Announced), "running", commits.Short(head.Accepted), "problem", problem)
		}
	}
	if head.Recovering && !before.Recovering {
		t.Log.Warn("the store was wiped or restored; adopting what runs, and starting no one-copy unit until `stewardd resume`")
	}
}

// logSteps records each withdrawal and each newly unplaced unit. Machines log their own starts and stops.
func (t *term) logSteps(state *cluster.State, steps planner.Steps) {
	unplaced := make(map[planner.Reason]bool, len(steps.Plan.Unplaced))
	for _, u := range steps.Plan.Unplaced {
		if unplaced[u] = true; !t.unplaced[u] {
			t.Log.Warn("unit unplaced", "unit", u.Unit, "reason", u.Reason)
		}
	}
	t.unplaced = unplaced
	if len(steps.Writes) == 0 {
		return
	}
	moving := map[string]planner.Placement{}
	for _, p := range steps.Plan.Placements {
		if p.Cause != "" {
			moving[p.Unit] = p
		}
	}
	for _, w := range steps.Writes {
		for _, c := range w.Assignment.Copies {
			old, _ := state.Assignments[w.Machine].Copy(c.Unit)
			if p, moves := moving[c.Unit]; moves && old.Phase == planner.Run && c.Phase != planner.Run {
				t.Log.Info("moving unit", "unit", c.Unit, "from", w.Machine, "to", p.Machine, "commit", commits.Short(state.Head.Accepted), "reason", p.Cause)
			}
		}
	}
}

func (t *term) logRollouts(state *cluster.State, changed map[string]planner.Rollout) {
	for name, next := range changed {
		last, known := state.Rollouts[name]
		switch {
		case next.Failure != nil && last.Failure == nil:
			t.Log.Error("rollout halted", "unit", name, "commit", commits.Short(next.Failure.Commit), "reason", next.Failure.String())
		case len(next.Families) == 0:
			t.Log.Info("rollout finished", "unit", name, "commit", commits.Short(state.Head.Accepted))
		case next.Failure == nil && (!known || last.Failure != nil):
			t.Log.Info("rollout begun", "unit", name, "commit", commits.Short(state.Head.Accepted))
		}
	}
}

func (t *term) logTidying(changes cluster.Changes) {
	for _, name := range changes.Forget {
		t.Log.Info("machine forgotten", "machine", name, "reason", "absent for "+t.ForgetAfter.String())
	}
}
