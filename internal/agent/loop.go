package agent

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"time"

	"steward/executor"
	"steward/internal/cluster"
	"steward/internal/fence"
	"steward/internal/health"
	"steward/manifest"
)

const (
	// etcdPatience is how long a starting agent waits for its assignment before it acts on the saved
	// one, which may list replicas that have moved since.
	etcdPatience = 10 * time.Second
	retryEvery   = 5 * time.Second
)

// loop is the state that only the agent's loop touches.
type loop struct {
	*Agent
	retry <-chan time.Time

	held saved
	// trusted says that held may be acted on: it came from the store, or the store has been waited for.
	trusted bool
	// displaced says that the cluster last knew another host by this name, which has its one-copy units.
	displaced bool
	// readOn is the link under which the store last confirmed held.
	readOn *link
	head   cluster.Head
	seen   int64 // the epoch of the store as it is now

	unsaved, saveFailed bool
	// outdated means that the disk may hold an earlier assignment, which a reboot would act on.
	outdated bool

	repo       *manifest.Repo // the accepted commit, as last read
	resolved   resolution
	scanned    time.Time // when the host was last searched for foreign units
	expansions map[string]*expansion
	health     *health.Tracker

	// What systemd, the guard and metadata.env were last given.
	goal     executor.Goal
	timeouts fence.Timeouts
	exported manifest.Metadata
}

func newLoop(a *Agent, held saved) *loop {
	last, _ := reportFile(a.RunDir).Load() // without it, the copies are only judged afresh
	if held.Lone {
		held.Assignment.Epoch, held.Assignment.Serial = 0, 0
	}
	l := &loop{Agent: a, held: held, health: health.NewTracker(a.changed, last)}
	l.timeouts, _ = a.GuardFiles.Timeouts() // a damaged file is written again before it matters
	a.saved.Set(held)
	// The last report of this boot stands until systemd has been asked, so that a restart changes nothing.
	if now := held.Assignment; now.Serial == 0 || last.Epoch != now.Epoch || last.Serial != now.Serial || last.Fencing != a.guard.on() {
		last = l.situation(executor.Status{}).report()
	}
	a.report.Set(last)
	return l
}

func (l *loop) run(ctx context.Context) {
	defer l.health.Close()
	patience := time.After(etcdPatience)
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.pings:
			continue
		case <-l.changed:
		case <-l.Systemd.Changed():
		case <-l.retry:
		case <-patience:
			if !l.trusted && l.held.exists() {
				l.trusted = true
				l.Log.Warn("running the saved assignment", "reason", "etcd has not given a new one")
			}
		}
		l.pass(ctx)
	}
}

// pass compares what should be with what is. systemd hears first: nothing it starts needs the disk.
func (l *loop) pass(ctx context.Context) {
	current := l.link.Get()
	heard := current != nil && l.read(current)
	l.displaced = !heard && (l.displaced || errors.Is(l.trouble.Get(), cluster.ErrNameTaken))
	l.resolve()
	l.expand()

	now := l.situation(l.Systemd.Status())
	if l.trusted {
		l.export()
	}
	if l.trusted || (heard || l.goal.Serial != 0) && l.held.exists() {
		l.act(&now)
	}
	l.save()
	l.settle(now)
	l.findForeign(now.status)
	now.foreign = l.resolved.foreign
	if now.status.Serial != 0 {
		now.verdicts = l.health.Judge(ctx, now.subjects())
	}

	if now.acted && current != nil && l.readOn == current && now.stoppedWhatItLost() {
		l.guard.allow(current)
	}
	// A stop that a reboot could undo is not confirmed.
	now.acted = now.acted && !l.outdated
	l.tell(now)
}

// act arms the guard and gives systemd its goal, and notes in now how far each has got.
func (l *loop) act(now *situation) {
	now.armed = l.arm(*now)
	if copies := now.goal(); l.goal.Serial == 0 || !reflect.DeepEqual(copies, l.goal.Copies) {
		l.goal = executor.Goal{Serial: l.goal.Serial + 1, Copies: copies}
		l.Systemd.Set(l.goal)
	}
	now.acted = now.status.Serial == l.goal.Serial
}

// tell hands the report to the publisher, and ends a shutdown's wait once nothing is left.
func (l *loop) tell(now situation) {
	report := now.report()
	if last := l.report.Get(); (now.acted || !last.Acted || l.outdated) && !reflect.DeepEqual(report, last) {
		l.report.Set(report)
	}
	if stopped := l.leaving.Get(); stopped != nil && (l.goal.Serial == 0 || now.acted && len(report.Copies) == 0) {
		select {
		case <-stopped:
		default:
			close(stopped)
		}
	}
}

// read takes in what the store says, and reports whether it has said anything yet.
func (l *loop) read(current *link) bool {
	state := current.mirror.State()
	if state == nil {
		return false
	}
	if !current.session.Holds(state) {
		current.cancel(cluster.ErrExpired)
		return false
	}
	if l.head = state.Head; l.head.Store == state.Store {
		l.seen = l.head.Epoch
	}
	next, last := state.Assignments[l.Name], l.held.Assignment
	switch {
	case next.Serial == 0, next.Epoch != state.Head.Epoch, state.Head.Store != state.Store:
		return true // a missing assignment is not an empty one
	case next.Epoch < last.Epoch, next.Epoch == last.Epoch && next.Serial < last.Serial:
		return true // the store has gone back in time, which the report will tell the leader
	case next.Epoch != last.Epoch || next.Serial != last.Serial:
		l.held.Name, l.held.ID = l.Name, l.Machine.ID
		l.held.Lone, l.held.Assignment = !l.guard.on(), next
		l.unsaved, l.outdated = true, true
	}
	l.trusted, l.readOn = true, current
	if l.head.Accepted != "" && l.head.Accepted != l.held.Commit {
		l.held.Commit, l.unsaved = l.head.Accepted, true
	}
	return true
}

func (l *loop) situation(status executor.Status) situation {
	return situation{
		assignment: l.held.Assignment, commit: l.held.Commit, seen: l.seen,
		trusted: l.trusted, displaced: l.displaced, leaving: l.leaving.Get() != nil,
		confirmed: l.readOn != nil && l.readOn == l.link.Get() && l.trouble.Get() == nil,
		contents:  l.held.Contents, last: l.held.Last, resolution: l.resolved, expansions: l.expansions, status: status,
		fencing: l.guard.on(), guard: l.GuardContent, guardValid: l.guard.valid(), guarded: l.timeouts != nil,
	}
}

// arm tells the guard how long each fenced unit may take to stop, and reports whether it knows.
func (l *loop) arm(now situation) bool {
	timeouts := now.stopTimeouts(l.timeouts)
	if maps.Equal(timeouts, l.timeouts) {
		return true
	}
	if err := l.GuardFiles.SetTimeouts(timeouts); err != nil {
		l.Log.Error("cannot arm the guard, so fenced units wait", "error", err)
		l.retry = time.After(retryEvery)
		return false
	}
	l.timeouts = timeouts
	return true
}
