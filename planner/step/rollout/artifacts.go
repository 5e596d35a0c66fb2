package rollout

import "steward/planner/step/model"

// findErrands returns the copies of the slots that lack the next version's artifacts, and have something to do that
// does not need them: a restart, or the way back from an earlier push. Until that is done, they want no new version.
func (r rollout) findErrands() map[*model.Target]bool {
	var errands map[*model.Target]bool
	for _, s := range r.slots {
		isFetching := s.has(func(p participant) bool { return p.Awaits.IsAboutArtifacts() })
		owesRestart := s.has(func(p participant) bool { return r.restartOf(p) > p.Current.Restart })
		// While the download may still succeed, the next version is the sooner cure.
		cannotFetch := s.has(func(p participant) bool { return p.Awaits.LacksArtifact() })
		goesBack := s.has(func(p participant) bool { return !p.versionBehindGate().Same(p.Current.Version) })
		if isFetching && owesRestart || cannotFetch && goesBack {
			if errands == nil {
				errands = map[*model.Target]bool{}
			}
			for _, p := range s {
				errands[p.Target] = true
			}
		}
	}
	return errands
}

// machinesLackingArtifacts returns the machines that are not known to have the artifacts for the update of their copies.
func (r rollout) machinesLackingArtifacts() map[*model.Machine]bool {
	lacking := map[*model.Machine]bool{}
	for _, p := range r.copies {
		if p.Awaits.IsAboutArtifacts() {
			lacking[p.On] = true
		}
	}
	return lacking
}
