package rollout

import (
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// promotable names a family of the rollout that has Promote=manual. It is empty if none has.
func (r rollout) promotable() string {
	if i := slices.IndexFunc(r.copies, func(p participant) bool { return p.Spec.Promote == manifest.PromoteManual }); i >= 0 {
		return r.copies[i].Spec.Family()
	}
	return ""
}

// withPromotion returns the record of a rollout whose phase is decided but for Promote=manual. A promotion lasts
// for as long as some copy is on trial at the accepted version, so that it never covers a later push.
func (r rollout) withPromotion(in Input) record.Rollout {
	if r.Phase.Failed() || r.promotable() == "" {
		r.Promoted = false
		return r.Rollout
	}
	canaries := r.canaries(in)
	r.Promoted = r.Promoted && len(canaries) > 0
	// A canary that is moving, or whose stewardd is restarting, is in no slot, and has proved itself all the same.
	provenUnseen := slices.ContainsFunc(canaries, func(c model.Held) bool {
		inSlot := slices.ContainsFunc(r.slots, func(s slot) bool { return s.has(func(p participant) bool { return p.On == c.On && p.Unit == c.Unit }) })
		return !inSlot && c.On.Health(*c.Copy) == record.Healthy
	})
	// One that is at rest proves nothing, but has no more to show, and no other copy may try the version.
	atRest := slices.ContainsFunc(r.slots, func(s slot) bool {
		isUnwell := func(p participant) bool { return !p.updated() || p.newlySkipped() || p.health != record.Healthy }
		return s.has(participant.changed) && !s.has(isUnwell) && !r.pending(s)
	})
	switch {
	case r.Promoted, r.Phase != record.Rolling && !provenUnseen && !atRest, !r.hasMoreToChange():
	case slices.ContainsFunc(r.Families, func(family string) bool { return slices.Contains(in.Promotions, family) }):
		r.Phase, r.Promoted = record.Rolling, true
	default:
		r.Phase = record.AwaitingPromotion
	}
	return r.Rollout
}

// canaries lists the copies that are on trial at the accepted version, with all that changes in step with them.
// A lost machine's do not count.
func (r rollout) canaries(in Input) []model.Held {
	inSlot := map[*model.Target]bool{}
	var canaries []model.Held
	for _, s := range r.slots {
		isWhole := !s.has(func(p participant) bool { return !p.updated() })
		for _, p := range s {
			inSlot[p.Target] = true
			if isWhole && p.trial.OnTrial() {
				canaries = append(canaries, p.granted().Held)
			}
		}
	}
	for _, p := range r.copies {
		if !inSlot[p.Target] && p.On.Present() && p.updated() && p.trial.OnTrial() {
			canaries = append(canaries, p.granted().Held)
		}
		if old := p.Source; old != nil && old.OnTrial() && old.On.Matches(old.Version, in.Repo.Render(p.Spec, old.On.Merged)) {
			canaries = append(canaries, *old)
		}
	}
	return canaries
}

// hasMoreToChange reports whether a promotion would let any copy have a version that it may not have without.
func (r rollout) hasMoreToChange() bool {
	bringsNewVersion := slices.ContainsFunc(r.copies, func(p participant) bool { return p.updated() && p.changed() })
	return slices.ContainsFunc(r.copies, func(p participant) bool {
		return p.needsPromotion() || bringsNewVersion && !p.InPlace()
	})
}

// needsPromotion reports whether the accepted version is new to a running copy. A revert needs none, nor does a rekey.
func (p participant) needsPromotion() bool {
	return p.InPlace() && !p.updated() && !p.Reverts() && !p.mayOnlyBeRekeyed()
}

// findUnpromoted lists the running copies that keep their versions, since it is for another to try the accepted
// one. Until that is healthy, a broken copy need not: it has nothing to lose.
func (r rollout) findUnpromoted(in Input) map[*model.Target]bool {
	if r.Promoted || r.Phase.Failed() || r.Phase == record.Rolling || r.promotable() == "" {
		return nil
	}
	// After a second push, the copy that tried the first tries that too, so that no more than one is ahead.
	isAhead := func(s slot) bool { return s.has(participant.changed) && s.has(participant.needsPromotion) }
	hasCanary := len(r.canaries(in)) > 0
	if !hasCanary && !slices.ContainsFunc(r.slots, isAhead) {
		return nil
	}
	unpromoted := map[*model.Target]bool{}
	for _, p := range r.copies {
		if p.needsPromotion() {
			unpromoted[p.Target] = true
		}
	}
	for _, s := range r.slots {
		if r.Phase == record.Canary && (r.broken(s) || !hasCanary && isAhead(s)) {
			for _, p := range s {
				delete(unpromoted, p.Target)
			}
		}
	}
	return unpromoted
}

func (r rollout) awaitsPromotion() *record.Reason {
	return &record.Reason{Code: record.AwaitsPromotion, Unit: r.promotable()}
}
