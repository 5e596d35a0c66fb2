package agent

import (
	"context"
	"iter"
	"log/slog"
	"sync"
	"time"

	"steward/executor"
	"steward/internal/cluster"
	"steward/internal/commits"
	"steward/internal/fence"
	"steward/internal/record"
	"steward/internal/wake"
	"steward/manifest"
)

// Content is where the agent gets commits.
type Content interface {
	Obtain(ctx context.Context, id string) error
	Load(id string) (*commits.Commit, error)
	Keep(ids ...string)
}

// Systemd is what runs the machine's copies.
type Systemd interface {
	Set(executor.Goal)
	Status() executor.Status
	Changed() <-chan struct{}
	Foreign(names iter.Seq[string]) []string
	ShuttingDown(ctx context.Context) bool
}

// Config is what an agent works with.
type Config struct {
	Name string
	// NameIsDefault says that Name is only the host name, which gives way to an earlier one.
	NameIsDefault bool
	// JoinedByToken says that the cluster takes no notice of the machine's ID.
	JoinedByToken bool
	// Machine is its first record.
	Machine record.Machine
	// Servers is the number of embedded servers. It is 0 with an external etcd or on a lone machine.
	Servers int
	Store   *cluster.Store
	Content Content
	Systemd Systemd
	// Lead, if set, is run for the length of each session.
	Lead func(context.Context, *cluster.Session)
	// So is each of WhileJoined.
	WhileJoined []func(context.Context, *cluster.Session)
	// NoteReport, if set, is shown each report before it is sent, and gives its [record.Report.Former].
	NoteReport func(executor.Status, record.Report) (former []string)

	StateDir, RunDir string
	GuardFiles       fence.Files
	// GuardContent is nil on a lone machine, which fences nothing.
	GuardContent *manifest.Content
	Log          *slog.Logger
}

// Agent is one machine's part in the cluster.
type Agent struct {
	Config
	identity Identity
	// firstMemory is what the loop starts with.
	firstMemory Memory
	guard       *guard
	stopPost    *stopPost
	fetcher     *fetcher

	// changed wakes the loop, and news the publisher. The loop raises stopped once a shutdown has
	// stopped every copy.
	changed, news, stopped wake.Signal
	// heard wakes a hand-over after each pass of the loop.
	heard wake.Signal
	pings chan struct{}

	// The loop reads these.
	link         *wake.Latest[*link]
	joinError    *wake.Latest[error]
	shuttingDown *wake.Latest[bool]
	// The publisher reads these.
	machine       *wake.Latest[record.Machine]
	report        *wake.Latest[record.Report]
	enabled       *wake.Latest[record.Features]
	shutdownStage *wake.Latest[record.ShutdownStage]
	// held is for [Agent.Local] and [Agent.HandOver].
	held *wake.Latest[record.Saved]
}

// New reads what the last run left on disk. The name must be one that [SettleName] has given.
func New(c Config) (*Agent, error) {
	saved, err := loadSaved(c.StateDir, c.Machine.ID, c.Log)
	if err != nil {
		return nil, err
	}
	identity := Identity{
		Name: c.Name, ID: c.Machine.ID, Hardware: c.Machine.Hardware, Source: c.Machine.Source,
		Version: c.Machine.Version, Features: c.Machine.Features, GuardUnit: c.GuardContent, JoinedByToken: c.JoinedByToken,
	}
	lastReport, _ := reportFile(c.RunDir).Load() // Without it, the copies are only judged afresh.
	timeouts, _ := c.GuardFiles.Timeouts()       // A damaged file is written again before it matters.
	memory := NewMemory(identity, saved, lastReport.Record(), timeouts, time.Now())

	changed, news, heard := wake.NewSignal(), wake.NewSignal(), wake.NewSignal()
	a := &Agent{
		Config: c, identity: identity, firstMemory: memory,
		guard: newGuard(c.GuardFiles, c.Machine.FenceDelay, changed, news, c.Log), fetcher: newFetcher(c.Content, changed, c.Log),
		stopPost: newStopPost(c.GuardFiles, news, c.Log),
		changed:  changed, news: news, heard: heard, stopped: wake.NewSignal(), pings: make(chan struct{}),
		link: wake.NewLatest[*link](changed), joinError: wake.NewLatest[error](changed), shuttingDown: wake.NewLatest[bool](changed),
		machine: wake.NewLatest[record.Machine](news), report: wake.NewLatest[record.Report](news), enabled: wake.NewLatest[record.Features](news),
		shutdownStage: wake.NewLatest[record.ShutdownStage](news), held: wake.NewLatest[record.Saved](heard),
	}
	a.machine.Set(c.Machine)
	a.report.Set(memory.Report())
	a.held.Set(memory.Held())
	a.joinError.Set(errJoining)
	return a, nil
}

// Run works until ctx ends, and then tells the cluster that the stop was planned. It stops no unit,
// unless the machine itself is shutting down. [Agent.HandOver] has then come first.
func (a *Agent) Run(ctx context.Context) {
	work, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	memory := a.firstMemory
	a.firstMemory = Memory{} // It must not keep the first assignment's content for ever.
	running.Go(func() { a.loop(work, memory) })
	running.Go(func() { a.fetcher.run(work) })
	var last *link
	running.Go(func() { last = a.stayJoined(work) })

	<-ctx.Done()
	departure := record.DaemonStopped
	if a.Systemd.ShuttingDown(work) && a.stopEverything(work) {
		departure = record.ShutDown
	}
	stop()
	running.Wait()
	if last != nil {
		a.depart(context.WithoutCancel(ctx), last, departure)
	}
	if a.Machine.Server && a.Servers > 0 {
		a.leaveGrace(context.WithoutCancel(ctx))
	}
	a.guard.expiry.Stop()
}

// ShutdownTimeout ends the wait for slow units before systemd's default 90 s ends stewardd.
const ShutdownTimeout = 80 * time.Second

// stopEverything reports whether every copy is known to have stopped.
func (a *Agent) stopEverything(ctx context.Context) bool {
	a.shuttingDown.Set(true)
	ctx, cancel := context.WithTimeout(ctx, ShutdownTimeout)
	defer cancel()
	return a.stopped.Wait(ctx)
}

// Ping reports whether the loop is making progress.
func (a *Agent) Ping(ctx context.Context) bool {
	select {
	case a.pings <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// SetMachine replaces what the machine says of itself.
func (a *Agent) SetMachine(machine record.Machine) { a.machine.Set(machine) }

// JoinError says why the machine is not in the cluster at the moment, or is nil.
func (a *Agent) JoinError() error { return a.joinError.Get() }

// Local is what this machine knows without etcd: its own records, and the last commit that it saw accepted.
func (a *Agent) Local() *record.State {
	state, held := record.NewState(), a.held.Get()
	state.Head = record.Head{Epoch: held.Assignment.Epoch, Accepted: held.Commit, Announced: held.Commit}
	state.Leases[a.Name] = -1 // Any lease but 0 shows the machine as alive, which it is.
	state.Machines[a.Name] = a.machine.Get()
	state.Reports[a.Name] = a.report.Get()
	state.Assignments[a.Name] = held.Assignment
	return state
}
