package rollout

import (
	"time"

	"steward/internal/record"
	"steward/planner/step/model"
)

// watchTime is how long after the end of its rollout a version can fail by crashing.
const watchTime = 5 * time.Minute

// watchOf is a copy's watch, less any doubt that its first run has ended. The store must record that
// run, since a machine forgets it at a reboot.
func watchOf(t *model.Target) *record.Watch {
	watch := t.Current.Watch
	switch {
	case watch == nil || !t.InPlace():
		return nil
	case watch.Untried && hasRun(confirmedReport(t)):
		tried := *watch
		tried.Untried = false
		return &tried
	}
	return watch
}

func hasRun(reported record.CopyReport) bool {
	return reported.State.Installed() && reported.State != record.Pending && reported.Execution == record.Executed
}

// finalWatch is the watch of a copy that has the accepted version when its rollout ends.
func (p participant) finalWatch(now time.Time) *record.Watch {
	trial := p.trial
	if !p.updated() {
		trial = p.nextTrial(p.Head) // Its machine is away, and gets the version that others have proven.
	}
	if !trial.Counts() || trial.Previous.Same(p.Head) {
		if p.updated() {
			return p.watch
		}
		return nil
	}
	until := now.Add(watchTime).Truncate(time.Second).UTC()
	return &record.Watch{Previous: *trial.Previous, Was: trial.Was, Until: until, Untried: !p.updated() || !hasRun(p.reported)}
}

// failsLate reports whether a copy shows one of the faults that can fail a version after its rollout.
func failsLate(reported record.CopyReport) bool {
	return keepsCrashing(reported) || cannotStart(reported)
}

func keepsCrashing(reported record.CopyReport) bool {
	return reported.Crashes >= record.RepeatedCrashes
}

func cannotStart(reported record.CopyReport) bool {
	return reported.Health == record.Unhealthy && reported.Execution == record.NotExecuted
}

// watched reports whether a target has the accepted version, and that may still fail late.
func (in Input) watched(t *model.Target) bool {
	return t.InPlace() && t.Current.Watch.InForce(in.Now) && t.Current.Same(t.Head)
}

// troubledWatches has the Until of each watch whose copy shows a late fault. The copies of one rollout share it.
func (in Input) troubledWatches() map[int64]bool {
	troubled := map[int64]bool{}
	for _, t := range in.Targets {
		if in.watched(t) && failsLate(confirmedReport(t)) {
			troubled[t.Current.Watch.Until.Unix()] = true
		}
	}
	return troubled
}

// reopened puts the copies of a version that has failed late back on trial. One that got the version
// after its rollout has no watch, and goes back to the last good commit if it shows the same fault.
func (r rollout) reopened(commits *commits) rollout {
	if r.Failure == nil || !r.Failure.Late {
		return r
	}
	copies := make([]participant, len(r.copies))
	for i, p := range r.copies {
		switch {
		case p.trial.OnTrial() || !p.updated():
		case p.watch != nil:
			p.trial = record.Trial{Previous: &p.watch.Previous, Was: p.watch.Was}
			p.watch = nil
		case failsLate(p.reported):
			if good, found := p.versionAt(r.Good, commits); found && !good.Same(p.Head) {
				p.trial = record.Trial{Previous: &good}
			}
		}
		copies[i] = p
	}
	r.copies, r.slots = copies, slotsOf(copies)
	return r
}
