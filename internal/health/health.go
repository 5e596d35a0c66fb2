// Package health judges whether a machine's copies are well: by what systemd says of them over
// time, and by their HealthCheck=.
package health

import (
	"context"
	"sync"
	"time"

	"steward/internal/wake"
	"steward/manifest"
	"steward/planner"
)

const (
	// A copy is checked eagerly at first, since a rollout may be waiting for it.
	firstInterval  = 50 * time.Millisecond
	steadyInterval = 2 * time.Second
)

// Tracker holds the verdicts on a machine's copies. It is for one goroutine.
type Tracker struct {
	changed wake.Signal
	timer   *time.Timer
	records map[string]record
	checks  map[string]*check
	running sync.WaitGroup
}

// check is the probing of one run of a copy.
type check struct {
	of     checkKey
	stop   context.CancelFunc
	latest *wake.Latest[result]
}

type checkKey struct {
	run   string
	rules manifest.Health
	port  int
}

type result struct {
	passed bool
	// failures counts those in a row, up to strikes.
	failures int
	reason   string
}

// NewTracker returns a tracker that raises a signal when a verdict may have changed. It starts from
// the last report, so that a restart of stewardd takes no copy out of service.
func NewTracker(changed wake.Signal, last planner.Report) *Tracker {
	t := &Tracker{changed: changed, timer: time.AfterFunc(time.Hour, changed.Notify), records: map[string]record{}, checks: map[string]*check{}}
	for _, c := range last.Copies {
		t.records[c.Unit] = record{Verdict: Verdict{c.Health, c.Reason}, hash: c.Hash, restart: c.Restart}
	}
	return t
}

// Judge returns the verdict on each subject, and forgets all others. Checks run until ctx ends.
func (t *Tracker) Judge(ctx context.Context, subjects []Subject) map[string]Verdict {
	now := time.Now()
	soonest := now.Add(time.Hour)
	records, checks, verdicts := make(map[string]record, len(subjects)), map[string]*check{}, make(map[string]Verdict, len(subjects))
	for _, s := range subjects {
		var latest *result
		if s.Rules.Check != "" && s.up() {
			checks[s.Unit] = t.checkOf(ctx, s)
			latest = new(checks[s.Unit].latest.Get())
		}
		r, again := t.records[s.Unit].judge(s, latest, now)
		if records[s.Unit], verdicts[s.Unit] = r, r.Verdict; !again.IsZero() && again.Before(soonest) {
			soonest = again
		}
	}
	for unit, c := range t.checks {
		if checks[unit] != c {
			c.stop()
		}
	}
	t.records, t.checks = records, checks
	t.timer.Reset(soonest.Sub(now))
	return verdicts
}

// Close waits for the checks, once their context has ended.
func (t *Tracker) Close() {
	t.timer.Stop()
	t.running.Wait()
}

func (t *Tracker) checkOf(ctx context.Context, s Subject) *check {
	key := checkKey{s.Run, s.Rules, s.Port}
	if c := t.checks[s.Unit]; c != nil && c.of == key {
		return c
	}
	ctx, stop := context.WithCancel(ctx)
	c := &check{key, stop, wake.NewLatest[result](t.changed)}
	t.running.Go(func() { c.run(ctx) })
	return c
}

func (c *check) run(ctx context.Context) {
	for interval := firstInterval; ; interval = min(interval*3/2, steadyInterval) {
		last, next := c.latest.Get(), result{passed: true}
		if err := probe(ctx, c.of.rules, c.of.port); err != nil {
			next = result{failures: min(last.failures+1, strikes), reason: "its health check fails: " + err.Error()}
			if last.passed {
				interval = steadyInterval / 4
			}
		}
		if next != last && ctx.Err() == nil {
			c.latest.Set(next)
		}
		if !wake.Pause(ctx, interval) {
			return
		}
	}
}
