package leader

import (
	"maps"
	"time"

	"steward/internal/outcome"
	"steward/internal/record"
	"steward/internal/view"
	"steward/planner/step"
)

// nextOutcomes returns the record of outcomes after a decision, and has the result's failed rollouts name
// the commits at fault. previous is the commit that was accepted before any fetch was taken into account.
// The result is nil if there is no plan.
func nextOutcomes(s Snapshot, previous string, cluster step.Cluster, result *step.Result, now time.Time) (record.Outcomes, Questions) {
	stored := s.State.Outcomes
	accepting := cluster.Head.Accepted != previous
	if s.State.Damage(record.OutcomesKey).Code == record.NewerRecord || result == nil && !accepting {
		return stored, Questions{}
	}
	outcomes := outcome.Adopt(stored, previous, now)
	if result == nil {
		return outcome.Accept(outcomes, cluster.Head.Accepted, now, nil, nil), Questions{}
	}

	search := newSearch(s, cluster, result.Rollouts)
	if accepting && outcomes.Latest().Serial != stored.Latest().Serial {
		// Nobody has noted what was wrong under the previous commit, and that must not pass for this one's doing.
		if before, plan, planned := search.plan(previous); planned {
			outcomes = outcome.Advance(outcomes, view.Planned(s.State, before, plan).Observe(outcomes), outcome.TakeAtFaceValue)
		}
	}
	v := view.Planned(s.State, cluster, *result)
	if accepting {
		outcomes = outcome.Accept(outcomes, cluster.Head.Accepted, now, v.Observe(outcomes), search.blame)
	} else {
		outcomes = outcome.Advance(outcomes, v.Observe(outcomes), search.blame)
	}
	result.Rollouts = withCulprits(result.Rollouts, outcomes, v)
	return outcomes, search.questions
}

// withCulprits returns the rollouts with each failure put down to its culprit. The planner knows only which
// commit was the accepted one when the copy got its version.
func withCulprits(rollouts map[string]record.Rollout, outcomes record.Outcomes, v *view.View) map[string]record.Rollout {
	culprits := map[record.TroubleID]string{}
	for _, t := range outcomes.Troubles {
		if t.Kind.OfRollout() && t.Culprit != "" {
			culprits[t.TroubleID] = t.Culprit
		}
	}
	named := maps.Clone(rollouts)
	for name, r := range rollouts {
		if culprit := culprits[v.RolloutTrouble(r)]; culprit != "" {
			r.Failure = new(*r.Failure)
			r.Failure.Commit = culprit
			named[name] = r
		}
	}
	return named
}

// changedOutcomes returns the record to write, or nil if the store has it.
func changedOutcomes(stored, next record.Outcomes) *record.Outcomes {
	if stored.Equal(next) {
		return nil
	}
	return &next
}
