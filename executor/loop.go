package executor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"steward/internal/install"
)

// sweepInterval is how often everything is looked at, in case an event was missed.
const sweepInterval = time.Minute

// loop is the state of the one goroutine that acts.
type loop struct {
	*Executor
	records *install.Store
	systemd *systemd
	watcher *fsnotify.Watcher // nil if the host has none to spare

	taken    *Goal // nil before the first
	host     install.HostUnits
	resolved bool // the entries' wants fit the goal, the host and the set of installed units
	entries  map[string]*entry
	sorted   []*entry
	unsaved  bool      // progress could not be saved
	tidied   bool      // nothing has changed since shipped files and secrets were last cleared up
	untidy   string    // why that last failed
	retryAt  time.Time // when to resolve again, after a refusal or such a failure
}

// entry is a copy that is wanted, installed or both.
type entry struct {
	name   string
	want   *want
	unit   unit
	intact bool
	step   step

	unitStale, filesStale bool
	reloaded              bool
	trouble               string
	troubleUntil          time.Time
}

func newLoop(e *Executor, store *install.Store) *loop {
	return &loop{Executor: e, records: store, entries: map[string]*entry{}}
}

func (l *loop) record(e *entry) *install.Record { return l.records.Records()[e.name] }

// run makes passes until done is closed or the connection is lost.
func (l *loop) run(ctx context.Context, done <-chan struct{}) error {
	l.events.reconnected()
	sweep := time.NewTicker(sweepInterval)
	defer sweep.Stop()
	for {
		if err := l.pass(ctx); err != nil {
			return err
		}
		select {
		case <-done:
			return nil
		case <-l.systemd.raw.Context().Done():
			return errors.New("the connection closed")
		case <-l.events.wake:
		case <-l.nextDue():
		case <-sweep.C:
			l.resolved = false
			for _, e := range l.sorted {
				e.unitStale, e.filesStale = true, true
			}
		}
	}
}

// nextDue fires when time alone changes a decision.
func (l *loop) nextDue() <-chan time.Time {
	var due []time.Time
	if !l.retryAt.IsZero() {
		due = append(due, l.retryAt)
	}
	for _, e := range l.sorted {
		if !e.step.wakeAt.IsZero() {
			due = append(due, e.step.wakeAt)
		}
		if e.trouble != "" {
			due = append(due, e.troubleUntil)
		}
	}
	if len(due) == 0 {
		return nil
	}
	return time.After(time.Until(slices.MinFunc(due, time.Time.Compare)))
}

// pass writes and removes files, reloads at most once, and only then queues jobs.
func (l *loop) pass(ctx context.Context) error {
	defer l.save()
	l.catchUp()
	for reloaded := false; ; {
		if err := l.look(ctx); err != nil {
			return err
		}
		l.decideAll()
		if l.taken == nil {
			l.report()
			return nil
		}
		if l.changeFiles() {
			continue
		}
		if owing := l.toDo(doReload); len(owing) > 0 && !reloaded {
			reloaded = true
			if err := l.reload(ctx, owing); err != nil {
				return err
			}
			continue
		} else if len(owing) > 0 {
			l.events.wake.Notify()
		}
		l.tidy()
		l.save()
		l.report()
		return l.queueJobs(ctx)
	}
}

// catchUp takes in the latest goal and events.
func (l *loop) catchUp() {
	goal, host, news := l.goal.Load(), l.records.Scan(), l.events.take()
	if goal != l.taken || !maps.Equal(host, l.host) {
		l.taken, l.host, l.resolved = goal, host, false
	}
	now := time.Now()
	if !l.retryAt.IsZero() && !now.Before(l.retryAt) {
		l.retryAt, l.resolved = time.Time{}, false
	}
	for _, e := range l.sorted {
		e.filesStale = e.filesStale || news.allFiles || news.files[e.name]
		e.unitStale = e.unitStale || news.units[e.name]
		if news.reloaded {
			e.redefine()
		}
		if !now.Before(e.troubleUntil) {
			e.trouble = ""
		}
	}
}

// redefine has everything about the unit read anew.
func (e *entry) redefine() { e.unitStale, e.unit.known = true, false }

func (l *loop) decideAll() {
	now := time.Now()
	for _, e := range l.sorted {
		e.step = decide(facts{
			want: e.want, record: l.record(e), intact: e.intact, reloaded: e.reloaded, unit: e.unit,
			awaited: l.awaited(e.want), trouble: e.trouble, retries: e.step.retries, now: now,
		})
		e.reloaded = false
		// An installation's progress belongs to the new content, and is saved with it.
		if e.step.action != doInstall {
			l.records.Note(e.name, e.step.progress)
		}
	}
}

// awaited returns a neighbour that keeps w from starting.
func (l *loop) awaited(w *want) string {
	if w == nil {
		return ""
	}
	if len(w.leaving) > 0 {
		return w.leaving[0] + " to stop"
	}
	for _, name := range w.principals {
		if p := l.entries[name]; p == nil || !p.unit.up() {
			return name + " to be active"
		}
	}
	return ""
}

func (l *loop) toDo(actions ...action) []*entry {
	var entries []*entry
	for _, e := range l.sorted {
		if slices.Contains(actions, e.step.action) {
			entries = append(entries, e)
		}
	}
	return entries
}

func (l *loop) save() {
	err := l.records.Flush()
	if err != nil && !l.unsaved {
		l.log.Warn("cannot save progress; keeping it in memory", "error", err)
	}
	l.unsaved = err != nil
}
