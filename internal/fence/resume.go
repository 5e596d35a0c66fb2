package fence

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"steward/internal/wake"
)

// unfinished is what a reaper leaves to the next guard.
//
// Nothing that the leader counts on depends on it. The machine has its lease again and still holds these units, and
// if the new guard ends, its own reaper takes on whatever is bound. It only ends a stop that would otherwise hang.
type unfinished struct {
	Ended Instant `json:"ended"`
	Began Instant `json:"began"`
	// Runs has systemd's ID for the run of each unit that was still stopping.
	Runs map[string]string `json:"runs"`
}

func (f Files) unfinishedPath() string { return filepath.Join(string(f), "unfinished.json") }

// makeWay has systemd start the guard as soon as the reaper has ended, and reports whether it will. Since the start
// is queued first, and a guard that cannot start is followed by a reaper too, the units are never left without either.
func (r *reaper) makeWay(ctx context.Context, units []stopping) (bool, error) {
	var names []string
	groups := r.root.units(map[string]cgroup{})
	for _, u := range units {
		if u.Down() {
			// The next run is about to start, and must not meet what this one has left behind.
			r.killLeftovers(u.name, groups[u.name].processes())
		} else {
			names = append(names, u.name)
		}
	}
	if len(names) == 0 {
		return false, nil
	}
	runs, err := r.manager.Runs(ctx, names)
	if err != nil {
		return false, err
	}
	left := unfinished{Ended: r.first.ended, Began: r.first.began, Runs: map[string]string{}}
	for i, name := range names {
		left.Runs[name] = runs[i]
	}
	data, _ := json.Marshal(left) // Numbers and strings always encode.
	if err := r.files.write(r.files.unfinishedPath(), data); err != nil {
		return false, err
	}
	queued, err := r.manager.StartAgain(ctx, Unit)
	if queued {
		r.log.Info("the fenced units that have stopped may start again", "reason", "this machine holds its lease", "stopping", len(names))
	}
	return queued, err
}

func (r *reaper) killLeftovers(unit string, pids []int) {
	if kill(pids) {
		r.log.Warn("killed", "unit", unit, "reason", "fenced, and its stop has left processes behind")
	}
}

// finishReaping kills the runs that the last reaper has left, when that reaper would have. It spares any later run.
func (f Files) finishReaping(ctx context.Context, manager Systemd, log *slog.Logger) {
	defer manager.Close()
	data, _ := os.ReadFile(f.unfinishedPath())
	var left unfinished
	if json.Unmarshal(data, &left) != nil {
		return
	}
	_ = os.Remove(f.unfinishedPath()) // If it stays, the next guard finds that its runs are over.
	timeouts, err := f.Timeouts()
	if err != nil {
		return
	}
	r := &reaper{files: f, manager: manager, log: log, root: rootCgroup(), first: schedule{ended: left.Ended, began: left.Began, timeouts: timeouts}}
	known := map[string][]int{}
	for {
		if r.finishPass(ctx, left.Runs, known) == nil && len(left.Runs) == 0 {
			return
		}
		if !wake.Pause(ctx, reapInterval) {
			return
		}
	}
}

// finishPass deletes the runs that are over. It keeps in known the processes that each of the others was last seen with.
func (r *reaper) finishPass(ctx context.Context, runs map[string]string, known map[string][]int) error {
	names := slices.Sorted(maps.Keys(runs))
	s, now, groups := r.schedule(), Now(), r.root.units(map[string]cgroup{})
	// The order matters: processes that were listed before a run was seen to be the latest are that run's.
	units := make([]stopping, len(names))
	for i, name := range names {
		units[i] = stopping{name: name, due: s.due(name, now), pids: groups[name].processes()}
	}
	states, err := r.manager.List(ctx, names)
	if err != nil {
		return err
	}
	latest, err := r.manager.Runs(ctx, names)
	if err != nil {
		return err
	}
	for i, u := range units {
		u.Unit = states[i]
		switch {
		case latest[i] != runs[u.name]:
			r.killLeftovers(u.name, slices.DeleteFunc(u.pids, func(pid int) bool { return !slices.Contains(known[u.name], pid) }))
			delete(runs, u.name)
		case u.Down():
			r.killLeftovers(u.name, u.pids)
			delete(runs, u.name)
		case u.mustDie():
			r.kill(u.name, u.pids, s.allowed(u.name, u.due))
		default:
			known[u.name] = u.pids
		}
	}
	return nil
}
