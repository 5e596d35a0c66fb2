package sim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"steward/executor"
	"steward/executor/decide"
	"steward/internal/fence"
	"steward/internal/record"
	"steward/internal/sim/history"
	"steward/internal/sim/worktree"
	"steward/manifest"
	"steward/manifest/unitfile"
)

// activity is what systemd is doing with a unit.
type activity int

const (
	inactive activity = iota
	activating
	active
	deactivating
	failed
	// finished is a oneshot that has run.
	finished
	// skipped has a condition that was not met.
	skipped
)

// systemd models one boot of a host: its units, its guard, and the executor that stewardd runs.
// Processes and the guard go on while stewardd is dead. Only the executor's part stops.
type systemd struct {
	w     *world
	host  *host
	units map[string]*unit
	// deadline, timeouts and stopPost are the guard's files.
	deadline fence.Instant
	timeouts fence.Timeouts
	stopPost record.StopPostTimes

	// goal is nil until the running stewardd has given one.
	goal   *executor.Goal
	status executor.Status
	traces map[string]decide.Trace
	queued bool
}

// unit is an installed unit.
type unit struct {
	executor.Copy
	progress
	program  program
	activity activity
	// run is the index of its latest run in the history, and runs counts them.
	run, runs int
	// fate is that of its latest start, and loaded has the files that its process has read.
	fate   fate
	loaded []manifest.Shipped
	// relapses says that the run will crash, as the one before it has.
	relapses bool
	// followsRestart says that steward does not launch it, and that systemd is restarting it with another unit.
	followsRestart bool
}

func (u *unit) alive() bool {
	return u.activity == activating || u.activity == active || u.activity == deactivating
}

// longRunning reports whether steward starts the unit, and it is then meant to stay active.
func (u *unit) longRunning() bool { return u.Content.Start && !u.program.oneshot }

// passesCheck reports whether the unit's process would pass a health check, which may be empty.
func (u *unit) passesCheck(check string) bool {
	return check == "" || check != worktree.FailingCommand && u.fate != isDeaf
}

// serves reports whether the unit is meant to stay active, and is active and well.
func (u *unit) serves() bool {
	return u.activity == active && u.longRunning() && u.fate != crashes && u.passesCheck(u.Content.Health.Check)
}

// servesReliably reports whether the unit serves, and is not just between two crashes.
func (u *unit) servesReliably() bool { return u.serves() && !u.relapses }

func (u *unit) bound() bool {
	return slices.ContainsFunc(u.Extra, func(s unitfile.Setting) bool { return s.Key == "BindsTo" })
}

// token is the fencing token in the unit's environment, or 0.
func (u *unit) token() int64 {
	for _, s := range u.Extra {
		if digits, is := strings.CutPrefix(s.Value, "STEWARD_FENCING_TOKEN="); is {
			token, _ := strconv.ParseInt(digits, 10, 64) // The agent wrote it.
			return token
		}
	}
	return 0
}

func newSystemd(h *host) *systemd {
	return &systemd{w: h.w, host: h, units: map[string]*unit{}, traces: map[string]decide.Trace{}}
}

func (s *systemd) names() []string { return slices.Sorted(maps.Keys(s.units)) }

func (s *systemd) idOf(u *unit) record.CopyID {
	return record.CopyID{Unit: u.Name, Machine: s.host.name}
}

// after runs something later, unless the host has gone off by then.
func (s *systemd) after(d time.Duration, do func()) {
	s.w.after(d, func() {
		if s.host.systemd == s {
			do()
		}
	})
}

// unlessChanged runs something later, if the unit is then still at the same point of the same run.
func (s *systemd) unlessChanged(u *unit, d time.Duration, do func()) {
	runs, activity := u.runs, u.activity
	s.after(d, func() {
		if s.units[u.Name] == u && u.runs == runs && u.activity == activity {
			do()
		}
	})
}

// start carries out a start job, which pulls in the units that the unit requires. While one of those
// is starting or stopping it does nothing, and is to be called again.
func (s *systemd) start(u *unit) {
	if u.Name == fence.Unit {
		s.startGuard()
		return
	}
	if u.Stopped {
		return
	}
	// BindsTo= starts the guard too, which fails unless its deadline is ahead.
	if u.bound() && !s.startGuard() {
		s.fail(u, record.DependencyFailed)
		return
	}
	for _, name := range u.program.requires {
		switch s.pullIn(u, name) {
		case activating:
			return
		case failed:
			u.attempted(record.NotExecuted)
			s.fail(u, record.DependencyFailed)
			return
		}
	}

	u.fate = u.program.fateOn(s.host, u.Shipped)
	switch u.fate {
	case isSkipped:
		s.w.logf(s.host.name, "skips %s/%.4s", u.Name, u.Content.Hash)
		u.attempted(record.NotExecuted)
		if !u.Content.Start && u.execution == record.NotExecuted {
			u.execution = record.Untried // systemd keeps no trace of a trigger's start that it has skipped.
		}
		u.activity = skipped
		s.w.history.Setbacks = append(s.w.history.Setbacks, s.w.elapsed)
		s.wake()
	case cannotStart:
		u.attempted(record.NotExecuted)
		s.begin(u)
	default:
		u.attempted(record.Executed)
		s.begin(u)
	}
}

// pullIn starts a unit that another requires. It says whether that is active, activating or failed as far
// as the other is concerned.
func (s *systemd) pullIn(u *unit, name string) activity {
	required := s.units[name]
	switch {
	case required == nil && unitfile.KindOf(name) == unitfile.Slice:
		return active // systemd makes a slice that has no file.
	case required == nil, required.leaving, required.Stopped:
		return failed
	case required.activity == activating, required.activity == deactivating:
		return activating
	case required.activity == active:
		return active
	}
	switch required.program.fateOn(s.host, required.Shipped) {
	case isSkipped:
		if slices.Contains(u.program.boundTo, name) {
			return failed
		}
		return active
	case cannotStart, failsToStart:
		return failed
	}
	runs := required.runs
	s.start(required)
	if required.runs > runs {
		s.w.history.Runs[required.run].PulledIn = true
	}
	return activating
}

// begin starts a run, and lets it meet its fate.
func (s *systemd) begin(u *unit) {
	s.stopRivals(u)
	u.activity = activating
	u.loaded = u.Shipped
	u.relapses = u.fate == crashesLate && u.crashes > 0
	succeeded := s.beginJob(u)
	u.runs++
	u.run = len(s.w.history.Runs)
	s.w.logf(s.host.name, "starts %s/%.4s", u.Name, u.Content.Hash)
	s.w.history.Runs = append(s.w.history.Runs, history.Run{
		Unit: u.Name, Machine: s.host.name, Hash: u.Content.Hash, From: s.w.elapsed,
		OneCopy: worktree.KindOf(u.Name).OneCopy() && u.program.kind == unitfile.Service, Token: u.token(), Bound: u.bound(),
	})
	s.wake()

	s.unlessChanged(u, pick(s.w, s.w.moment(), s.w.moment(), time.Second), func() {
		switch {
		case u.fate == cannotStart, u.fate == failsToStart, u.fate == crashes && u.program.oneshot:
			s.crash(u)
		case u.program.oneshot:
			s.end(u, history.Exited)
			u.activity = finished
			succeeded()
			u.streak = 0
		default:
			s.activate(u)
		}
	})
}

func (s *systemd) activate(u *unit) {
	u.activity = active
	s.startTimer(u)
	if u.serves() {
		s.w.history.Runs[u.run].Up = s.w.elapsed
	}
	s.wake()
	switch u.fate {
	case crashes:
		s.unlessChanged(u, s.w.between(0, time.Second), func() { s.crash(u) })
	case crashesLate:
		s.unlessChanged(u, lateCrash, func() { s.crash(u) })
	}
	if u.streak > 0 {
		s.unlessChanged(u, settleTime, func() {
			u.streak = 0
			s.wake()
		})
	}
}

// crash ends a run with a failure. Restart= starts it again, until systemd's limit on starts is reached.
func (s *systemd) crash(u *unit) {
	const startLimit, restartDelay = 5, 100 * time.Millisecond
	s.end(u, history.Exited)
	s.fail(u, record.RunFailed)
	s.callHandler(u)
	s.w.history.Setbacks = append(s.w.history.Setbacks, s.w.elapsed)
	if u.longRunning() {
		u.crashes = min(u.crashes+1, record.RepeatedCrashes)
	}
	if u.program.restartsItself && u.streak < startLimit {
		s.unlessChanged(u, restartDelay, func() {
			s.stopDependents(u, history.Dragged)
			s.start(u)
		})
	}
}

// reload has a run read its files again. A run that cannot keeps those that it has, and goes on.
func (s *systemd) reload(u *unit) {
	s.w.logf(s.host.name, "reloads %s/%.4s", u.Name, u.Content.Hash)
	s.w.history.Reloads = append(s.w.history.Reloads, history.Reload{CopyID: s.idOf(u), At: s.w.elapsed})
	shipped, fails := u.Shipped, s.reloadFails(u)
	s.unlessChanged(u, s.w.moment(), func() {
		if !fails {
			u.loaded = shipped
		}
		s.reloaded(u, fails)
	})
}

func (s *systemd) reloadFails(u *unit) bool { return u.program.cannotExecute() || hasTypo(u.Shipped) }

// stopTime draws how long a unit takes to stop. Some take all of their timeout.
func (s *systemd) stopTime(u *unit) time.Duration {
	if u.program.kind == unitfile.Service && s.w.chance(15) {
		return max(u.Content.Fence, 5*time.Second)
	}
	return s.w.moment()
}

// stop ends a unit's run after a time, unless something else ends it sooner. Its dependents stop with it.
func (s *systemd) stop(u *unit, by history.Ending, takes time.Duration) {
	if u.activity != deactivating {
		run := &s.w.history.Runs[u.run]
		run.EndedBy, run.Stopping, run.WasServing = by, s.w.elapsed, u.servesReliably()
		run.Following = s.host.following()
		run.Listed = s.w.lists(s.idOf(u), by)
		u.activity = deactivating
		s.w.logf(s.host.name, "stops %s: %s", u.Name, by)
		if by == history.Restarted || by == history.Readdressed {
			s.passRestartOn(u)
		}
		if by.BySteward() {
			s.stopDependents(u, history.Propagated)
		} else {
			s.stopDependents(u, history.Dragged)
		}
	}
	s.unlessChanged(u, takes, func() { s.end(u, by) })
	s.wake()
}

// passRestartOn marks the active units that a restart reaches, and that nothing else would start again.
func (s *systemd) passRestartOn(of *unit) {
	for _, u := range s.units {
		if u.activity == active && !u.Content.Start && !u.followsRestart && slices.Contains(u.program.stopsWith, of.Name) {
			u.followsRestart = true
			s.passRestartOn(u)
		}
	}
}

// stopDependents stops the units that a stop or a restart of a unit reaches. A socket's service is one.
func (s *systemd) stopDependents(of *unit, by history.Ending) {
	s.stopEach(by, func(u *unit) bool {
		return slices.Contains(u.program.stopsWith, of.Name) || u.Name == of.triggers() && !u.program.oneshot
	})
}

func (s *systemd) stopEach(by history.Ending, chosen func(*unit) bool) {
	for _, name := range s.names() {
		if u := s.units[name]; (u.activity == active || u.activity == activating) && chosen(u) {
			s.stop(u, by, s.stopTime(u))
		}
	}
}

func (s *systemd) end(u *unit, by history.Ending) {
	run := &s.w.history.Runs[u.run]
	if run.EndedBy == "" {
		run.Stopping = s.w.elapsed
	}
	run.EndedBy = cmp.Or(run.EndedBy, by)
	run.To = s.w.elapsed
	run.Ended = true
	u.activity = inactive
	u.refresh = refreshNone
	s.w.logf(s.host.name, "%s has ended: %s", u.Name, run.EndedBy)
	if by == history.Exited {
		s.stopEach(history.Dragged, func(other *unit) bool { return slices.Contains(other.program.boundTo, u.Name) })
	}
	s.wake()
}

// triggers names the service that a timer or a socket starts. It is empty for any other unit.
func (u *unit) triggers() string {
	if u.program.kind != unitfile.Timer && u.program.kind != unitfile.Socket {
		return ""
	}
	return strings.TrimSuffix(u.Name, string(u.program.kind)) + ".service"
}

// fire has an active timer or socket start its service, unless that runs or is barred.
func (s *systemd) fire(trigger *unit) {
	s.stampTimer(trigger)
	if service := s.units[trigger.triggers()]; service != nil && trigger.activity == active && !service.alive() && !service.leaving {
		s.start(service)
	}
}

// halt ends every process at once.
func (s *systemd) halt(by history.Ending) {
	for _, name := range s.names() {
		if u := s.units[name]; u.alive() && name != fence.Unit {
			s.end(u, by)
		}
	}
}
