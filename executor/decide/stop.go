package decide

import "steward/internal/record"

// hasRunToStop reports whether anything of the installed copy runs, or is about to.
func (f Facts) hasRunToStop() bool {
	return f.Record != nil && f.isOurs() && !f.Record.Content.IsSlice() && (!f.Unit.Idle() || len(f.Unit.Connections) > 0)
}

// stopRun ends the run of a copy that is to be kept stopped. No trouble with its files holds that up.
func (f Facts) stopRun(s Step) Step {
	s.Phase = KeptStopped
	s.Progress.Attempt = s.Progress.Attempt.Abandon()
	if f.Unit.Job == "stop" {
		return s
	}
	return s.doWhenDue(Stop, "an operator has stopped it", f.Now)
}

// keepStopped leaves a copy down, with no failures to count against its next run.
func (f Facts) keepStopped(s Step) Step {
	s.Phase = KeptStopped
	s.Progress.Attempt = s.Progress.Attempt.Abandon()
	s.Progress.Failures = 0
	s.Progress.Crashes = 0
	s.forgetFailedStarts()
	s = f.noteUpToDate(f.observeRefresh(s))
	if f.Unit.Failed() {
		return s.doWhenDue(Reset, "", f.Now)
	}
	return s.is(record.Stopped)
}
