package decide

import "steward/executor/install"

// repeatsSkip reports whether Restart=always is about to start a service again that its ExecCondition= has
// skipped. systemd does that before release 251, for ever if RestartSec= is long enough to avoid the start limit.
func (f Facts) repeatsSkip() bool {
	return f.Unit.AutoRestarting() && f.Unit.Result == "exec-condition"
}

// endSkip leaves such a service down, as a later systemd does.
func (f Facts) endSkip(s Step) Step {
	s.Phase = Releasing
	// The skip is noted now, since the stop may meet the next try, whose end says nothing of the condition.
	if s.Progress.Attempt == install.AttemptStarted {
		s.Progress.Attempt = install.AttemptSkipped
		s.noteNoRun()
	}
	return f.release(s, "its ExecCondition= is not met")
}
