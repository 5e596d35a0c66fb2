package rollout

import (
	"slices"

	"steward/internal/record"
	"steward/planner/step/model"
)

// admit chooses the slots that change in this step: those that are out of service anyway, and then
// others as far as the budget allows. It charges them to the budget.
func (r rollout) admit(budgets *model.Budgets) []slot {
	if len(r.slots) == 0 {
		return nil
	}
	spec := r.slots[0].lead().Spec
	budget := budgets.Of(spec)
	budget.Changing += r.outOfService()

	admitted, queued := r.triage()
	limit := budget.Limit(spec)
	if r.Phase == record.Canary {
		limit = 1
	}
	turns := min(len(queued), max(0, limit-budget.Changing))
	budget.Changing += turns
	return append(admitted, queued[:turns]...)
}

// outOfService counts what this rollout has taken out of service. What was broken before does not count.
func (r rollout) outOfService() int {
	count := 0
	for _, p := range r.copies {
		if p.triesUnseen() && p.On.Grace() > 0 {
			count++
		}
	}
	for _, s := range r.slots {
		brokenByRollout := r.broken(s) && s.has(func(p participant) bool { return p.trial.Counts() })
		if r.busy(s) || brokenByRollout {
			count++
		}
	}
	return count
}

// triage sorts the slots that lag into those that change at once, since that takes nothing more out
// of service, and those that queue for their turn. A slot in neither list waits for the canary.
func (r rollout) triage() (atOnce, queued []slot) {
	hasCanary := slices.ContainsFunc(r.slots, func(s slot) bool {
		return !r.pending(s) && r.awaitsVerdict(s) && !s.lead().trial.WasUnhealthy
	})
	for _, s := range r.slots {
		switch {
		case !r.pending(s):
		case r.broken(s):
			atOnce = append(atOnce, s)
		case !r.busy(s):
			queued = append(queued, s)
		case r.Phase != record.Canary || s.reverts():
			atOnce = append(atOnce, s)
		case !hasCanary:
			// The slot is draining, or is trying a version that a later push has overtaken.
			atOnce = append(atOnce, s)
			hasCanary = true
		}
	}
	return atOnce, queued
}

// busy reports whether the rollout has begun to change a slot, and has not finished.
func (r rollout) busy(s slot) bool {
	draining := s.has(func(p participant) bool { return p.Current.Draining })
	return r.awaitsVerdict(s) || r.pending(s) && draining
}

// broken reports whether a copy that the slot has yet to change is of no use as it is.
func (r rollout) broken(s slot) bool {
	return s.has(func(p participant) bool { return r.lags(p) && p.On.Broken(p.Unit) })
}

// reverts reports whether the accepted version is the slot's last good one, which needs no canary.
func (s slot) reverts() bool {
	lead := s.lead()
	return lead.trial.OnTrial() && lead.trial.Previous.Hash == lead.Head.Hash
}
