package executor

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"steward/internal/install"
)

// facts are all that bears on one copy.
type facts struct {
	want     *want           // nil if the goal has dropped it
	record   *install.Record // nil if steward has installed nothing
	intact   bool            // its files are what the record says
	reloaded bool            // systemd has reloaded since they were written, and unit was read after that
	unit     unit
	awaited  string // a neighbour that its start waits for
	trouble  string // why its files could not be written, removed or reloaded just now
	retries  retries
	now      time.Time
}

// action is the next thing to do for a copy.
type action string

const (
	doNothing action = ""
	doInstall action = "install"
	doRemove  action = "remove"
	doReload  action = "reload"
	doStart   action = "start"
	doRestart action = "restart"
	doRefresh action = "refresh" // reload the unit itself, or restart it if it cannot
	doStop    action = "stop"
	doReset   action = "reset" // clear systemd's failed state
	doForget  action = "forget"
)

// step is the decision on one copy.
type step struct {
	action action
	why    string // for the log
	barred bool   // whether systemd is to refuse every start

	state      State
	reason     string
	unloadable bool

	progress install.Progress
	retries  retries
	wakeAt   time.Time // when the decision changes with no event
}

func (s step) do(a action, why string) step {
	s.action, s.why = a, why
	return s
}

func (s step) is(state State, reason string) step {
	s.state, s.reason = state, reason
	return s
}

// fail counts a failure of what is installed, and puts off the next attempt.
func (s *step) fail(reason string, now time.Time) {
	s.progress.Failures++
	s.retries.fail(reason, now)
}

// decide says what to do next for a copy, and what state it is in. It is pure.
func decide(f facts) step {
	w := f.want
	if w == nil || w.displaced != "" || w.invalid != "" {
		return f.pursue()
	}
	refused := w.refused
	if f.trouble != "" && f.record != nil && f.intact && !f.record.Reload {
		// A change could not even be begun, so what is installed is looked after meanwhile.
		old := *w
		old.keepInstalled(f.record)
		old.generated = f.record.Generated
		refused, f.want, f.trouble = f.trouble, &old, ""
	}
	s := f.pursue()
	if refused != "" {
		return s.is(Blocked, refused)
	}
	return s
}

// pursue takes the next step towards what is wanted.
func (f facts) pursue() step {
	s := step{state: Pending, retries: f.retries}
	if f.record != nil {
		s.progress = f.track()
	}
	w := f.want
	switch {
	case w == nil:
		return f.withdraw(s.is(Stopping, f.trouble))
	case w.displaced != "" && f.record != nil:
		return f.withdraw(s.is(Blocked, w.displaced))
	case w.displaced != "" || w.invalid != "":
		return s.is(Blocked, cmp.Or(w.displaced, w.invalid))
	case w.Content == nil:
		return s.is(Pending, "its content is not on this machine yet")
	case f.record == nil && !f.unit.idle() && !w.Content.TakeOver:
		return s.is(Blocked, "the host is running a unit of this name: rename the unit, or set TakeOver=yes")
	}

	s.barred = w.unmatched != ""
	switch {
	case f.trouble != "":
		return s.is(Blocked, f.trouble)
	case f.record == nil:
		return f.installFirst(s)
	}
	switch s = f.update(f.takeRestart(s)); {
	case s.action == doInstall:
		return s
	case s.progress.Reload:
		return s.do(doReload, "")
	case f.unit.load != "loaded":
		return f.unloadable(s)
	}
	s.retries.reloaded = false
	if s = f.supervise(s); s.reason == "" {
		s.reason = f.foreignDropIns()
	}
	return s
}

// track brings the record's progress up to date with what systemd says.
func (f facts) track() install.Progress {
	p, u, version := f.record.Progress, f.unit, f.record.Content.Version
	if u.invocation != "" && u.invocation != p.Invocation && f.ours() {
		p.Invocation, p.Ran = u.invocation, version
		// A run that is first seen around a change of files may have begun on either side of it.
		if !f.intact || p.Loaded != version {
			p.Ran, p.Tried = "", false
		}
	}
	if f.reloaded {
		p.Reload = false
	}
	if f.intact && !p.Reload {
		p.Loaded = version
	}
	return p
}

// ours reports whether what systemd runs under this name comes from steward's files, past or present.
func (f facts) ours() bool {
	u := f.unit
	return u.fragment == "" || u.load == "masked" || u.fragment == f.record.Fragment() ||
		slices.Contains(f.record.Paths, u.fragment) ||
		u.invocation != "" && u.invocation == f.record.Invocation
}

func (f facts) installFirst(s step) step {
	s.progress.Restart = f.want.Restart
	// systemd reads a unit that it has never found without being told to.
	s.progress.Reload = f.unit.load != "not-found" || !f.unit.idle() || f.want.original != ""
	if !s.progress.Reload {
		s.progress.Loaded = f.want.Content.Version
	}
	if !f.unit.idle() {
		s.progress.Restore, s.progress.Launched = true, !f.want.Content.Triggered
	}
	if f.want.original != "" {
		return s.do(doInstall, "it takes over from "+f.want.original)
	}
	return s.do(doInstall, "it is new")
}

// unloadable deals with a unit that systemd has not loaded although its files are in place.
func (f facts) unloadable(s step) step {
	if (f.unit.load == "not-found" || f.unit.load == "masked") && !s.retries.reloaded {
		s.retries.reloaded, s.progress.Reload = true, true
		return s.do(doReload, "")
	}
	s.unloadable = true
	return s.is(Failed, "systemd cannot load it ("+f.unit.load+"): see journalctl -u "+f.want.Name)
}

// withdraw takes a copy off the machine: stop, remove the files, see systemd let go of them, forget.
// A copy that is only displaced keeps the run that it has.
func (f facts) withdraw(s step) step {
	u, p := f.unit, &s.progress
	p.Tried, p.Finished, p.Skipped = false, false, false
	s.barred = f.want == nil && f.ours()
	busy := f.ours() && !u.idle()
	switch {
	case busy && (f.want != nil || u.job == "stop"):
		return s
	case busy || len(u.connections) > 0:
		return f.whenDue(s, doStop, "it is no longer assigned to this machine")
	case f.trouble != "":
		return s
	case len(f.record.Paths) > 0:
		return s.do(doRemove, "")
	case u.active == "failed" && f.ours():
		return f.whenDue(s, doReset, "")
	case p.Reload && u.load != "not-found":
		return s.do(doReload, "")
	}
	return s.do(doForget, "")
}

// whenDue asks for a job, unless an earlier attempt is still being waited out.
func (f facts) whenDue(s step, a action, why string) step {
	if f.now.Before(s.retries.next) {
		s.wakeAt, s.reason = s.retries.next, cmp.Or(s.reason, s.retries.reason)
		return s
	}
	return s.do(a, why)
}

func (f facts) foreignDropIns() string {
	var foreign []string
	for _, path := range f.unit.dropIns {
		if !slices.Contains(f.record.Paths, path) {
			foreign = append(foreign, path)
		}
	}
	if len(foreign) == 0 {
		return ""
	}
	return "the host's own drop-ins apply: " + strings.Join(foreign, ", ")
}
