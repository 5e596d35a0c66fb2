// Package agent is the host's loop: it holds the machine's lease, follows its assignment, has
// systemd run that, and reports what came of it.
//
// It needs neither etcd nor Git to keep going, because the assignment and its content are on disk.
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
	"steward/internal/wake"
	"steward/manifest"
	"steward/planner"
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
	// Machine is its first record. A FenceDelay of 0 marks a lone machine, which fences nothing.
	Machine cluster.Machine
	Store   *cluster.Store
	Content Content
	Systemd Systemd
	// Lead, if set, is run for the length of each session.
	Lead func(context.Context, *cluster.Session)

	StateDir, RunDir string
	GuardFiles       fence.Files
	GuardContent     *manifest.Content
	Log              *slog.Logger
}

// Agent is one machine's part in the cluster.
type Agent struct {
	Config
	guard   *guard
	fetcher *fetcher
	loop    *loop

	changed wake.Signal // wakes the loop
	news    wake.Signal // wakes the publisher
	pings   chan struct{}
	link    *wake.Latest[*link]
	leaving *wake.Latest[chan struct{}] // closed by the loop once every copy has stopped
	machine *wake.Latest[cluster.Machine]
	report  *wake.Latest[planner.Report]
	saved   *wake.Latest[saved]
	trouble *wake.Latest[error]
}

// New reads what the last run left on disk.
func New(c Config) (*Agent, error) {
	stored, err := loadSaved(c.StateDir, c.Machine.ID, c.Log)
	if err != nil {
		return nil, err
	}
	if c.Name, err = stored.name(c); err != nil {
		return nil, err
	}
	changed, news := wake.NewSignal(), wake.NewSignal()
	a := &Agent{
		Config: c, changed: changed, news: news, pings: make(chan struct{}),
		link: wake.NewLatest[*link](changed), leaving: wake.NewLatest[chan struct{}](changed),
		machine: wake.NewLatest[cluster.Machine](news), report: wake.NewLatest[planner.Report](news),
		saved: wake.NewLatest[saved](nil), trouble: wake.NewLatest[error](changed),
		fetcher: newFetcher(c.Content, changed, c.Log),
	}
	a.guard = newGuard(c.GuardFiles, c.Machine.FenceDelay, changed, news, c.Log)
	a.loop = newLoop(a, stored)
	a.machine.Set(c.Machine)
	a.trouble.Set(errJoining)
	return a, nil
}

// Run works until ctx ends, and then tells the cluster that the stop was planned. It stops no unit,
// unless the machine itself is shutting down.
func (a *Agent) Run(ctx context.Context) {
	work, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { a.loop.run(work) })
	running.Go(func() { a.fetcher.run(work) })
	var last *link
	running.Go(func() { last = a.stayJoined(work) })

	<-ctx.Done()
	left := a.Systemd.ShuttingDown(work) && a.stopEverything(work)
	stop()
	running.Wait()
	a.guard.timer.Stop()
	if last != nil {
		a.depart(context.WithoutCancel(ctx), last, left)
	}
}

// stopPatience ends the wait for slow units before systemd's default 90 s ends stewardd.
const stopPatience = 80 * time.Second

// stopEverything reports whether every copy is known to have stopped.
func (a *Agent) stopEverything(ctx context.Context) bool {
	stopped := make(chan struct{})
	a.leaving.Set(stopped)
	ctx, cancel := context.WithTimeout(ctx, stopPatience)
	defer cancel()
	return wake.Signal(stopped).Wait(ctx)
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
func (a *Agent) SetMachine(machine cluster.Machine) { a.machine.Set(machine) }

// Trouble says why the machine is not in the cluster at the moment, or is nil.
func (a *Agent) Trouble() error { return a.trouble.Get() }

// Local is what this machine knows without etcd: its own records, and the last head that it saw.
func (a *Agent) Local() *cluster.State {
	state, stored := cluster.NewState(), a.saved.Get()
	state.Head = cluster.Head{Epoch: stored.Assignment.Epoch, Accepted: stored.Commit, Announced: stored.Commit}
	state.Leases[a.Name] = -1
	state.Machines[a.Name], state.Reports[a.Name], state.Assignments[a.Name] = a.machine.Get(), a.report.Get(), stored.Assignment
	return state
}
