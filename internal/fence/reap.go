package fence

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"steward/executor/install"
	"steward/executor/systemd"
	"steward/internal/wake"
	"steward/manifest/unitfile"
)

const reapInterval = 100 * time.Millisecond

// Systemd is what reaping needs of systemd. [systemd.Reaper] describes the methods.
type Systemd interface {
	BoundBy(ctx context.Context, anchor string) ([]string, error)
	List(ctx context.Context, names []string) ([]systemd.Unit, error)
	Runs(ctx context.Context, names []string) ([]string, error)
	Kill(ctx context.Context, names []string, target systemd.Target) error
	StartAgain(ctx context.Context, anchor string) (queued bool, err error)
	Close()
}

// reaper is one reaping. Only enforce and what it calls may run beside the rest.
type reaper struct {
	files   Files
	manager Systemd
	log     *slog.Logger
	root    cgroup
	// first is the schedule as it was at the start.
	first schedule
	// bound is nil until systemd has said which units are bound to the guard.
	bound atomic.Pointer[map[string]bool]
	// logged has the kills that are in the log already.
	logged sync.Map
}

// Reap runs after the guard has ended, until every bound unit is dead or a new guard is about to start.
// A stop job can queue behind others or run several commands, so it kills what outlives its timeout.
func (f Files) Reap(ctx context.Context, manager Systemd, log *slog.Logger) error {
	defer manager.Close()
	timeouts, err := f.Timeouts()
	if err != nil {
		log.Error("killing the fenced units at once", "reason", err)
	}
	r := &reaper{files: f, manager: manager, log: log, root: rootCgroup(), first: newSchedule(f.deadline(), Now(), timeouts, nil)}

	var enforcing sync.WaitGroup
	defer enforcing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	enforcing.Go(func() { r.enforce(ctx) })
	for {
		done, err := r.pass(ctx)
		if done {
			return nil
		}
		if !wake.Pause(ctx, reapInterval) {
			return errors.Join(ctx.Err(), err)
		}
	}
}

// schedule has the present times for ExecStopPost=, since the leader stops counting one that is lowered.
func (r *reaper) schedule() schedule {
	s := r.first
	s.stopPost = r.files.StopPost()
	return s
}

// isBound goes by steward's files until systemd has answered.
func (r *reaper) isBound(unit string) bool {
	if bound := r.bound.Load(); bound != nil {
		return (*bound)[unit]
	}
	return install.HasGenerated(unit, bindsToGuard)
}

// enforce kills each unit at the last moment that the leader allows. It asks nothing of systemd, which can
// take many seconds to answer while it stops thousands of units or waits for journald.
func (r *reaper) enforce(ctx context.Context) {
	for {
		s, now := r.schedule(), Now()
		for unit, group := range r.root.units(map[string]cgroup{}) {
			if s.due(unit, now) == killAll && r.isBound(unit) {
				r.kill(unit, group.processes(), s.allowed(unit, killAll))
			}
		}
		if !wake.Pause(ctx, reapInterval) {
			return
		}
	}
}

// kill is repeated on every pass, which reaches new processes, and is logged once.
func (r *reaper) kill(unit string, pids []int, after time.Duration) {
	if !kill(pids) {
		return
	}
	reason := "fenced, and not stopped after " + after.String()
	if _, again := r.logged.LoadOrStore(unit+reason, true); !again {
		r.log.Warn("killed", "unit", unit, "reason", reason)
	}
}

// stopping is a bound unit that is not down, or that has a process left.
type stopping struct {
	name string
	systemd.Unit
	due due
	// pids were listed before the state was read, and only if something is due. So if the state is not that
	// of ExecStopPost=, none of them is that command's.
	pids []int
}

// mustDie reports whether the listed processes are to be killed.
func (u stopping) mustDie() bool {
	return u.due == killAll || u.due == killRun && u.Sub != "stop-post"
}

// survey returns those of some units that are still stopping.
func (r *reaper) survey(ctx context.Context, names []string, s schedule) ([]stopping, error) {
	groups, now := r.root.units(map[string]cgroup{}), Now()
	units := make([]stopping, len(names))
	for i, name := range names {
		units[i] = stopping{name: name, due: s.due(name, now)}
		if units[i].due != killNothing {
			units[i].pids = groups[name].processes()
		}
	}
	states, err := r.manager.List(ctx, names)
	if err != nil {
		return nil, err
	}
	for i, state := range states {
		units[i].Unit = state
	}
	groups = r.root.units(map[string]cgroup{})
	return slices.DeleteFunc(units, func(u stopping) bool { return u.Down() && len(groups[u.name].processes()) == 0 }), nil
}

// pass does what needs systemd's answers, and reports whether the reaper may end.
func (r *reaper) pass(ctx context.Context) (done bool, err error) {
	names, err := r.manager.BoundBy(ctx, Unit)
	if err != nil {
		return false, err
	}
	r.setBound(names)
	s := r.schedule()
	units, err := r.survey(ctx, names, s)
	if err != nil || len(units) == 0 {
		return err == nil, err
	}
	// A unit that is up with an empty cgroup may have its processes elsewhere, as with PAMName=.
	strays := map[systemd.Target][]string{}
	for _, u := range units {
		switch {
		case !u.mustDie():
		case len(u.pids) > 0:
			r.kill(u.name, u.pids, s.allowed(u.name, u.due))
		case u.due == killRun:
			strays[systemd.MainProcess] = append(strays[systemd.MainProcess], u.name)
		case unitfile.KindOf(u.name) != unitfile.Slice:
			strays[systemd.AllProcesses] = append(strays[systemd.AllProcesses], u.name)
		}
	}
	for target, names := range strays {
		if err := r.manager.Kill(ctx, names, target); err != nil {
			return false, err
		}
	}
	if r.files.Remaining() == 0 {
		return false, nil
	}
	return r.makeWay(ctx, units)
}

func (r *reaper) setBound(names []string) {
	bound := make(map[string]bool, len(names))
	for _, name := range names {
		bound[name] = true
	}
	r.bound.Store(&bound)
}
