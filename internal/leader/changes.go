package leader

import (
	"reflect"
	"time"

	"steward/internal/cluster"
	"steward/planner"
)

// withoutFulfilled returns the intent less the requests that have been met, or nil if there are none.
// An approval that stayed would cover a later return to the same commit.
func withoutFulfilled(state *cluster.State, steps planner.Steps, now time.Time) *cluster.Intent {
	before := state.Intent
	intent := before
	if intent.Moves, intent.Restarts = steps.Moves, nil; intent.Approved == state.Head.Accepted {
		intent.Approved = ""
	}
	if !intent.Pause.InForce(now) {
		intent.Pause = nil
	}
	if len(intent.Moves) == len(before.Moves) && len(before.Restarts) == 0 && intent.Approved == before.Approved && intent.Pause == before.Pause {
		return nil
	}
	return &intent
}

// changedRollouts returns the rollouts to write, with an empty one for each that has ended.
func changedRollouts(stored, next map[string]planner.Rollout) map[string]planner.Rollout {
	changed := map[string]planner.Rollout{}
	for _, rollouts := range []map[string]planner.Rollout{stored, next} {
		for name := range rollouts {
			if !reflect.DeepEqual(stored[name], next[name]) {
				changed[name] = next[name]
			}
		}
	}
	return changed
}
