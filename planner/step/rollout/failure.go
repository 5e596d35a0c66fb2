package rollout

import (
	"maps"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/metadata"
	"steward/planner/step/model"
)

const (
	// lostMachinesThatFail is how many machines must be lost while they try a version for it to fail. One
	// may be chance, but a version that takes its host down must not go on to the next, and the next.
	lostMachinesThatFail = 2
	// crashingCopiesThatFail is how many copies must keep crashing for their version to fail. One of several may be its machine's fault.
	crashingCopiesThatFail = 2
)

// fault is a copy that fails the accepted version, and how.
type fault struct {
	participant
	reason record.Reason
}

// findFaults lists the copies that fail the accepted version.
func (r rollout) findFaults(in Input) (faults []fault) {
	if slices.ContainsFunc(r.copies, func(p participant) bool { return in.restartAsked(p.Target) }) {
		return nil // The operator asks for another try.
	}
	for _, s := range r.slots {
		for _, p := range s {
			if p.trial.Counts() && p.updated() && p.health == record.Unhealthy {
				faults = append(faults, fault{p, p.cause})
			}
		}
	}
	for _, family := range r.Families {
		members := r.membersOf(family)
		if f, found := crashLoop(in, members); found {
			faults = append(faults, f)
		}
		if f, found := failedFirstRun(in, members); found {
			faults = append(faults, f)
		}
	}
	if f, found := r.skippedEverywhere(); found {
		faults = append(faults, f)
	}
	return faults
}

// membersOf lists a family's copies that have been given all that they are to get, and can be heard from.
func (r rollout) membersOf(family string) []participant {
	var members []participant
	for _, p := range r.copies {
		if p.Spec.Family() == family && p.updated() && !r.lags(p) && p.Reachable() {
			members = append(members, p)
		}
	}
	return members
}

// crashLoop finds repeated crashes of enough of the copies that were healthy before their update, and
// have been started since.
func crashLoop(in Input, members []participant) (f fault, found bool) {
	updated, crashing := 0, 0
	for _, p := range members {
		recent := p.watch != nil && in.Now.Before(p.watch.Until)
		onTrial := p.trial.Counts() && p.changed()
		if !recent && !onTrial || p.reported.Execution == record.Untried {
			continue
		}
		updated++
		if keepsCrashing(p.reported) {
			crashing++
			f = fault{p, record.Reason{Code: record.KeepsCrashing}.Because(p.reported.Reason)}
		}
	}
	return f, crashing > 0 && crashing >= min(updated, crashingCopiesThatFail)
}

// failedFirstRun finds an untried version's first run, if that could not start. Once the version has run
// on some machine, it is not the version that is at fault.
func failedFirstRun(in Input, members []participant) (f fault, found bool) {
	i := slices.IndexFunc(members, func(p participant) bool { return in.watched(p.Target) && p.watch.Untried && cannotStart(p.reported) })
	if i < 0 || slices.ContainsFunc(members, func(p participant) bool { return hasRun(p.reported) || p.watch != nil && !p.watch.Untried }) {
		return fault{}, false
	}
	return fault{members[i], members[i].reported.Reason}, true
}

// skippedEverywhere finds the last copy of a global to be skipped, if none is left to try the version and none runs it.
func (r rollout) skippedEverywhere() (f fault, found bool) {
	if len(r.Skipped) == 0 || r.proven() {
		return fault{}, false
	}
	for _, s := range r.slots {
		skipped := r.wasSkipped(s.lead())
		if !skipped && (r.pending(s) || r.awaitsVerdict(s)) {
			return fault{}, false
		}
		if i := slices.IndexFunc(s, participant.changed); skipped && (i >= 0 || !found) {
			f, found = fault{s[max(i, 0)], record.Reason{Code: record.SkippedEverywhere}}, true
		}
	}
	return f, found
}

// failedBy returns the record of a rollout that a fault has stopped.
func (r rollout) failedBy(in Input, f fault) record.Rollout {
	s := r.slots[slices.IndexFunc(r.slots, func(s slot) bool { return s.has(func(p participant) bool { return p.Target == f.Target }) })]
	failure := failureOn(f.On, f.Unit, f.Head, f.reason)
	for _, p := range s {
		note(failure, p.Unit, p.Head)
	}
	if len(r.Restarts) > 0 {
		failure.Commit = in.Commit // So that the wait which follows the restart fails.
	}
	failure.Late = slices.ContainsFunc(r.copies, func(p participant) bool { return in.watched(p.Target) && failsLate(p.reported) })
	if !f.trial.OnTrial() && f.watch != nil {
		r.Good = f.watch.Previous.Commit
		f.trial = record.Trial{Previous: &f.watch.Previous}
	}
	hasOtherVersion := f.trial.OnTrial() && !f.trial.Previous.Same(f.Head)
	if hasOtherVersion && f.trial.Previous.Hash == f.Head.Hash {
		failure.Reason = blamingMetadata(failure.Reason, f.trial.Previous.Reads, f.Head.Reads)
	}
	r.FailedAlone = r.FailedAlone || hasOtherVersion && len(changesBetween(*f.trial.Previous, f.Head)) == 0
	return r.failed(failure, hasOtherVersion && f.mayGoBack() && s.lead().mayGoBack())
}

// blamingMetadata adds to a failure's reason which keys have changed for the copy's templates, if any have.
// The commit may have had no part in that.
func blamingMetadata(reason record.Reason, before, after metadata.Metadata) record.Reason {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	keys = slices.DeleteFunc(keys, func(key string) bool { return before[key] == after[key] })
	if len(keys) == 0 {
		return reason
	}
	slices.Sort(keys)
	return record.Reason{Code: record.FailedWithMetadata, Names: slices.Compact(keys)}.Because(reason)
}

// countLostMachines notes the machines that were lost while they tried the unproven version, and
// fails the rollout once there are too many.
func (r rollout) countLostMachines(repo *manifest.Repo) record.Rollout {
	for _, p := range r.copies {
		tried := p.Copies
		if p.Spec.Global {
			tried = []model.Held{p.granted().Held}
		}
		for _, c := range tried {
			if !lostWhileTrying(c, p.Spec, repo) || slices.Contains(r.LostMachines, c.On.Name()) {
				continue
			}
			r.LostMachines = append(slices.Clip(r.LostMachines), c.On.Name())
			if len(r.LostMachines) >= lostMachinesThatFail {
				reason := record.Reason{Code: record.MachinesLost, Names: r.LostMachines}
				return r.failed(failureOn(c.On, c.Unit, c.Version, reason), p.Spec.Rollback == manifest.RollbackAlways)
			}
		}
	}
	return r.Rollout
}

func lostWhileTrying(c model.Held, spec *manifest.Unit, repo *manifest.Repo) bool {
	if c.On.Present() || c.On.Departure == record.ShutDown || c.Phase != record.Run || !c.Counts() {
		return false
	}
	return !c.Same(*c.Previous) && c.On.Matches(c.Version, repo.Render(spec, c.On.Merged))
}

func failureOn(m *model.Machine, unit string, version record.Version, reason record.Reason) *record.Failure {
	failure := &record.Failure{
		Unit: unit, Machine: m.Name(), Commit: version.Commit, Reason: reason,
		MachineID: m.Host.ID, Metadata: m.Merged.Metadata, Hashes: map[string]string{},
	}
	note(failure, unit, version)
	return failure
}

// note adds a unit's version to those that a failure quarantines.
func note(failure *record.Failure, unit string, version record.Version) {
	failure.Hashes[unit] = version.Hash
	if version.Reads == nil {
		return
	}
	if failure.Reads == nil {
		failure.Reads = map[string]metadata.Metadata{}
	}
	failure.Reads[unit] = version.Reads
}

func (r rollout) failed(failure *record.Failure, canGoBack bool) record.Rollout {
	r.Failure = failure
	r.Skipped = nil
	r.Phase = record.Halted
	if canGoBack {
		r.Phase = record.RolledBack
	}
	return r.Rollout
}

// quarantineIsOver reports whether the failed content has changed, or has turned out well after all.
func (r rollout) quarantineIsOver(in Input) bool {
	f := r.Failure
	failedOn := manifest.Machine{Name: f.Machine, ID: f.MachineID, Metadata: f.Metadata}
	for unit, hash := range f.Hashes {
		spec := in.Repo.Unit(unit)
		if spec == nil {
			return true
		}
		content := in.Repo.Render(spec, failedOn)
		if content.Hash != hash || f.Reads[unit] != nil && in.refilled(f, unit, content) {
			return true
		}
	}
	return slices.ContainsFunc(r.copies, func(p participant) bool {
		movedWithIt := !p.Spec.Global && p.Current.Hash == f.Hashes[f.Unit] && maps.Equal(p.Current.Reads, f.Reads[f.Unit])
		isFailedCopy := p.Unit == f.Unit && (p.On.Name() == f.Machine || movedWithIt)
		doubtful := keepsCrashing(p.reported) || p.newlySkipped() || f.Late && !hasRun(p.reported)
		return isFailedCopy && p.On.Alive && p.updated() && p.health == record.Healthy && !doubtful
	})
}

// refilled reports whether a failed unit's templates would now give other files on the machine where it failed.
func (in Input) refilled(f *record.Failure, unit string, content manifest.Content) bool {
	// Of a machine that has been forgotten, only what the overlays say can still change.
	m := model.MachineOf(&model.Member{Host: manifest.Host{Name: f.Machine, ID: f.MachineID, Facts: f.Metadata}}, in.Repo, nil)
	if i := slices.IndexFunc(in.Machines, func(m *model.Machine) bool { return m.Name() == f.Machine }); i >= 0 {
		m = in.Machines[i]
	}
	c, _ := record.FindCopy(m.Copies, unit)
	return !m.SameResult(c, &content, f.Reads[unit], content.Traits.Metadata.Of(m.Merged.Metadata))
}
