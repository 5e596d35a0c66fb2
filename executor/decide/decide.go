package decide

import (
	"path/filepath"
	"slices"
	"strings"

	"steward/executor/install"
	"steward/internal/record"
	"steward/manifest/unitfile"
)

// Next says what to do next for a copy, and what state it is in.
//
// If the goal's content is refused, what is installed is still looked after, and the copy is Blocked.
func Next(f Facts) Step {
	if f.Want == nil || f.Want.IsDisplaced() || !f.Want.invalid.IsZero() {
		return f.next()
	}
	refused := f.Want.refused
	if f.changeNotBegun() {
		refused = f.Trouble
		f.Trouble = record.Reason{}
		f.Want = f.Want.asInstalled(f.Record)
	}
	s := f.next()
	switch {
	case refused.IsZero(), s.Phase == KeptStopped:
		return s
	case !refused.IsPreparing():
		return s.because(record.Blocked, refused)
	case s.Phase == NoContent || s.Reason.IsZero():
		s.Reason = refused // It is too early to call the copy blocked.
	}
	return s
}

// changeNotBegun reports whether there was trouble that left the installed version whole.
func (f Facts) changeNotBegun() bool {
	return !f.Trouble.IsZero() && f.Record != nil && f.Intact && f.Record.Progress.Definition == install.DefinitionCurrent
}

// next takes a copy through the phases that concern its files, and leaves the rest to [Facts.supervise].
func (f Facts) next() Step {
	s := Step{State: record.Pending, Retries: f.Retries}
	if f.Record != nil {
		s.Progress = f.observe()
		s.Trace = f.trace(s.Progress)
		s = f.followRequest(f.judgeRun(s))
	}

	w := f.Want
	switch {
	case w == nil:
		s.Phase = Leaving
		return f.withdraw(s.because(record.Stopping, f.Trouble))
	case w.IsDisplaced():
		s.Phase = Displaced
		return f.withdraw(s.because(record.Blocked, w.displaced))
	case !w.invalid.IsZero():
		s.Phase = Obstructed
		return s.because(record.Blocked, w.invalid)
	case w.Content == nil:
		s.Phase = NoContent
		return s.because(record.Pending, record.Reason{Code: record.ContentNotHere})
	case f.Record == nil && !f.Unit.Idle() && !w.Content.TakeOver && !w.Content.IsSlice():
		// A slice with no file is active whenever a unit names it, and is nobody's.
		s.Phase = Obstructed
		return s.because(record.Blocked, record.Reason{Code: record.HostRunsUnit})
	}

	s.Barred = !w.unmatched.IsZero() || w.Stopped
	switch {
	case w.Stopped && f.hasRunToStop():
		return f.stopRun(s)
	case !f.Trouble.IsZero():
		s.Phase = Obstructed
		return s.because(record.Blocked, f.Trouble)
	case f.Record == nil:
		s.Phase = New
		return f.installFirst(s)
	}

	s = f.takeRestartRequest(s)
	if f.callsOffAttempt() && !f.Unit.Idle() {
		// The stop comes first, or a Restart= that is pending would run the finished version as soon as it is loaded.
		s.Phase = Releasing
		s.Progress.Attempt = install.AttemptNone
		return f.release(s, backAtFinished)
	}
	if difference := f.difference(); difference != "" {
		s.Phase = Changed
		return f.applyChange(s).do(Install, difference)
	}
	if f.mayBeFoundByReload(s) {
		s.Retries.daemonReloadTried = true
		s.Progress.Definition = install.DefinitionStale
	}
	switch {
	case s.Progress.Definition == install.DefinitionStale:
		s.Phase = Written
		return s.do(DaemonReload, "")
	case f.Unit.Load != "loaded":
		s.Phase = Unloadable
		return s.because(record.Failed, record.Reason{Code: record.UnitUnloadable, Unit: w.Name, Value: f.Unit.Load})
	}

	s.Retries.daemonReloadTried = false
	if w.Stopped {
		return f.keepStopped(s)
	}
	if f.repeatsSkip() {
		return f.endSkip(s)
	}
	s = f.withoutDoubtedRun(f.supervise(s))
	s.Reason = s.Reason.Or(f.hostDropIns())
	return s
}

// observe returns the record's progress, brought up to date with what systemd says.
func (f Facts) observe() install.Progress {
	p, version := f.Record.Progress, f.Record.Content.Version
	if f.Unit.Invocation != "" && f.Unit.Invocation != p.Invocation && f.isOurs() {
		p.Invocation = f.Unit.Invocation
		p.RunVersion = version
		// A run that is first seen around a change of files may have begun on either side of it.
		if !f.Intact || p.LoadedVersion != version {
			p.RunVersion = ""
			p.Attempt = p.Attempt.Abandon()
		}
	}
	p = f.countRun(p)
	if f.DaemonReloaded {
		p.Definition = install.DefinitionCurrent
	}
	if f.Intact && p.Definition == install.DefinitionCurrent {
		p.LoadedVersion = version
	}
	return p
}

// countRun notes when the latest run began, and counts it if it is a new one.
func (f Facts) countRun(p install.Progress) install.Progress {
	u := f.Unit
	if u.Began == 0 || u.Began == p.RunBegan || u.Invocation != p.Invocation {
		return p
	}
	p.RunBegan = u.Began
	p.Runs++
	if u.RunsEnd() {
		p.Runs = 1
	}
	return p
}

// isOurs reports whether what systemd runs under this name comes from steward's files, past or present.
func (f Facts) isOurs() bool {
	u := f.Unit
	noOtherFile := u.Fragment == "" || u.Load == "masked"
	ourFile := u.Fragment == f.Record.Fragment() || slices.Contains(f.Record.Paths, u.Fragment)
	ourRun := u.Invocation != "" && u.Invocation == f.Record.Progress.Invocation
	return noOtherFile || ourFile || ourRun
}

// installFirst installs a copy that has no record.
func (f Facts) installFirst(s Step) Step {
	s = f.awaitFirstRun(s)
	w, u, p := f.Want, f.Unit, &s.Progress
	p.RestartAsked = w.Restart
	if u.Load == "not-found" && u.Idle() && w.original == "" {
		// systemd reads a unit that it has never found without being told to.
		p.LoadedVersion = w.Content.Version
	} else {
		p.Definition = install.DefinitionStale
	}
	if !u.Idle() && w.Content.TakeOver {
		p.RestoreOriginal = true
		if !w.Content.Triggered {
			p.Duty = install.DutyLaunched
		}
	}
	if w.original != "" {
		return s.do(Install, "it takes over from "+w.original)
	}
	return s.do(Install, "it is new")
}

// mayBeFoundByReload reports whether systemd overlooks files that are in place, and has not been reloaded for that yet.
func (f Facts) mayBeFoundByReload(s Step) bool {
	overlooked := f.Unit.Load == "not-found" || f.Unit.Load == "masked"
	return overlooked && s.Progress.Definition == install.DefinitionCurrent && !s.Retries.daemonReloadTried
}

// withdraw takes a copy off the machine: stop it, remove the files, see systemd let go of them, and forget it.
// A copy that is only displaced keeps the run that it has. A slice that has members stays active without its files.
func (f Facts) withdraw(s Step) Step {
	if f.Record == nil {
		return s
	}
	u, p := f.Unit, &s.Progress
	s.Barred = s.Phase == Leaving && f.isOurs() && !f.Record.Content.IsSlice()
	if f.isFinishing() {
		return f.finish(s)
	}
	p.Attempt = install.AttemptNone
	busy := f.isOurs() && !u.Idle() && len(u.Members) == 0
	if s.Phase == Leaving && s.Retries.leavingSince.IsZero() {
		s.Retries.leavingSince = f.Now
	}
	switch {
	case u.Leftovers.Exist() && f.isOurs():
		return f.endLeftovers(s)
	case busy && (s.Phase == Displaced || u.Job == "stop"):
		return s
	case busy || len(u.Connections) > 0:
		return s.doWhenDue(Stop, "it is no longer assigned to this machine", f.Now)
	case !f.Trouble.IsZero():
		return s
	case f.Record.HasFiles():
		return s.do(Remove, "")
	case u.Failed() && f.isOurs():
		return s.doWhenDue(Reset, "", f.Now)
	case p.Definition == install.DefinitionStale && u.Load != "not-found":
		return s.do(DaemonReload, "")
	case p.RestoreOriginal:
		return s.do(StartOriginal, "")
	}
	return s.do(Forget, "")
}

// finish leaves a job's run to end by itself, and sees to it that systemd begins no other.
func (f Facts) finish(s Step) Step {
	switch {
	case !f.Trouble.IsZero() || !f.isOurs():
		return s
	case f.Record.MayRestart():
		return s.do(ForbidRestart, "")
	case s.Progress.Definition == install.DefinitionStale:
		return s.do(DaemonReload, "")
	}
	return s
}

// hostDropIns notes the drop-ins that apply to the unit and are neither steward's nor the distribution's defaults.
func (f Facts) hostDropIns() record.Reason {
	var paths []string
	for _, path := range f.Unit.DropIns {
		if !slices.Contains(f.Record.Paths, path) && !isDefaultForKind(path, f.Want.Name) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return record.Reason{}
	}
	return record.Reason{Code: record.HostDropIns, Names: paths}
}

// isDefaultForKind reports whether a drop-in is for all units of a kind, as those in service.d are, and comes from
// a package or a generator. People put theirs under /etc.
func isDefaultForKind(dropIn, unit string) bool {
	forAll := "."+filepath.Base(filepath.Dir(dropIn)) == string(unitfile.KindOf(unit))+".d"
	return forAll && !strings.HasPrefix(dropIn, "/etc/")
}
