package rollout

import (
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
	"steward/planner/step/model"
)

// participant is a target of a rollout.
type participant struct {
	*model.Target
	// trial is what the rollout remembers of the copy, and watch what an earlier one has left with it.
	trial record.Trial
	watch *record.Watch
	// reported is what its machine says of it as it is assigned. It is zero until the machine has got that far.
	reported record.CopyReport
	// dependents are those of the trial's that have yet to be healthy again.
	dependents []model.Granted
	// draining says that its address is withdrawn for its own update, and not for that of a unit which it restarts with.
	draining bool
	// health and cause judge the copy together with its dependents.
	health record.Health
	cause  record.Reason
}

func participantOf(t *model.Target, dependents *model.Dependents) participant {
	p := participant{Target: t, trial: t.Current.Trial, watch: watchOf(t), reported: confirmedReport(t)}
	p.draining = t.Current.Draining && !dependents.RestartsWithAnother(t.Unit, t.On)
	if len(p.trial.Dependents) > 0 {
		p.dependents = slices.DeleteFunc(dependents.Of(t.Unit, t.On), func(g model.Granted) bool {
			return !slices.Contains(p.trial.Dependents, g.Unit) || t.On.KeepsStopped(g.Unit)
		})
	}
	p.health, p.cause = p.judge()
	if p.health != record.Healthy {
		return p
	}
	p.dependents, p.trial.Dependents = nil, nil
	if p.trial.WasUnhealthy {
		// The version that has mended the copy is now its last good one, and its failures count again.
		p.trial = record.Trial{Previous: new(t.Current.Version), Was: activityOf(t)}
	}
	return p
}

func confirmedReport(t *model.Target) record.CopyReport {
	reported := t.On.Report.Copy(t.Unit)
	if !t.InPlace() || !reported.Confirms(t.Current.Version) || reported.Restart < t.Current.Restart {
		return record.CopyReport{}
	}
	return reported
}

// judge gives the copy's own health until that is good, and then its dependents' worst. A global that is
// skipped may be meant for other machines, so the rollout as a whole judges that.
func (p participant) judge() (record.Health, record.Reason) {
	switch {
	case p.newlySkipped() && !p.Spec.Global:
		return record.Unhealthy, record.Reason{Code: record.NowSkipped}
	case p.reported.Health != record.Healthy:
		return p.reported.Health, p.reported.Reason
	}
	worst := record.Healthy
	for _, d := range p.dependents {
		reported, health := d.On.Report.Copy(d.Unit), dependentHealth(d)
		// The failure of a dependent that is trying a version of its own is first put down to that version,
		// if a rollback will then show whether that was right.
		triesOwn := d.Counts() && !d.Same(*d.Previous) && d.Spec.Rollback == manifest.RollbackAlways
		if health == record.Unhealthy && !triesOwn {
			return health, record.Reason{Code: record.DependentFailed, Unit: d.Unit}.Because(reported.Reason)
		}
		if health != record.Healthy {
			worst = record.Undecided
		}
	}
	return worst, record.Reason{}
}

// dependentHealth judges a blocked copy by what it runs, since it may never get the version that it is assigned.
func dependentHealth(d model.Granted) record.Health {
	if reported := d.On.Report.Copy(d.Unit); reported.State == record.Blocked {
		return reported.Health
	}
	return d.On.Health(*d.Copy)
}

func activityOf(t *model.Target) record.Activity {
	switch state := t.On.Report.Copy(t.Unit).State; {
	case state == record.Done:
		return record.Finished
	case state == record.Running && t.Spec.LongRunning():
		return record.Serving
	}
	return record.Resting
}

func (p participant) granted() model.Granted {
	return model.Granted{Held: model.Held{Copy: &p.Current, On: p.On}, Spec: p.Spec}
}

// updated reports whether the copy is granted at the accepted version.
func (p participant) updated() bool { return p.InPlace() && p.Current.Same(p.Head) }

// changed reports whether the copy is on trial at another version than its last good one.
func (p participant) changed() bool { return p.trial.OnTrial() && !p.Current.Same(*p.trial.Previous) }

// triesUnseen reports whether the copy has been given the new version, and its machine has dropped out with no verdict.
func (p participant) triesUnseen() bool {
	return p.InPlace() && !p.Reachable() && p.trial.OnTrial() && p.health != record.Healthy
}

// mayBeOnTrial reports whether the store has lost the copy's assignment, and its machine is about to say what it runs.
// The report that is stored meanwhile may be from before its turn began.
func (p participant) mayBeOnTrial() bool {
	return p.On.Unheard() && (p.On.Reachable() || p.On.Grace() > 0)
}

// triesBeforeMove reports whether the copy has come to belong elsewhere in the middle of its turn, and its move has yet to begin.
func (p participant) triesBeforeMove() bool {
	old := p.Source
	return old != nil && !p.Charged && old.OnTrial() && old.On.Reachable() && old.AwaitsVerdict()
}

// newlySkipped reports whether a copy that was serving does not start at its new version, because a condition is not met.
func (p participant) newlySkipped() bool {
	return p.changed() && p.trial.Was == record.Serving && p.reported.Skipped()
}

// serving reports whether the copy is running well, so that a change to it would show.
func (p participant) serving() bool {
	return p.Reachable() && p.reported.State == record.Running && p.reported.Health == record.Healthy
}

// obstructed reports whether the machine cannot give the copy its new version, and goes on running the old.
func (p participant) obstructed() bool {
	return p.trial.OnTrial() && model.ConditionOf(p.On.Report.Copy(p.Unit)) == model.Obstructed
}

// commandless are the kinds of unit that run nothing of their own, and so can have migrated nothing.
var commandless = []unitfile.Kind{unitfile.Timer, unitfile.Path, unitfile.Target, unitfile.Slice}

// mayHaveRun reports whether a command of the copy's present version may have been executed.
func (p participant) mayHaveRun() bool {
	neverInstalled := p.obstructed() && !p.On.Report.Copy(p.Unit).IsOf(p.Current.Version)
	knownNotTo := p.On.Alive && (p.reported.Execution != record.Executed || neverInstalled)
	return !knownNotTo && !slices.Contains(commandless, unitfile.KindOf(p.Unit))
}

// mayGoBack reports whether the copy may be at its last good version, as far as its data goes.
func (p participant) mayGoBack() bool {
	if p.Spec.Rollback == manifest.RollbackUnlessRun {
		return !p.changed() || !p.mayHaveRun()
	}
	return p.Spec.Rollback == manifest.RollbackAlways
}

// interrupts reports whether giving the copy a version and a restart ends its run.
func (p participant) interrupts(version record.Version, restart int64) bool {
	switch {
	case restart > p.Current.Restart:
		return true
	case p.onlyReencrypts(version, restart):
		return false
	case version.Hash != p.Current.Hash && version.Hash != p.Head.Hash && p.Spec.LongRunning() && unitfile.KindOf(p.Unit) == unitfile.Service:
		return true // The version that it goes back to has an OnChange= of its own, which is not known here.
	case version.Hash != p.Current.Hash && p.Spec.State == manifest.Loaded && unitfile.KindOf(p.Unit) == unitfile.Service:
		return true // It stops if it was launched, whatever its OnChange= says.
	case version.Artifacts != p.Current.Artifacts && p.Spec.ReloadsOnEdit():
		return true // No reload changes which artifacts a run sees.
	case version.Hash != p.Current.Hash:
		return p.Spec.RestartsOnEdit() || p.Spec.RestartsOnRefill() && !slices.Equal(version.Discover, p.Current.Discover)
	}
	return version.Filling != p.Current.Filling && p.Spec.RestartsOnRefill()
}

// isDownForAnother reports whether the copy was well until it restarted with a unit that is still on trial.
func (p participant) isDownForAnother() bool {
	return slices.ContainsFunc(p.On.Copies, func(c record.Copy) bool {
		return c.Counts() && !c.Same(*c.Previous) && slices.Contains(c.Dependents, p.Unit)
	})
}

// nextTrial is the copy's trial once it is given another version or a restart.
func (p participant) nextTrial(next record.Version) record.Trial {
	fresh := record.Trial{Previous: new(p.Current.Version), WasUnhealthy: p.On.Broken(p.Unit), Was: activityOf(p.Target)}
	if p.isDownForAnother() {
		fresh.WasUnhealthy, fresh.Was = false, record.Serving // Only copies that serve are waited for as dependents.
	}
	switch {
	case !p.trial.OnTrial() && p.watch != nil && p.watch.Untried:
		// A version that has never run is not known to be good.
		fresh.Previous, fresh.Was = &p.watch.Previous, p.watch.Was
		return fresh
	case !p.trial.OnTrial():
		return fresh
	case p.Spec.Rollback == manifest.RollbackUnlessRun && !p.mayGoBack() && !next.Same(p.Current.Version):
		// The version that it leaves may have migrated its data, so it can never go back beyond that one.
		fresh.WasUnhealthy = p.trial.WasUnhealthy
		return fresh
	}
	return p.trial
}
