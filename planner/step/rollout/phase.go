package rollout

import (
	"maps"
	"slices"

	"steward/internal/record"
)

// nextPhase returns the rollout's record after this step's transitions. The package's doc has the table.
func nextPhase(in Input, r rollout) record.Rollout {
	restarted := !maps.Equal(r.withRestarts(in), r.Restarts)
	if r.Phase.Failed() && (restarted || r.quarantineIsOver(in)) {
		r.Restarts = r.withoutRunsOfJobs()
		restarted = true
	}
	if restarted {
		r.Restarts = r.withRestarts(in)
		r.Phase, r.Failure, r.LostMachines, r.Skipped = record.Canary, nil, nil, nil
	}
	switch r.Phase {
	case record.RolledBack:
		return r.Rollout
	case record.Halted:
		return r.withLaterFault(in)
	}
	r.Phase = record.Canary
	r.Skipped = r.withSkipped()
	if faults := r.findFaults(in); len(faults) > 0 {
		return r.failedBy(in, faults[0])
	}
	if r.proven() {
		r.Phase, r.Skipped = record.Rolling, nil
		return r.Rollout
	}
	return r.countLostMachines(in.Repo)
}

// withLaterFault turns a halt into a rollback once another unit has failed that may go back, as it would have
// done had that one failed first.
func (r rollout) withLaterFault(in Input) record.Rollout {
	for _, f := range r.findFaults(in) {
		if next := r.failedBy(in, f); f.Unit != r.Failure.Unit && next.Phase == record.RolledBack {
			return next
		}
	}
	return r.Rollout
}

// proven reports whether some copy shows that the accepted version works. One at rest shows that only if
// no running copy is left to try it.
func (r rollout) proven() bool {
	canBeTried := slices.ContainsFunc(r.slots, r.triable)
	return slices.ContainsFunc(r.slots, func(s slot) bool {
		if s.has(participant.newlySkipped) {
			return r.runsElsewhere(s)
		}
		changed := s.has(func(p participant) bool { return p.trial.OnTrial() })
		unproven := s.has(func(p participant) bool { return !p.updated() || p.trial.OnTrial() && p.health != record.Healthy })
		active := s.has(func(p participant) bool { return p.trial.OnTrial() && p.reported.State != record.Loaded })
		return changed && !unproven && !r.pending(s) && (active || !canBeTried && len(r.Skipped) == 0)
	})
}

// runsElsewhere reports whether each global that a slot's machine skips runs on another machine at the accepted version.
func (r rollout) runsElsewhere(s slot) bool {
	return !s.has(func(skipped participant) bool {
		runs := func(p participant) bool { return p.Spec == skipped.Spec && p.updated() && p.serving() }
		return skipped.newlySkipped() && !slices.ContainsFunc(r.copies, runs)
	})
}

// withSkipped notes each slot whose global has just been skipped, and keeps those that were at the present version.
func (r rollout) withSkipped() map[string]string {
	var skipped map[string]string
	for _, s := range r.slots {
		justSkipped := s.has(func(p participant) bool { return p.Spec.Global && p.updated() && p.newlySkipped() })
		stillSkipped := !s.has(func(p participant) bool { return !r.wasSkipped(p) })
		if !justSkipped && !stillSkipped {
			continue
		}
		if skipped == nil {
			skipped = map[string]string{}
		}
		for _, p := range s {
			skipped[p.skipKey()] = p.Head.Hash
		}
	}
	return skipped
}

func (r rollout) wasSkipped(p participant) bool {
	return len(r.Skipped) > 0 && r.Skipped[p.skipKey()] == p.Head.Hash
}

func (p participant) skipKey() string { return p.Unit + " " + p.On.Name() }

// finished reports whether the rollout has nothing left to do, and is to be deleted.
func (r rollout) finished(in Input) bool {
	if r.Phase.Failed() || r.heldBack != nil || r.Phase == record.AwaitingPromotion || len(r.unpromoted) > 0 {
		return false
	}
	if slices.ContainsFunc(r.copies, func(p participant) bool { return keptByGate(p.Target) }) {
		return false
	}
	if slices.ContainsFunc(r.slots, func(s slot) bool { return r.pending(s) || r.awaitsVerdict(s) }) {
		return false
	}
	// Until the version is proven, a copy that is in no slot for the moment will need the rollout again.
	return r.Phase == record.Rolling || !slices.ContainsFunc(r.copies, func(p participant) bool {
		isArriving := p.Current.Phase == record.Prepare && p.Current.MovingFrom != ""
		return p.triesUnseen() || in.movesOutdated(p.Target) || isArriving && (!p.Current.Same(p.Head) || r.isTriedOnArrival(p))
	})
}

// withRestarts returns the rollout's restarts with those just asked for.
func (r rollout) withRestarts(in Input) map[string]int64 {
	restarts := maps.Clone(r.Restarts)
	for _, name := range in.Restarts {
		if !slices.ContainsFunc(r.copies, func(p participant) bool { return name == p.Unit || name == p.Spec.Family() }) {
			continue
		}
		if restarts == nil {
			restarts = map[string]int64{}
		}
		restarts[name] = in.RestartID
	}
	return restarts
}

// withoutRunsOfJobs returns the rollout's restarts less those of jobs. An operator who has been told that a run has
// failed does not expect another, as when the job next moves.
func (r rollout) withoutRunsOfJobs() map[string]int64 {
	restarts := maps.Clone(r.Restarts)
	for _, p := range r.copies {
		if p.Spec.IsJob() {
			delete(restarts, p.Unit)
			delete(restarts, p.Spec.Family())
		}
	}
	return restarts
}
