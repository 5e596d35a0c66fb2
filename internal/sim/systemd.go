package sim

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"steward/executor"
	"steward/internal/fence"
	"steward/internal/record"
	"steward/internal/sim/history"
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
)

// systemd models one boot of a host: its units, its guard, and the executor that stewardd runs.
// Processes and the guard go on while stewardd is dead. Only the executor's part stops.
type systemd struct {
	w     *world
	host  *host
	units map[string]*unit
	// deadline and timeouts are the guard's files.
	deadline fence.Instant
	timeouts fence.Timeouts

	// goal is nil until the running stewardd has given one.
	goal   *executor.Goal
	status executor.Status
	queued bool
}

// unit is an installed unit.
type unit struct {
	executor.Copy
	installed time.Duration
	activity  activity
	// run is the index of its latest run in the history, and runs counts them.
	run, runs int
	// inForce and restarted are what the executor reports as Hash and Restart.
	inForce   string
	restarted int64
	outdated  bool
	failures  int
	retryAt   time.Duration
	reloading int
}

func (u *unit) alive() bool {
	return u.activity == activating || u.activity == active || u.activity == deactivating
}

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

func newSystemd(h *host) *systemd { return &systemd{w: h.w, host: h, units: map[string]*unit{}} }

func (s *systemd) names() []string { return slices.Sorted(maps.Keys(s.units)) }

// after runs something later, unless the host has gone off by then.
func (s *systemd) after(d time.Duration, do func()) {
	s.w.after(d, func() {
		if s.host.systemd == s {
			do()
		}
	})
}

func (s *systemd) setGoal(goal executor.Goal) {
	s.goal = &goal
	s.wake()
}

func (s *systemd) disconnect() {
	s.goal = nil
	s.status = executor.Status{}
	s.queued = false
}

// wake has the executor make a pass soon.
func (s *systemd) wake() {
	if d := s.host.daemon; d != nil && s.goal != nil && !s.queued {
		s.queued = true
		d.after(s.w.moment(), s.reconcile)
	}
}

func (s *systemd) reconcile() {
	s.queued = false
	wanted := map[string]executor.Copy{}
	for _, c := range s.goal.Copies {
		wanted[c.Name] = c
		s.install(c)
	}
	next := executor.Status{Serial: s.goal.Serial}
	for _, name := range s.names() {
		u := s.units[name]
		if c, is := wanted[name]; is {
			s.supervise(u, c.HoldFor)
			next.Copies = append(next.Copies, u.status(c.HoldFor))
		} else if !s.remove(u) {
			next.Copies = append(next.Copies, executor.CopyStatus{Name: name, Hash: u.inForce, State: record.Stopping, Load: "loaded", Active: "deactivating"})
		}
	}
	for _, c := range s.goal.Copies {
		if s.units[c.Name] == nil {
			next.Copies = append(next.Copies, s.uninstalled(c))
		}
	}
	slices.SortFunc(next.Copies, func(a, b executor.CopyStatus) int { return strings.Compare(a.Name, b.Name) })
	if !reflect.DeepEqual(next, s.status) {
		s.status = next
		s.host.daemon.wake()
	}
}

func (s *systemd) uninstalled(c executor.Copy) executor.CopyStatus {
	status := executor.CopyStatus{Name: c.Name, State: record.Pending, Load: "not-found", Active: "inactive"}
	if slices.Contains(s.host.foreign, c.Name) {
		status.State, status.Cause = record.Blocked, record.Reason{Code: record.Sentence, Detail: "the host has a unit of this name"}
	}
	return status
}

// install writes a copy's files, and notes what its run then owes.
func (s *systemd) install(c executor.Copy) {
	if c.Content == nil || slices.Contains(s.host.foreign, c.Name) {
		return
	}
	u := s.units[c.Name]
	if u == nil {
		s.units[c.Name] = &unit{Copy: c, installed: s.w.elapsed, inForce: c.Content.Hash, restarted: c.Restart}
		return
	}
	old := u.Copy
	u.Copy = c
	if c.Content.Hash != old.Content.Hash || c.Restart > old.Restart {
		u.failures, u.retryAt = 0, 0
	}
	switch {
	case manifest.DiffRun(*old.Content, *c.Content) == manifest.EffectRestart, c.Restart > old.Restart:
		u.outdated = true
	case u.activity == active && !reflect.DeepEqual(old.Shipped, c.Shipped):
		u.reloading++
		s.after(s.w.moment(), func() {
			u.reloading--
			s.wake()
		})
	}
	if !u.outdated {
		u.inForce = c.Content.Hash
	}
	if u.alive() && u.bound() && !s.guardRuns() {
		s.stop(u, history.Fenced, s.w.moment()) // systemd stops what is bound to a unit that does not run.
	}
}

// supervise starts or restarts a unit of the goal, if that is due.
func (s *systemd) supervise(u *unit, hold record.Reason) {
	switch {
	case !hold.IsZero(), u.activity == deactivating:
	case u.alive() && u.outdated:
		s.stop(u, history.Restarted, s.stopTime(u))
	case u.alive(), u.activity == finished && !u.outdated:
	case s.w.elapsed >= u.retryAt:
		s.start(u)
	}
}

// remove takes a unit off the host, and reports whether it is gone.
func (s *systemd) remove(u *unit) bool {
	switch {
	case !u.alive():
		delete(s.units, u.Name)
		return true
	case u.Name == fence.Unit:
		s.endGuard(history.ShutDown)
		s.wake()
	case u.activity != deactivating && s.host.daemon.shuttingDown:
		s.stop(u, history.ShutDown, s.stopTime(u))
	case u.activity != deactivating:
		s.stop(u, history.Withdrawn, s.stopTime(u))
	}
	return false
}

func (u *unit) status(hold record.Reason) executor.CopyStatus {
	status := executor.CopyStatus{
		Name: u.Name, Hash: u.inForce, Restart: u.restarted, State: record.Pending, Load: "loaded", Active: "inactive",
		Run: fmt.Sprint(u.runs), Failures: u.failures, Reloading: u.reloading > 0,
	}
	if u.activity == active {
		status.Active = "active"
	}
	switch {
	case u.activity == active && !u.outdated:
		status.State = record.Running
	case u.activity == finished && !u.outdated:
		status.State = record.Done
	case !hold.IsZero():
		status.State, status.Cause = record.Blocked, hold
	case u.activity == failed:
		status.State, status.Cause = record.Failed, record.Reason{Code: record.KeepsFailing}
	}
	return status
}

func (s *systemd) start(u *unit) {
	if u.Name == fence.Unit {
		s.startGuard()
		return
	}
	// BindsTo= starts the guard too, which fails unless its deadline is ahead.
	if u.bound() && !s.startGuard() {
		s.fail(u)
		return
	}
	u.activity = activating
	u.outdated = false
	u.inForce, u.restarted = u.Content.Hash, u.Restart
	u.runs++
	u.run = len(s.w.history.Runs)
	does := behaviourOf(u.Content)
	s.w.logf(s.host.name, "starts %s/%.4s", u.Name, u.Content.Hash)
	s.w.history.Runs = append(s.w.history.Runs, history.Run{
		Unit: u.Name, Machine: s.host.name, Hash: u.Content.Hash, OneCopy: isOneCopy(u.Name), Token: u.token(), Faulty: does != works, From: s.w.elapsed,
	})

	run := u.run
	next := func(d time.Duration, from activity, do func()) {
		s.after(d, func() {
			if u.run == run && u.activity == from {
				do()
			}
		})
	}
	next(pick(s.w, s.w.moment(), s.w.moment(), time.Second), activating, func() {
		if isJob(u.Content) && does != crashes {
			s.end(u, history.Exited)
			u.activity = finished
			return
		}
		u.activity = active
		s.wake()
		if does == crashes {
			next(s.w.between(0, time.Second), active, func() { s.crash(u) })
		}
	})
}

func (s *systemd) crash(u *unit) {
	s.end(u, history.Exited)
	s.fail(u)
}

func (s *systemd) fail(u *unit) {
	backoff := min(time.Minute, time.Second/2<<min(u.failures, 7))
	u.activity = failed
	u.failures++
	u.retryAt = s.w.elapsed + backoff
	s.after(backoff, s.wake)
	s.wake()
}

// stopTime draws how long a unit takes to stop. Some take all of their timeout.
func (s *systemd) stopTime(u *unit) time.Duration {
	if s.w.chance(15) {
		return max(u.Content.Fence, 5*time.Second)
	}
	return s.w.moment()
}

// stop ends a unit's run after a time, unless something else ends it sooner.
func (s *systemd) stop(u *unit, by history.Ending, takes time.Duration) {
	run := u.run
	if u.activity != deactivating {
		u.activity = deactivating
		s.w.history.Runs[run].EndedBy = by
		s.w.history.Runs[run].Following = s.host.following()
		s.w.history.Runs[run].Listed = s.w.lists(u.Name, s.host)
	}
	s.after(takes, func() {
		if u.run == run && u.alive() {
			s.end(u, by)
		}
	})
	s.wake()
}

// lists reports whether some running balancer has a copy's address in its file.
func (w *world) lists(name string, on *host) bool {
	listed := false
	w.eachUnit(func(_ *host, u *unit) {
		has := len(u.Shipped) > 0 && bytes.Contains(u.Shipped[0].Data, []byte("<"+name+" on "+on.name+">"))
		stays := w.git.tip().Valid().Unit(u.Name) != nil && u.activity == active
		listed = listed || has && stays
	})
	return listed
}

func (s *systemd) end(u *unit, by history.Ending) {
	run := &s.w.history.Runs[u.run]
	run.EndedBy = cmp.Or(run.EndedBy, by)
	run.To = s.w.elapsed
	run.Ended = true
	u.activity = inactive
	s.w.logf(s.host.name, "%s has ended: %s", u.Name, run.EndedBy)
	s.wake()
}

// halt ends every process at once.
func (s *systemd) halt(by history.Ending) {
	for _, name := range s.names() {
		if u := s.units[name]; u.alive() && name != fence.Unit {
			s.end(u, by)
		}
	}
}
