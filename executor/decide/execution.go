package decide

import (
	"time"

	"steward/executor/install"
	"steward/internal/record"
	"steward/manifest"
)

// benefitOfDoubt is how long a run must stay up to count as executed, although a fault should have ended it.
// systemd shows most services as active from before it has tried to execute their program.
const benefitOfDoubt = 5 * time.Second

// NeedsDiagnosis reports whether the decision on an installed copy depends on [Facts.Diagnosis].
func (f Facts) NeedsDiagnosis() bool {
	p, u := f.Record.Progress, f.Unit
	mayHaveRunUnseen := u.Idle() && p.Attempt == install.AttemptStarted
	return u.MayHaveFailedToExecute() || p.Execution != record.Executed && (f.hasUnjudgedRun(p) || mayHaveRunUnseen)
}

func (f Facts) hasUnjudgedRun(p install.Progress) bool {
	run := f.Unit.LatestRun()
	return run != "" && run != p.JudgedRun
}

// judgeRun works out whether the latest run has executed one of the installed content's commands. It takes that
// to be so unless the host shows that none can be executed, and the way in which the run ends agrees.
func (f Facts) judgeRun(s Step) Step {
	u, d, p := f.Unit, f.Diagnosis, &s.Progress
	if p.Execution == record.Executed || !f.hasUnjudgedRun(*p) {
		return s
	}
	version := f.Record.Content.Version
	mayBeOlder := !f.Intact || f.Record.Progress.LoadedVersion != version || u.Invocation != "" && p.RunVersion != version
	switch {
	case !f.isOurs():
		p.JudgedRun = u.LatestRun()
	case !d.Total && !d.NoCommands:
		p.Execution = record.Executed
	case mayBeOlder:
		p.JudgedRun = u.LatestRun()
	case u.HasFailedRun() && (d.NoCommands || u.MayHaveFailedToExecute()):
		p.Execution = record.NotExecuted
		p.JudgedRun = u.LatestRun()
	case u.HasFailedRun(), u.Invocation == "", d.NoCommands && u.Up():
		p.Execution = record.Executed
	case u.Up():
		return f.doubtRun(s)
	}
	return s
}

// doubtRun waits for the end of a run that is up although it should not be.
func (f Facts) doubtRun(s Step) Step {
	if s.Retries.doubtedRun != f.Unit.Invocation {
		s.Retries.doubtedRun = f.Unit.Invocation
		s.Retries.doubtedUntil = f.Now.Add(benefitOfDoubt)
	}
	if f.Now.Before(s.Retries.doubtedUntil) {
		s.WakeAt = s.Retries.doubtedUntil
	} else {
		s.Progress.Execution = record.Executed
	}
	return s
}

// withoutDoubtedRun keeps a run that is about to fail from passing for one that serves.
func (f Facts) withoutDoubtedRun(s Step) Step {
	isDoubted := s.Progress.Execution != record.Executed && f.hasUnjudgedRun(s.Progress) && f.Diagnosis.Total
	if isDoubted && s.State == record.Running {
		return s.is(record.Pending)
	}
	return s
}

// noteNoRun records a start that has ended without a run.
func (s *Step) noteNoRun() {
	if s.Progress.Execution == record.Untried {
		s.Progress.Execution = record.NotExecuted
	}
}

// forgetFailedStarts gives content whose starts have all come to nothing another try.
func (s *Step) forgetFailedStarts() {
	if s.Progress.Execution == record.NotExecuted {
		s.Progress.Execution = record.Untried
	}
}

// awaitFirstRun begins the evidence on the wanted content, for which no run so far says anything.
func (f Facts) awaitFirstRun(s Step) Step {
	s.Progress.Execution = record.Untried
	s.Progress.JudgedRun = f.Unit.LatestRun()
	if f.Want.Past != NoPast || f.Want.Content.IsSlice() {
		s.Progress.Execution = record.Executed
	}
	return s
}

// needsNewRun reports whether only a new run can try a change of content that has some effect.
func (f Facts) needsNewRun(effect manifest.Effect) bool {
	old, next := f.Record.Content, f.Want.Content
	sameFiles := install.SameFiles(f.Record.Shipped, f.Want.Shipped)
	switch {
	case old.Version == next.Version && sameFiles:
		return false
	case !f.Unit.Up() || effect == manifest.EffectRestart || !manifest.StartsAlike(old, next):
		return true
	}
	return !sameFiles && effect != manifest.EffectReload
}

// runFailed is the reason for a run that has ended with a result, with what could not be executed if that is known.
func (f Facts) runFailed(result string) record.Reason {
	reason := record.Reason{Code: record.RunFailed, Value: result}
	if f.Diagnosis.Total && result == "exit-code" && !f.Unit.HasFailedRun() {
		return reason.Because(f.Diagnosis.Fault) // Restart= has begun the next run already.
	}
	if f.Unit.MayHaveFailedToExecute() && (f.Diagnosis.Total || f.Unit.MainExit.IsSystemds()) {
		return reason.Because(f.Diagnosis.Fault)
	}
	return reason
}

// countCrash counts a run that has ended by itself, unless it was meant to.
func (f Facts) countCrash(s Step) Step {
	if f.Want.Content.Start && !f.Unit.RunsOnce {
		s.Progress.Crashes = min(s.Progress.Crashes+1, record.RepeatedCrashes)
	}
	return s
}
