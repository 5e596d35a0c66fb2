package rollout

import (
	"cmp"
	"maps"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/metadata"
	"steward/planner/step/model"
)

// arrivalOrder is for a copy that is new on its machine.
func (r rollout) arrivalOrder(p participant, commits *commits) Order {
	if p.Gate != nil {
		return r.arrivalBehindGate(p, commits)
	}
	order := Order{Version: p.Head, Restart: p.Current.Restart}
	if r.Phase == record.AwaitingPromotion {
		order.Restart = r.restartOf(p) // The rollout may last for days, and its start answers a restart that is long past.
	}
	good, found := r.lastGoodVersion(p, commits)
	switch {
	case !found && r.Phase == record.AwaitingPromotion:
		order.Blocked = r.awaitsPromotion()
	case !found && p.Spec.Rollback == manifest.RollbackAlways:
		order.Blocked = &record.Reason{Code: record.NoGoodVersion, Commit: r.Good}
	case !found, !r.Phase.Failed() && r.Phase != record.AwaitingPromotion && r.heldBack == nil && p.noUseIn(good):
	case r.Phase == record.Rolling && r.heldBack == nil && !good.Same(p.Head):
		order.Trial = record.Trial{Previous: &good}
	case r.Phase == record.Canary && r.heldBack == nil && !good.Same(p.Head) && r.isTriedOnArrival(p):
		order.Trial = record.Trial{Previous: &good, Was: record.Serving}
	default:
		order.Version = good
	}
	return order
}

// isTriedOnArrival reports whether a copy moves at the accepted version, and is its own canary. Any other moves as it
// is, and is updated in its new place. But an old version must not set up data there for the new one to trip over.
func (r rollout) isTriedOnArrival(p participant) bool {
	isMoving := p.Source != nil || p.Current.MovingFrom != ""
	return isMoving && p.Spec.Rollback == manifest.RollbackUnlessRun && p.Spec.LongRunning() && p.Spec.Family() == p.Unit && len(r.slots) == 0
}

// noUseIn reports whether an earlier version is known not to work for a new copy: it is broken where it
// was, or the new machine has been unable to prepare the unit.
func (p participant) noUseIn(earlier record.Version) bool {
	if i, excluded := p.On.FindExclusion(p.Unit); excluded && p.On.Exclusions[i].Reason.Code == record.CannotPrepare {
		return true
	}
	return slices.ContainsFunc(p.Copies, func(c model.Held) bool {
		return c.On != p.On && c.On.Alive && c.Hash == earlier.Hash && c.On.Health(*c.Copy) == record.Unhealthy
	})
}

// lastGoodVersion finds a version that is known to work for a copy that is new on its machine: the one
// that it had elsewhere, or the last good commit's.
func (r rollout) lastGoodVersion(p participant, commits *commits) (version record.Version, found bool) {
	known := p.lastKnownCopy()
	version = known.Version
	if known.OnTrial() && p.Spec.Rollback == manifest.RollbackAlways {
		version = *known.Previous
	}
	if good, found := p.versionAt(cmp.Or(version.Commit, r.Good), commits); found {
		return good, true
	}
	// The commit is not at hand. The machine will say so if it cannot get that version either.
	if known.On != p.On {
		version.Reads, version.Filling = nil, ""
	}
	return version, version.Hash != ""
}

// versionAt is what an earlier commit gives the copy on its machine, with the metadata that its overlays gave.
func (p participant) versionAt(commit string, commits *commits) (version record.Version, found bool) {
	repo := commits.at(commit)
	spec := repo.Unit(p.Unit)
	if spec == nil {
		return record.Version{}, false
	}
	content := repo.Render(spec, p.On.Merged)
	version = p.On.VersionOf(content, commit)
	if version.Reads != nil {
		version.Reads = content.Traits.Metadata.Of(p.goodMetadata(repo, commit))
	}
	sameReads := func(a, b metadata.Metadata) bool { return maps.Equal(a, b) }
	return model.Labelled(version, sameReads, &p.Current.Version, &p.Head), true
}

// goodMetadata is what the copy's templates would have read on its machine at a commit. Git does not have
// the values that were set at run time then, but another copy of the family on that machine may.
func (p participant) goodMetadata(repo *manifest.Repo, commit string) metadata.Metadata {
	for _, c := range p.On.Copies {
		good := cmp.Or(c.Previous, &c.Version)
		if c.Phase == record.Run && good.Commit == commit && good.Reads != nil && model.FamilyOf(c.Unit) == model.FamilyOf(p.Unit) {
			return good.Reads
		}
	}
	return repo.Machine(p.On.Host).Metadata
}

// lastKnownCopy is what the copy's own machine has of it, or else what another has had. It has the zero
// Copy if there is neither.
func (p participant) lastKnownCopy() model.Held {
	if p.Gate != nil && p.Gate.Predecessor != nil {
		return *p.Gate.Predecessor
	}
	mayGoBack := p.Spec.Rollback == manifest.RollbackAlways || p.Current.MovingFrom != "" && mayGoBackAfterMove(p.Spec)
	neverRan := p.Current.Unstarted || p.Current.Phase == record.Prepare && p.Current.Same(p.Head) && mayGoBack
	if p.Current.Phase != record.Absent && !neverRan {
		return p.granted().Held
	}
	if i := slices.IndexFunc(p.Copies, func(c model.Held) bool { return c.Phase != record.Prepare }); i >= 0 {
		return p.Copies[i]
	}
	return model.Held{Copy: &record.Copy{}}
}
