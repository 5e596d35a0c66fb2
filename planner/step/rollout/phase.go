package rollout

import (
	"maps"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// lostMachinesThatFail is how many machines must be lost while they try a version for it to fail. One
// may be chance, but a version that takes its host down must not go on to the next, and the next.
const lostMachinesThatFail = 2

// nextPhase returns the rollout's record after this step's transitions. The package's doc has the table.
func nextPhase(in Input, r rollout) record.Rollout {
	restarts, restarted := r.withRestarts(in)
	r.Restarts = restarts
	if restarted || r.Phase.Failed() && r.quarantineIsOver(in.Repo) {
		r.Phase, r.Failure, r.LostMachines = record.Canary, nil, nil
	}
	if r.Phase.Failed() {
		return r.Rollout
	}
	if failed, found := r.failOnUnhealthyCopy(in); found {
		return failed
	}
	if slices.ContainsFunc(r.slots, r.proves) {
		r.Phase = record.Rolling
		return r.Rollout
	}
	r.Phase = record.Canary
	return r.countLostMachines(in.Repo)
}

// finished reports whether the rollout has nothing left to do, and is to be deleted.
func (r rollout) finished(in Input) bool {
	if r.Phase.Failed() {
		return false
	}
	if slices.ContainsFunc(r.slots, func(s slot) bool { return r.pending(s) || r.awaitsVerdict(s) }) {
		return false
	}
	// Until the version is proven, a copy that is in no slot for the moment will need the rollout again.
	return r.Phase == record.Rolling || !slices.ContainsFunc(r.copies, func(p participant) bool {
		arrivesOutdated := p.Current.Phase == record.Prepare && p.Current.MovingFrom != "" && p.Current.Hash != p.Head.Hash
		return p.triesUnseen() || in.movesOutdated(p.Target) || arrivesOutdated
	})
}

// withRestarts returns the rollout's restarts with those just asked for, and whether any of them is new.
func (r rollout) withRestarts(in Input) (restarts map[string]int64, added bool) {
	restarts = r.Restarts
	for _, name := range in.Restarts {
		concerned := slices.ContainsFunc(r.copies, func(p participant) bool { return name == p.Unit || name == p.Spec.Family() })
		if !concerned || restarts[name] == in.RestartID {
			continue
		}
		before := restarts
		restarts = map[string]int64{}
		maps.Copy(restarts, before)
		restarts[name] = in.RestartID
		added = true
	}
	return restarts, added
}

// quarantineIsOver reports whether the failed content has changed, or has turned out well after all.
func (r rollout) quarantineIsOver(repo *manifest.Repo) bool {
	f := r.Failure
	failedOn := manifest.Machine{Name: f.Machine, ID: f.MachineID, Metadata: f.Metadata}
	for unit, hash := range f.Hashes {
		spec := repo.Unit(unit)
		if spec == nil || repo.Render(spec, failedOn).Hash != hash {
			return true
		}
	}
	return slices.ContainsFunc(r.copies, func(p participant) bool {
		movedWithIt := !p.Spec.Global && p.Current.Hash == f.Hashes[f.Unit]
		isFailedCopy := p.Unit == f.Unit && (p.On.Name() == f.Machine || movedWithIt)
		return isFailedCopy && p.On.Alive && p.Current.Hash == p.Head.Hash && p.Health() == record.Healthy
	})
}

// failOnUnhealthyCopy fails the rollout on the first updated copy that is unhealthy and was not before.
func (r rollout) failOnUnhealthyCopy(in Input) (failed record.Rollout, found bool) {
	for _, s := range r.slots {
		for _, p := range s {
			if !p.trial.Counts() || p.Current.Hash != p.Head.Hash || p.Health() != record.Unhealthy || in.restartAsked(p.Target) {
				continue
			}
			failure := failureOn(p.On, p.Current, p.On.Report.Copy(p.Unit).Reason)
			for _, other := range s {
				failure.Hashes[other.Unit] = other.Head.Hash
			}
			if len(r.Restarts) > 0 {
				failure.Commit = in.Commit // So that the wait which follows the restart fails.
			}
			canGoBack := s.lead().Spec.Rollback == manifest.RollbackAlways && p.Spec.Rollback == manifest.RollbackAlways && p.trial.Previous.Hash != p.Current.Hash
			return r.failed(failure, canGoBack), true
		}
	}
	return record.Rollout{}, false
}

// countLostMachines notes the machines that were lost while they tried the unproven version, and
// fails the rollout once there are too many.
func (r rollout) countLostMachines(repo *manifest.Repo) record.Rollout {
	for _, p := range r.copies {
		tried := p.Copies
		if p.Spec.Global {
			tried = []model.Held{{Copy: &p.Current, On: p.On}}
		}
		for _, c := range tried {
			if !lostWhileTrying(c, p.Spec, repo) || slices.Contains(r.LostMachines, c.On.Name()) {
				continue
			}
			r.LostMachines = append(slices.Clip(r.LostMachines), c.On.Name())
			if len(r.LostMachines) >= lostMachinesThatFail {
				reason := record.Reason{Code: record.MachinesLost, Names: r.LostMachines}
				return r.failed(failureOn(c.On, *c.Copy, reason), p.Spec.Rollback == manifest.RollbackAlways)
			}
		}
	}
	return r.Rollout
}

func lostWhileTrying(c model.Held, spec *manifest.Unit, repo *manifest.Repo) bool {
	if c.On.Present() || c.On.Departure == record.ShutDown || c.Phase != record.Run || !c.Counts() {
		return false
	}
	return c.Hash != c.Previous.Hash && c.Hash == repo.Render(spec, c.On.Merged).Hash
}

func failureOn(m *model.Machine, c record.Copy, reason record.Reason) *record.Failure {
	return &record.Failure{
		Unit: c.Unit, Machine: m.Name(), Commit: c.Commit, Reason: reason,
		MachineID: m.Host.ID, Metadata: m.Merged.Metadata, Hashes: map[string]string{c.Unit: c.Hash},
	}
}

func (r rollout) failed(failure *record.Failure, canGoBack bool) record.Rollout {
	r.Failure = failure
	r.Phase = record.Halted
	if canGoBack {
		r.Phase = record.RolledBack
	}
	return r.Rollout
}
