package rollout

import (
	"slices"

	"steward/internal/record"
	"steward/planner/step/model"
)

// charge counts what the rollout has taken out of service against the budgets. What was broken before does not count.
func (r rollout) charge(in Input) {
	for _, p := range r.copies {
		if p.triesUnseen() && p.On.Grace() > 0 {
			in.Budgets.Of(p.Spec).Changing++
		}
	}
	for _, s := range r.slots {
		brokenByRollout := r.broken(s) && s.has(func(p participant) bool { return p.trial.Counts() })
		if !r.busy(s) && !brokenByRollout {
			continue
		}
		changing := r.changing(in, s)
		in.Budgets.Charge(changing)
		if s.has(participant.obstructed) && !r.pending(s) {
			for _, c := range changing {
				in.Budgets.Of(c.Spec).Obstructed++
			}
		}
	}
}

// changing lists the copies that a slot's turn takes out of service: its lead, the followers that
// change, and what systemd restarts with them.
func (r rollout) changing(in Input, s slot) []model.Granted {
	copies := r.takesDown(in, s)
	add := func(g model.Granted) {
		if !slices.ContainsFunc(copies, func(other model.Granted) bool { return other.Unit == g.Unit }) {
			copies = append(copies, g)
		}
	}
	for i, p := range s {
		if i == 0 || r.lags(p) || p.trial.OnTrial() {
			add(p.granted())
		}
		for _, dependent := range p.dependents {
			add(dependent)
		}
	}
	return copies
}

// admit chooses the slots that change in this step: those that are out of service anyway, and then
// others as far as the budgets allow. It charges the latter.
func (r rollout) admit(in Input) []slot {
	admitted, queued := r.triage(in)
	for _, s := range queued {
		budget := in.Budgets.Of(s.lead().Spec)
		limit := budget.Limit(s.lead().Spec)
		if r.Phase == record.Canary {
			limit = 1
		}
		if budget.Changing < limit && in.Budgets.Spare(r.takesDown(in, s)) {
			in.Budgets.Charge(r.changing(in, s))
			admitted = append(admitted, s)
		}
	}
	return admitted
}

// triage sorts the slots that lag into those that change at once, since that takes nothing more out
// of service, and those that queue for their turn. A slot in neither list waits for the canary, which
// is a running copy if there is one.
func (r rollout) triage(in Input) (atOnce, queued []slot) {
	hasCanary := slices.ContainsFunc(r.slots, func(s slot) bool {
		return !r.pending(s) && r.awaitsVerdict(s) && !s.lead().trial.WasUnhealthy
	})
	var atRest []slot
	for _, s := range r.slots {
		switch {
		case !r.pending(s):
		case r.broken(s) && (r.busy(s) || r.wasSkipped(s.lead()) || len(r.takesDown(in, s)) == 0):
			atOnce = append(atOnce, s)
		case !r.busy(s) && r.Phase == record.Canary && !r.triable(s):
			atRest = append(atRest, s)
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
	return atOnce, append(queued, atRest...)
}

// busy reports whether the rollout has begun to change a slot, and has not finished.
func (r rollout) busy(s slot) bool {
	if !r.pending(s) {
		return r.awaitsVerdict(s)
	}
	// A copy that could not take its last version still serves, so it needs a turn for the next.
	draining := s.has(func(p participant) bool { return p.Current.Draining })
	return draining || r.awaitsVerdict(s) && !s.has(participant.obstructed)
}

// broken reports whether a copy that the slot has yet to change is of no use as it is.
func (r rollout) broken(s slot) bool {
	return s.has(func(p participant) bool {
		return r.lags(p) && (p.On.Broken(p.Unit) || p.newlySkipped() || len(p.dependents) > 0 && p.health == record.Unhealthy)
	})
}

// reverts reports whether the accepted version is the slot's last good one, which needs no canary.
func (s slot) reverts() bool {
	lead := s.lead()
	return lead.trial.OnTrial() && lead.trial.Previous.Same(lead.Head)
}
