package view

import (
	"slices"

	"steward/internal/record"
	"steward/planner/step"
	"steward/planner/step/model"
)

// gateFinding is what it means for the accepted commit that WaitFor= or Promote=manual keeps a copy from its
// version. A prerequisite that is on its way has a finding of its own, so this one is never under way.
func (v *View) gateFinding(c Copy) finding {
	summary := c.summary().Because(c.gate)
	f := finding{verdict: NotConverged, bearing: stuck, reason: summary, copy: c.id(), commit: v.State.Head.Accepted, gate: c.gate.Gate()}
	switch f.gate {
	case record.AwaitsPromotion:
		f.bearing = consequence // It is the rollout that a wait goes by.
		return f
	case record.PrerequisiteFailed:
		f.verdict, f.bearing = KeptBack, consequence
	}
	if u := v.Repo.Unit(c.Unit); u != nil {
		f.trouble = record.TroubleID{Kind: record.TroubleWithheld, Unit: u.Family(), Version: v.wantedContentOn(u, c.Machine)}
	}
	return f
}

// gateOf is the reason of the first of a copy's waits that comes down to a gate. It is zero if none does.
func gateOf(waits ...*step.Wait) record.Reason {
	for _, w := range waits {
		if w != nil && w.Reason.Gate() != "" {
			return w.Reason
		}
	}
	return record.Reason{}
}

// lacksOnlyGate reports whether a copy at a gate has nothing else under way or wrong, such as a move or a restart.
func (c Copy) lacksOnlyGate() bool {
	waitsToStart := c.State == record.Waiting && !c.Behind
	return c.condition() == model.Fine && (waitsToStart || c.Behind && c.Health == record.Healthy)
}

// hasGate reports whether any copy is kept back by one.
func (v *View) hasGate() bool {
	isGated := func(w step.Wait) bool { return w.Reason.Gate() != "" }
	return slices.ContainsFunc(v.Next.Waits, isGated) || slices.ContainsFunc(v.Next.Behind, isGated)
}

// isAtGate reports whether a finding is of a copy that waits for a prerequisite or a promotion.
func (f finding) isAtGate() bool { return f.gate != "" }

// followsFailedPrerequisite reports whether a finding is of a copy that a failed prerequisite keeps back.
func (f finding) followsFailedPrerequisite() bool { return f.gate == record.PrerequisiteFailed }
