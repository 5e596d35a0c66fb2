package agent

import (
	"log/slog"
	"sync"
	"time"

	"steward/internal/fence"
	"steward/internal/wake"
)

// guard writes the deadlines that a [fence.Feeder] decides on. It has its own lock, so that a loop which
// waits on a slow disk fences nothing.
type guard struct {
	files fence.Files
	// changed wakes the loop when the deadline passes or comes back. news wakes the publisher.
	changed, news wake.Signal
	expiry        wake.Alarm
	log           *slog.Logger

	mu     sync.Mutex
	feeder fence.Feeder
}

func newGuard(files fence.Files, delay time.Duration, changed, news wake.Signal, log *slog.Logger) *guard {
	left := files.Remaining()
	g := &guard{files: files, changed: changed, news: news, expiry: wake.NewAlarm(changed), log: log, feeder: fence.NewFeeder(delay, left, fence.Now())}
	g.expiry.Set(time.Now().Add(left))
	return g
}

// terms gives what the machine's record must say of the guard.
func (g *guard) terms() (fenceDelay time.Duration, inGrace bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.feeder.Bound(), g.feeder.InGrace()
}

func (g *guard) hasTime() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return fence.Now() < g.feeder.Deadline()
}

func (g *guard) renewed(lease int64, sent fence.Instant) {
	g.update(func(f *fence.Feeder) { f.Renewed(lease, sent) })
}

func (g *guard) allow(lease int64) { g.update(func(f *fence.Feeder) { f.Allow(lease) }) }

func (g *guard) extend(lease int64, sent fence.Instant, keep time.Duration) {
	g.update(func(f *fence.Feeder) { f.Extend(lease, sent, keep) })
}

func (g *guard) heed(graceAsked bool) { g.update(func(f *fence.Feeder) { f.Heed(graceAsked) }) }

func (g *guard) recorded(delay time.Duration) { g.update(func(f *fence.Feeder) { f.Recorded(delay) }) }

// update tells the feeder something, and writes the deadline if that is then due.
func (g *guard) update(tell func(*fence.Feeder)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	before := g.feeder
	tell(&g.feeder)
	g.feed()
	if g.feeder.Bound() != before.Bound() || g.feeder.InGrace() != before.InGrace() {
		g.news.Notify()
	}
}

// feed writes the deadline if it is due. The caller holds the lock.
func (g *guard) feed() {
	deadline, due := g.feeder.Due()
	if !due {
		return
	}
	if err := g.files.Feed(deadline); err != nil {
		g.log.Error("cannot feed the guard; fenced units will stop", "error", err)
		return
	}
	now, before := fence.Now(), g.feeder
	g.feeder.Fed(deadline)
	g.expiry.Set(time.Now().Add(time.Duration(deadline - now)))
	if now >= before.Deadline() {
		g.changed.Notify()
	}
}
