package executor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"steward/executor/artifact"
	"steward/executor/decide"
	"steward/executor/install"
	"steward/executor/systemd"
	"steward/internal/record"
	"steward/internal/wake"
)

const (
	// sweepInterval is how often everything is read again, in case an event was missed.
	sweepInterval = time.Minute
	// troubleDelay is the wait after a failure to write, remove, decrypt or reload.
	troubleDelay = 2 * time.Second
)

// loop is the state of the one goroutine that acts.
type loop struct {
	*Executor
	store   *install.Store
	conn    *systemd.Conn
	monitor *systemd.Monitor
	files   *fileWatcher
	// artifacts is the cache in artifactDir, and raises artifactsChanged.
	artifacts        *artifact.Cache
	artifactDir      string
	artifactsChanged wake.Signal

	// current is the goal that the entries are for. It is nil before the first.
	current   *Goal
	hostUnits install.HostUnits
	entries   map[string]*entry
	sorted    []*entry
	// unfit, lacksAhead and traces are as in [Status].
	unfit, lacksAhead map[string]record.Reason
	traces            map[string]decide.Trace
	// samePlaintext is for [Status.SamePlaintext].
	samePlaintext map[PairID]bool
	// generations has what Podman has said of the goal's content that is not installed.
	generations map[generation]generated
	// refusals are kept on disk as well.
	refusals refusals

	// needsResolve is set when the goal, the host's units or the set of installed copies has changed.
	needsResolve bool
	// resolveAt is when to resolve again after a copy was refused or a cleanup failed, if either happened.
	resolveAt time.Time
	// needsCleanup is set when shipped files or secrets may have lost their last user.
	needsCleanup bool

	// These keep a lasting failure from being logged at every pass.
	saveFailed       bool
	lastCleanupError string
}

// entry is a copy that is wanted, installed or both.
type entry struct {
	name string
	// facts are kept up to date by the loop, and step is the latest decision on them.
	facts decide.Facts
	step  decide.Step
	// troubleUntil is when facts.Trouble is cleared, so that what failed is tried again.
	troubleUntil time.Time
	// installedAt is when this process last installed another version.
	installedAt time.Time
	// hostsRun is for [Tenancy.HostsRun]. isTakingOver says that this pass has yet to learn it.
	hostsRun     string
	isTakingOver bool
	// pardons is for [CopyStatus.Pardons].
	pardons int
	// triggered is the time of a timer's stamp, which is read along with the unit.
	triggered time.Time
	// ignored is what systemd ignores of the installed content.
	ignored ignoredNote

	// These say which of the facts must be read again: Intact, Unit, and Unit.Definition.
	filesStale, unitStale, definitionStale bool
}

// invalidateUnit has everything that systemd says of the unit read again.
func (e *entry) invalidateUnit() {
	e.unitStale = true
	e.definitionStale = true
}

func (e *entry) setTrouble(reason record.Reason) {
	e.facts.Trouble = reason
	e.troubleUntil = time.Now().Add(troubleDelay)
}

func (l *loop) record(e *entry) *install.Record { return l.store.Records()[e.name] }

// run makes passes until done is closed or the connection is lost.
func (l *loop) run(ctx context.Context, done <-chan struct{}) error {
	// Anything may have happened while there was no connection.
	version, err := l.conn.Version(ctx)
	if err != nil {
		return err
	}
	l.systemdVersion.Store(int64(version))
	l.needsResolve = true
	for _, e := range l.sorted {
		e.filesStale = true
		e.invalidateUnit()
	}
	sweep := time.NewTicker(sweepInterval)
	defer sweep.Stop()
	for {
		if err := l.pass(ctx); err != nil {
			return err
		}
		select {
		case <-done:
			return nil
		case <-l.conn.Closed():
			return errors.New("the connection closed")
		case <-l.wake:
		case <-l.artifactsChanged:
			l.needsResolve = true
		case <-l.nextDue():
		case <-sweep.C:
			l.needsResolve = true
			for _, e := range l.sorted {
				e.filesStale = true
				e.unitStale = true
			}
		}
	}
}

// nextDue fires when time alone changes a decision.
func (l *loop) nextDue() <-chan time.Time {
	var due []time.Time
	if !l.resolveAt.IsZero() {
		due = append(due, l.resolveAt)
	}
	for _, e := range l.sorted {
		if !e.step.WakeAt.IsZero() {
			due = append(due, e.step.WakeAt)
		}
		if !e.facts.Trouble.IsZero() {
			due = append(due, e.troubleUntil)
		}
	}
	if len(due) == 0 {
		return nil
	}
	return time.After(time.Until(slices.MinFunc(due, time.Time.Compare)))
}

// pass writes and removes files, reloads systemd at most once, and only then queues jobs.
// It decides anew after each of the first two, since they change the facts.
func (l *loop) pass(ctx context.Context) error {
	defer l.saveProgress()
	l.takeEvents()
	reloaded, caughtUp := false, false
	for {
		if l.needsResolve {
			l.resolve()
		}
		if err := l.readStale(ctx); err != nil {
			return err
		}
		l.decideAll()
		if l.current == nil {
			l.report()
			return nil
		}
		filesChanged := l.changeFiles()
		if filesChanged {
			continue
		}
		owing := l.withAction(decide.DaemonReload)
		if len(owing) > 0 && !reloaded {
			if err := l.daemonReload(ctx, owing); err != nil {
				return err
			}
			reloaded = true
			continue
		}
		if len(owing) > 0 {
			l.wake.Notify() // The next pass reloads again, so that the others' jobs need not wait.
		}
		if caughtUp || !l.catchUp() {
			break
		}
		caughtUp = true
	}
	if l.needsCleanup {
		if err := l.cleanUp(ctx); err != nil {
			return err
		}
	}
	l.logDisplaced()
	l.saveProgress()
	l.tellTenancies()
	l.report()
	return l.queueJobs(ctx)
}

// takeEvents takes in the latest goal, and marks as stale whatever may have changed since the last pass.
func (l *loop) takeEvents() {
	goal, hostUnits := l.goal.Load(), l.store.Scan()
	if goal != l.current || !maps.Equal(hostUnits, l.hostUnits) {
		l.current = goal
		l.hostUnits = hostUnits
		l.needsResolve = true
	}
	now := time.Now()
	if !l.resolveAt.IsZero() && !now.Before(l.resolveAt) {
		l.resolveAt = time.Time{}
		l.needsResolve = true
	}
	signals := l.monitor.TakeChanges()
	files := l.files.takeChanges()
	for _, e := range l.sorted {
		e.filesStale = e.filesStale || files.all || files.copies[e.name]
		// No signal tells that leftovers have ended.
		e.unitStale = e.unitStale || signals.Units[e.name] || e.facts.Unit.Leftovers.Exist()
		if signals.DaemonReloads > 0 {
			e.invalidateUnit()
		}
		if !now.Before(e.troubleUntil) {
			e.facts.Trouble = record.Reason{}
		}
	}
}

// catchUp marks as stale the units whose signals have come during this pass, and reports whether there are any.
// systemd sends those ahead of its answers. So a status that shows a unit's restart also shows the restarts that
// came with it, of the units that require it.
func (l *loop) catchUp() bool {
	units := l.monitor.TakeUnits()
	for name := range units {
		if e := l.entries[name]; e != nil {
			e.unitStale = true
		}
	}
	return len(units) > 0
}

// decideAll takes the next step of every entry from its facts.
func (l *loop) decideAll() {
	now := time.Now()
	for _, e := range l.sorted {
		e.facts.Record = l.record(e)
		e.facts.Awaits = e.facts.Want.Awaits(l.isUp)
		e.facts.Retries = e.step.Retries
		e.facts.MayFinish = e.facts.Want == nil && l.current != nil && slices.Contains(l.current.Finishing, e.name)
		e.facts.Now = now
		e.step = decide.Next(e.facts)
		l.keepTrace(e)
		e.facts.DaemonReloaded = false
		// An installation's progress belongs to the new content, and is saved with it.
		if e.step.Action != decide.Install {
			l.store.Note(e.name, e.step.Progress)
		}
	}
}

// keepTrace remembers what an entry's step shows of a job's run or a timer's trigger, if anything.
func (l *loop) keepTrace(e *entry) {
	trace := e.step.Trace
	trace.Triggered = e.triggered
	if trace != (decide.Trace{}) {
		l.traces[e.name] = trace
	}
}

func (l *loop) isUp(name string) bool {
	e := l.entries[name]
	return e != nil && e.facts.Unit.Up()
}

// withAction lists the entries whose next step is one of some actions.
func (l *loop) withAction(actions ...decide.Action) []*entry {
	var entries []*entry
	for _, e := range l.sorted {
		if slices.Contains(actions, e.step.Action) {
			entries = append(entries, e)
		}
	}
	return entries
}

func (l *loop) saveProgress() {
	err := l.store.Flush()
	if err != nil && !l.saveFailed {
		l.log.Warn("cannot save progress; keeping it in memory", "error", err)
	}
	l.saveFailed = err != nil
}
