package health

import (
	"context"
	"sync"
	"time"

	"steward/internal/wake"
)

const (
	// A copy is checked eagerly at first, since a rollout may be waiting for it.
	firstInterval  = 50 * time.Millisecond
	steadyInterval = 2 * time.Second
)

// Prober runs checks, each in its own goroutine. Its methods are for one goroutine.
type Prober struct {
	changed wake.Signal
	probes  map[Check]*probing
	running sync.WaitGroup
}

type probing struct {
	stop   context.CancelFunc
	latest *wake.Latest[Result]
}

// NewProber returns a prober that raises a signal when a result changes.
func NewProber(changed wake.Signal) *Prober { return &Prober{changed: changed} }

// Run makes these the checks that run, until ctx ends or the next call.
func (p *Prober) Run(ctx context.Context, checks []Check) {
	next := make(map[Check]*probing, len(checks))
	for _, check := range checks {
		next[check] = p.probes[check]
		if next[check] == nil {
			next[check] = p.start(ctx, check)
		}
	}
	for check, old := range p.probes {
		if next[check] == nil {
			old.stop()
		}
	}
	p.probes = next
}

// Results returns the latest result of each check.
func (p *Prober) Results() map[Check]Result {
	results := make(map[Check]Result, len(p.probes))
	for check, probing := range p.probes {
		results[check] = probing.latest.Get()
	}
	return results
}

// Wait waits for the checks, once their context has ended.
func (p *Prober) Wait() { p.running.Wait() }

func (p *Prober) start(ctx context.Context, check Check) *probing {
	ctx, stop := context.WithCancel(ctx)
	latest := wake.NewLatest[Result](p.changed)
	p.running.Go(func() { repeat(ctx, check, latest) })
	return &probing{stop, latest}
}

func repeat(ctx context.Context, check Check, latest *wake.Latest[Result]) {
	for interval := firstInterval; ; interval = min(interval*3/2, steadyInterval) {
		last := latest.Get()
		next := last.After(probe(ctx, check))
		if last.Passed && !next.Passed {
			interval = steadyInterval / 4
		}
		same := next.Passed == last.Passed && next.Failures == last.Failures && next.Reason.Equal(last.Reason)
		if !same && ctx.Err() == nil {
			latest.Set(next)
		}
		if !wake.Pause(ctx, interval) {
			return
		}
	}
}
