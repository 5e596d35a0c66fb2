package rollout

import (
	"slices"

	"steward/internal/record"
	"steward/planner/step/model"
)

// charge counts what the rollout has taken out of service against the budgets. What was broken before does not count.
func (r rollout) charge(in Input) {
	for _, p := range r.copies {
		if p.triesUnseen() && p.On.Grace() > 0 || p.triesBeforeMove() || p.mayBeOnTrial() {
			in.Budgets.Of(p.Spec).Changing++
		}
	}
	for _, s := range r.slots {
		if !r.isChanging(s) {
			if r.Phase.Failed() && s.has(func(p participant) bool { return p.changed() && p.health == record.Unhealthy }) {
				in.Budgets.Of(s.lead().Spec).Stalled++
			}
			in.Budgets.Charge(s.restarting())
			continue
		}
		changing, on := r.changing(s), s.lead().On
		switch {
		case r.pending(s) && s.draining():
			in.Budgets.Charge(r.furtherDown(in, s))
		case !r.pending(s) && s.has(participant.obstructed) && on.ActedOn(on.Assignment.Serial):
			// It may wait for an operator for days, and what would restart with it goes on serving meanwhile.
			// An older report does not show that, since the version that the copy has been given since may be the cure.
			changing = slices.DeleteFunc(changing, func(c model.Granted) bool { return !slices.Contains(r.Families, c.Spec.Family()) })
			in.Budgets.CountServing(changing, 1)
		}
		in.Budgets.Charge(changing)
	}
}

// isChanging reports whether a slot is in the middle of its turn, or has been broken by one.
func (r rollout) isChanging(s slot) bool {
	return r.busy(s) || r.broken(s) && s.has(func(p participant) bool { return p.trial.Counts() })
}

// chargedAndServing lists the dependents that an earlier turn has charged to a slot, and that serve while it
// waits for room for further ones.
func (r rollout) chargedAndServing(in Input, s slot) []model.Granted {
	further := r.furtherDown(in, s)
	if !r.isChanging(s) || s.draining() || len(further) == 0 {
		return nil
	}
	return slices.DeleteFunc(r.takesDown(in, s), func(d model.Granted) bool {
		return slices.ContainsFunc(further, func(f model.Granted) bool { return f.Unit == d.Unit })
	})
}

// changing lists the copies that are out of service during a slot's turn: its lead, the followers that
// change, and the dependents that have yet to recover.
func (r rollout) changing(s slot) []model.Granted {
	var copies []model.Granted
	for i, p := range s {
		if i == 0 || r.lags(p) || p.trial.OnTrial() {
			copies = append(copies, p.granted())
		}
		copies = append(copies, p.dependents...)
	}
	return distinct(copies)
}

// restarting lists the dependents that a slot's turn has taken down, and that have yet to be judged.
func (s slot) restarting() []model.Granted {
	var copies []model.Granted
	for _, p := range s {
		copies = append(copies, p.dependents...)
	}
	return distinct(slices.DeleteFunc(copies, func(d model.Granted) bool { return !d.AwaitsVerdict() }))
}

// furtherDown lists the copies that a slot's next change takes out of service, beyond those that are changing.
func (r rollout) furtherDown(in Input, s slot) []model.Granted {
	down := r.takesDown(in, s)
	if len(down) == 0 {
		return nil
	}
	changing := r.changing(s)
	return slices.DeleteFunc(down, func(d model.Granted) bool {
		return slices.ContainsFunc(changing, func(c model.Granted) bool { return c.Unit == d.Unit })
	})
}

// admit chooses the slots that change in this step: those that are out of service anyway, and then others
// as far as their budget allows. Either kind needs room in the budgets of what restarts with it.
func (r rollout) admit(in Input) (admitted []slot) {
	takeRoom := func(s slot, serving []model.Granted) bool {
		further := r.furtherDown(in, s)
		spared := len(further) == 0 || in.Budgets.Spare(slices.Concat(further, serving))
		if spared {
			in.Budgets.Charge(further)
			in.Budgets.CountServing(serving, -1)
		}
		return spared
	}
	atOnce, queued := r.triage()
	// What is charged to a slot that still waits must not keep that slot, or another like it, from its turn.
	serving := make([][]model.Granted, len(atOnce))
	for i, s := range atOnce {
		serving[i] = r.chargedAndServing(in, s)
		in.Budgets.CountServing(serving[i], 1)
	}
	for i, s := range atOnce {
		if s.draining() || takeRoom(s, serving[i]) {
			admitted = append(admitted, s)
		}
	}
	for _, s := range queued {
		budget := in.Budgets.Of(s.lead().Spec)
		limit := budget.Limit(s.lead().Spec)
		if r.Phase == record.Canary || r.Phase == record.AwaitingPromotion {
			limit = 1
		}
		// A copy that cannot take its version never ends its move, so it has that move's turn for the next.
		if s.lead().Charged && s.lead().obstructed() {
			limit++
		}
		// A queued slot is not charged yet, even for dependents that an earlier turn of it left in its trial.
		if budget.Changing < limit && in.Budgets.Spare(r.takesDown(in, s)) && takeRoom(s, nil) {
			in.Budgets.Charge(r.changing(s))
			admitted = append(admitted, s)
		}
	}
	return admitted
}

// triage sorts the slots that lag into those that change at once, since that takes no more of the family
// out of service, and those that queue for their turn. A slot in neither list waits for the canary, which
// is a running copy if there is one.
func (r rollout) triage() (atOnce, queued []slot) {
	hasCanary := slices.ContainsFunc(r.slots, func(s slot) bool {
		return !r.pending(s) && r.awaitsVerdict(s) && !s.lead().trial.WasUnhealthy
	})
	var atRest []slot
	for _, s := range r.slots {
		switch {
		case !r.pending(s), r.awaitsNeighbour(s), r.awaitsComparison(s):
		case r.broken(s):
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

// awaitsNeighbour reports whether a slot's next version must wait for another unit to come, to go or to change.
// A dependent in the same slot changes at the same time, which is soon enough.
func (r rollout) awaitsNeighbour(s slot) bool {
	return !r.Phase.Failed() && s.has(func(p participant) bool {
		inStep := p.Awaits.Code == record.StillRequired && s.has(func(other participant) bool { return other.Unit == p.Awaits.Unit })
		return !p.Awaits.IsZero() && !inStep && !r.errands[p.Target]
	})
}

// busy reports whether the rollout has begun to change a slot, and has not finished.
func (r rollout) busy(s slot) bool {
	if !r.pending(s) {
		return r.awaitsVerdict(s)
	}
	// A copy that could not take its last version still serves, so it needs a turn for the next.
	return s.draining() || r.awaitsVerdict(s) && !s.has(participant.obstructed)
}

func (s slot) draining() bool { return s.has(func(p participant) bool { return p.draining }) }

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
