package decide

import (
	"steward/executor/install"
	"steward/manifest"
)

// content returns the wanted content, with what only systemd knows of it on this machine.
func (f Facts) content() *manifest.Content {
	c := *f.Want.Content
	c.Timed = f.Unit.RunsEnd()
	return &c
}

// takeRestartRequest notes the goal's Restart. A higher one makes the present run count as outdated.
func (f Facts) takeRestartRequest(s Step) Step {
	p := &s.Progress
	if f.Want.Restart > p.RestartAsked {
		p.RunVersion = ""
		p.Failures = 0
		p.Crashes = 0
		p.Attempt = install.AttemptNone
		s.forgetFailedStarts()
		s.Retries.Reset()
		if f.Unit.RunsEnd() || f.Want.Content.IsOneshot() {
			s.Retries.request = request{stage: requestOwed, restart: f.Want.Restart}
		}
	}
	p.RestartAsked = f.Want.Restart
	return s
}

// difference says, for the log, how what is wanted differs from what is installed. It is empty if nothing does.
func (f Facts) difference() string {
	w, r := f.Want, f.Record
	switch {
	case r.Content.Version != w.Content.Version:
		return "it changed"
	case !install.SameFiles(r.Shipped, w.Shipped):
		return "its templates give another result"
	case r.Content.Hash != w.Content.Hash || r.Generated != w.Generated:
		return "what steward adds to it changed"
	case !f.Intact:
		return "its files were edited, masked or deleted"
	}
	return ""
}

// applyChange notes what the run will owe once the wanted content is installed. Package manifest says what that is.
func (f Facts) applyChange(s Step) Step {
	old, next := f.Record.Content, f.content()
	isRollout := old.Hash != next.Hash
	effect := manifest.EffectReinstall
	if !install.SameFiles(f.Record.Shipped, f.Want.Shipped) {
		switch {
		case f.Want.RunOnce && old.Version == next.Version:
			effect = manifest.EffectNextRun
		case isRollout && old.Version == next.Version:
			effect = manifest.DiffInputs(*next)
		default:
			effect = manifest.DiffTemplates(*next)
		}
		s = f.applyToShipped(s, effect)
	}
	if old.Version != next.Version {
		effect = manifest.DiffRun(*old, *next)
		s = f.applyToVersion(s, effect)
	}
	if isRollout {
		s = f.applyRollout(s, effect)
	}
	return s
}

// applyRollout does what a change of content needs, and a change of addresses alone does not.
func (f Facts) applyRollout(s Step, effect manifest.Effect) Step {
	if f.Record.Content.Start != f.Want.Content.Start {
		s.forgetFailedStarts()
	}
	if f.needsNewRun(effect) {
		s = f.awaitFirstRun(s)
	}
	p := &s.Progress
	p.Failures = 0
	p.Crashes = 0
	if effect == manifest.EffectRestart || f.Unit.Down() {
		p.Runs = 0
	}
	// A refresh waits for a start to end, which the files that it replaces may keep from ever happening.
	curesStart := effect == manifest.EffectRestart || effect == manifest.EffectReload && f.Want.Past == Returning
	if curesStart && f.Unit.Active == "activating" {
		p.RunVersion = ""
		p.Attempt = install.AttemptNone
	}
	if f.callsOffAttempt() {
		p.Attempt = install.AttemptCalledOff
		p.Refresh = install.RefreshNone
	}
	return s
}

// backAtFinished is why the run of an attempt that is called off is stopped.
const backAtFinished = "it is back at a version that has finished"

// callsOffAttempt reports whether the installed content is to give way to a job's version that has finished.
func (f Facts) callsOffAttempt() bool {
	old, next := f.Record.Content, f.Want.Content
	keepsItsRun := f.Want.RunOnce && old.Version == next.Version
	return old.Hash != next.Hash && f.Want.Past == HasFinished && next.Start && !keepsItsRun
}

// applyToShipped carries out the effect of other shipped files.
func (f Facts) applyToShipped(s Step, effect manifest.Effect) Step {
	if effect == manifest.EffectNextRun || effect == manifest.EffectInPlace {
		return s
	}
	// A refresh serves for both a reload and a restart; see [Refresh].
	p := &s.Progress
	p.Refresh = p.Refresh.Owe()
	if p.Attempt != install.AttemptStarted || f.Unit.Down() {
		p.Attempt = install.AttemptNone
	}
	s.Retries.Reset()
	return s
}

// applyToVersion carries out the effect of a new version. A run that it does not adopt becomes [Outdated], or [Releasing].
func (f Facts) applyToVersion(s Step, effect manifest.Effect) Step {
	p := &s.Progress
	p.Refresh = p.Refresh.End()
	switch effect {
	case manifest.EffectNextRun:
		// A skipped unit has no run to leave alone, and the new version may meet its conditions.
		if p.Attempt != install.AttemptFinished && p.Attempt != install.AttemptCalledOff {
			p.Attempt = install.AttemptNone
		}
		// A job's run ends by itself. It stays the old version's, so that the new one is not charged with its failure.
		if f.runsInstalledVersion(s) && !f.content().IsTriggeredJob() {
			s = f.adoptRun(s)
		}
	case manifest.EffectReload:
		p.Attempt = install.AttemptNone
		if f.runsInstalledVersion(s) {
			p.Refresh = p.Refresh.Owe()
			s = f.adoptRun(s)
		}
	default:
		p.Attempt = install.AttemptNone
	}
	return s
}

// runsInstalledVersion reports whether there is a run, and it is owed no restart from before.
func (f Facts) runsInstalledVersion(s Step) bool {
	return !f.Unit.Down() && !f.Unit.AutoRestarting() && s.Progress.RunVersion == f.Record.Content.Version
}

// adoptRun makes the present run count as the wanted version's from here on.
func (f Facts) adoptRun(s Step) Step {
	s.Progress.RunVersion = f.Want.Content.Version
	s.Retries.crashesSeen = f.Unit.Crashes
	return s
}
