package decide

import (
	"cmp"
	"time"

	"steward/executor/install"
	"steward/internal/record"
	"steward/manifest/unitfile"
)

// supervise takes a copy whose files systemd has loaded through the phases that concern its run.
func (f Facts) supervise(s Step) Step {
	u, launch := f.Unit, f.Want.Content.Start
	s = f.countCrashes(s)

	if !launch && s.Progress.Duty == install.DutyLaunched {
		s.Progress.Attempt = install.AttemptNone
		if !u.Idle() && !f.Want.Content.IsSlice() {
			s.Phase = Releasing
			return f.release(s, "it is no longer to be launched")
		}
		s.Progress.Duty = install.DutyNone
	}
	if s.Progress.Attempt == install.AttemptCalledOff {
		if u.Active != "inactive" || !u.Idle() {
			s.Phase = Releasing
			return f.release(s, backAtFinished)
		}
		s.Progress.Attempt = install.AttemptFinished
	}
	if f.runIsOlder(s) && !u.Down() && !f.content().IsTriggeredJob() {
		s.Phase = Outdated
		return f.restart(s)
	}

	s = f.observeRefresh(s)
	if !launch && f.failureIsOlder(s) {
		s.Phase = StandingBy
		return s.do(Reset, "")
	}
	s = f.noteUpToDate(s)
	if launch && u.Idle() && s.Progress.Attempt == install.AttemptStarted {
		s = f.accountForEnd(s)
	}

	switch {
	case s.Progress.Refresh.IsOwed():
		s.Phase = Refreshing
		return f.refresh(s)
	case !launch && u.Idle() && s.Retries.request.stage == requestOwed:
		s.Phase = Down
		return f.runOnRequest(s)
	case !launch:
		s.Phase = StandingBy
		return f.standBy(s)
	case s.Progress.Attempt == install.AttemptFinished:
		s.Phase = Finished
		return s.is(record.Done)
	case !u.Idle():
		s.Phase = Active
		return f.describeRun(s)
	case f.Want.isSpent():
		return f.describeSpent(s)
	case s.Progress.Attempt == install.AttemptSkipped:
		s.Phase = Skipped
		return s.because(record.Loaded, record.Reason{Code: record.ConditionUnmet})
	}
	s.Phase = Down
	return f.start(s)
}

// countCrashes counts the ends of runs that the unit's own Restart= has caught, and ends the backoff of a unit that has settled.
func (f Facts) countCrashes(s Step) Step {
	u, r := f.Unit, &s.Retries
	if s.Progress.RunVersion != f.Want.Content.Version {
		r.crashesSeen = u.Crashes // They are an older version's.
	}
	if r.hasSettled(f.Now) {
		r.Reset()
	}
	for r.crashesSeen < u.Crashes {
		r.crashesSeen++
		s = f.countCrash(s)
		if u.CrashResult != "success" {
			s.fail(f.runFailed(u.CrashResult, u.CrashExit), f.Now)
		} else if f.Want.Content.Start {
			s.fail(record.Reason{Code: record.RunExited}, f.Now)
		}
	}
	if !u.Up() {
		r.upSince = time.Time{}
	} else if r.upSince.IsZero() {
		r.upSince = f.Now
	}
	return s
}

// runIsOlder reports whether the present or failed run began before the latest version or request for a restart.
// A slice has no run to replace.
func (f Facts) runIsOlder(s Step) bool {
	return f.Unit.Invocation != "" && s.Progress.RunVersion != f.Want.Content.Version && !f.Want.Content.IsSlice()
}

// failureIsOlder reports whether systemd shows a failure that is not this content's, and it is time to clear that.
func (f Facts) failureIsOlder(s Step) bool {
	p := s.Progress
	superseded := f.runIsOlder(s) || p.Hash != f.Record.Content.Hash || p.RestartDone < p.RestartAsked
	return f.Unit.Failed() && f.Unit.Idle() && superseded && !f.Now.Before(s.Retries.notBefore)
}

// observeRefresh sees whether a refresh has ended, or is no longer needed.
func (f Facts) observeRefresh(s Step) Step {
	u, p := f.Unit, &s.Progress
	switch {
	case p.Refresh != install.RefreshNone && f.content().IsTriggeredJob():
		p.Refresh = install.RefreshNone
	case u.Idle() || u.AutoRestarting():
		// The next run reads the new files. A oneshot that may have read the old ones runs again.
		if p.Refresh.IsOwed() && u.RunsOnce {
			p.Attempt = p.Attempt.Abandon()
		}
		p.Refresh = install.RefreshNone
		s.Retries.refreshFailed = false
	case !p.Refresh.IsUnderWay() || !u.Steady():
		// No refresh has ended.
	case p.Refresh == install.RefreshUnderWay && cmp.Or(u.ReloadResult, "success") != "success":
		p.Refresh = install.RefreshOwed
		s.Retries.refreshFailed = true
		s.fail(record.Reason{Code: record.ReloadFailed, Value: u.ReloadResult}, f.Now)
	default:
		p.Refresh = p.Refresh.End()
		if s.Retries.refreshFailed {
			s.Retries.Reset()
		}
	}
	return s
}

// noteUpToDate records what follows for a copy that is owed no restart.
func (f Facts) noteUpToDate(s Step) Step {
	u, p := f.Unit, &s.Progress
	// Whoever started a unit that is to be launched, steward answers for it from here on.
	if f.Want.Content.Start && !u.Down() && !u.Ending() && p.Attempt != install.AttemptFinished {
		p.Duty = install.DutyLaunched
		p.Attempt = install.AttemptStarted
	}
	// A unit that a refresh is restarting has no run left that could have the old files.
	if p.Refresh == install.RefreshNone || p.Refresh == install.RefreshUnderWay && !u.Up() {
		p.Hash = f.Record.Content.Hash
		p.RestartDone = p.RestartAsked
	}
	return s
}

// accountForEnd works out how the last start ended.
func (f Facts) accountForEnd(s Step) Step {
	u := f.Unit
	clean := endedCleanly(u)
	endedUnseen := clean && u.LastResult == ""
	s.Progress.Attempt = install.AttemptNone
	switch {
	case clean && wasSkipped(u):
		s.Progress.Attempt = install.AttemptSkipped
		s.noteNoRun()
	case f.cameToNothingUnseen():
		// It is started again, and that shows what is in its way.
	case clean && u.RunsOnce:
		s.Progress.Attempt = install.AttemptFinished
		s.Progress.Execution = record.Executed
	case u.StoppedByJob && u.JobFailure == "", endedUnseen:
		s.Retries.outsideStops++
		if s.Retries.outsideStops > freeStops {
			s.fail(record.Reason{Code: record.KeepsBeingStopped}, f.Now)
		}
		if endedUnseen && !f.Diagnosis.Total {
			s.Progress.Execution = record.Executed
		}
	case u.WasKeptFromStarting():
		s.fail(f.whyDown(), f.Now)
		s.noteNoRun()
	default:
		s.fail(f.whyDown(), f.Now)
		if u.Result != "start-limit-hit" {
			s = f.countCrash(s)
		}
	}
	return s
}

// release stops a unit that is not to run, or clears its failure if it is down already.
func (f Facts) release(s Step, why string) Step {
	switch {
	case f.Unit.Job == "stop":
		return s
	case f.Unit.Idle():
		return s.doWhenDue(Reset, "", f.Now)
	}
	return s.doWhenDue(Stop, why, f.Now)
}

// restart replaces a run of an older version, even one that is still starting: the change may be its cure.
func (f Facts) restart(s Step) Step {
	switch hold := f.Want.hold(); {
	case f.Unit.Ending():
		return s
	case !hold.IsZero():
		return s.because(record.Blocked, hold)
	case s.Progress.Attempt == install.AttemptStarted:
		s.Progress.Attempt = install.AttemptNone
		s.fail(record.Reason{Code: record.RestartIneffective}, f.Now)
	}
	if s.Retries.failures > 0 {
		s = s.because(record.Failed, s.Retries.lastFailure)
	}
	const why = "it runs an older version, or a restart was asked for"
	if f.Want.Content.Start && unitfile.KindOf(f.Want.Name) == unitfile.Timer {
		// A timer that systemd restarts counts from its earlier start, and so fires for a time that it has served.
		return s.doWhenDue(Stop, why, f.Now)
	}
	return s.doWhenDue(Restart, why, f.Now)
}

// refresh has a run load its new files. It waits for a job under way, which a new one would merge with.
func (f Facts) refresh(s Step) Step {
	switch hold := f.Want.hold(); {
	case !hold.IsZero():
		return s.because(record.Blocked, hold)
	case !f.Unit.Steady():
		return f.describeRun(s)
	}
	return f.describeRun(s).doWhenDue(Refresh, "its files changed", f.Now)
}

// start decides on a copy that is to be launched, and is down.
func (f Facts) start(s Step) Step {
	switch hold := f.Want.hold(); {
	case !hold.IsZero():
		s.Retries.Reset()
		return s.because(record.Blocked, hold)
	case !f.Awaits.IsZero():
		s.Retries.Reset()
		return s.because(record.Pending, f.Awaits)
	case s.Retries.failures > 0:
		return s.because(record.Failed, s.Retries.lastFailure).doWhenDue(Start, "", f.Now)
	case s.Retries.outsideStops > 0:
		return s.doWhenDue(Start, "it was stopped, and not by steward", f.Now)
	}
	return s.doWhenDue(Start, "it is to be launched", f.Now)
}

// standBy describes a copy that is for a trigger, a neighbour or a person to start.
func (f Facts) standBy(s Step) Step {
	u := f.Unit
	switch {
	case u.Idle() && !f.Want.unmatched.IsZero():
		return s.because(record.Blocked, f.Want.unmatched)
	case u.Failed() && !u.Idle():
		return s // It is between the halves of a restart.
	case u.Failed():
		if run := cmp.Or(u.Invocation, "unknown"); run != s.Progress.CountedRun {
			s.Progress.CountedRun = run
			s.Progress.Failures++
		}
		return s.because(record.Failed, f.whyDown())
	case u.Idle() && u.WasKeptFromStarting() && s.Progress.Execution != record.Executed:
		s.noteNoRun()
		return s.because(record.Failed, f.whyDown())
	case u.Idle() && s.Progress.Execution == record.NotExecuted:
		return s.because(record.Failed, record.Reason{Code: record.NeverExecuted})
	case u.Idle(), u.Down() && u.RunsEnd():
		return s.is(record.Loaded)
	case u.RunsEnd() && !u.AutoRestarting():
		return s.is(record.Running)
	}
	return f.describeRun(s)
}

// describeRun gives the state of a copy that is active or has a job.
func (f Facts) describeRun(s Step) Step {
	u, r := f.Unit, s.Retries
	switch {
	case u.AutoRestarting() && u.Result != "success":
		return s.because(record.Failed, f.whyDown())
	case r.refreshFailed:
		return s.because(record.Failed, r.lastFailure)
	case u.Up() && r.failures > 1 && r.lastFailure.Code != record.DependencyFailed:
		// Between two crashes of a loop, a unit is up but not well. One that only lacked another unit has not crashed.
		s.WakeAt = r.upSince.Add(settleTime)
		return s.because(record.Failed, r.lastFailure)
	case u.Up():
		return s.is(record.Running)
	case r.failures > 0:
		return s.because(record.Failed, r.lastFailure)
	}
	return s
}

// whyDown says why a unit that should be active is not.
func (f Facts) whyDown() record.Reason {
	switch u := f.Unit; {
	case u.Failed() || u.AutoRestarting():
		return f.runFailed(u.Result, u.MainExit)
	case u.JobFailure == "dependency":
		return record.Reason{Code: record.DependencyFailed}
	case u.JobFailure != "":
		return record.Reason{Code: record.StartJobFailed, Value: u.JobFailure}
	}
	return record.Reason{Code: record.RunExited}
}
