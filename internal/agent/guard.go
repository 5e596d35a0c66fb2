package agent

import (
	"log/slog"
	"sync"
	"time"

	"steward/internal/fence"
	"steward/internal/wake"
)

// guard feeds the guard unit after each renewal, once the loop allows it for that lease. It has its
// own lock so that a loop which waits on a slow disk fences nothing.
type guard struct {
	files         fence.Files
	delay         time.Duration
	changed, news wake.Signal
	timer         *time.Timer // wakes the loop when the deadline passes
	log           *slog.Logger

	mu      sync.Mutex
	link    *link
	sent    fence.Instant // of the link's last renewal
	allowed *link
	// inherited is what was left, at start, of a deadline that an earlier process set.
	inherited time.Duration
	deadline  fence.Instant
}

func newGuard(files fence.Files, delay time.Duration, changed, news wake.Signal, log *slog.Logger) *guard {
	left := files.Remaining()
	return &guard{
		files: files, delay: delay, changed: changed, news: news, log: log,
		inherited: left, deadline: fence.Now() + fence.Instant(left), timer: time.AfterFunc(left, changed.Notify),
	}
}

// on reports whether this machine fences at all.
func (g *guard) on() bool { return g.delay > 0 }

// bound is how long the guard can outlast a renewal. The store must hold it before it is relied on.
func (g *guard) bound() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	return max(g.delay, g.inherited)
}

// valid reports whether fenced units may run.
func (g *guard) valid() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return fence.Now() < g.deadline
}

func (g *guard) renewed(l *link, sent fence.Instant) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.link, g.sent = l, sent
	g.feed(g.delay)
}

// allow says that the machine has read its assignment under a lease and stopped what it lost.
func (g *guard) allow(l *link) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.allowed != l {
		g.allowed = l
		g.feed(g.delay)
	}
}

// extend keeps the fenced units through a planned stop that the store has recorded.
func (g *guard) extend(l *link, sent fence.Instant, d time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.link, g.sent = l, sent
	g.feed(d)
}

func (g *guard) feed(d time.Duration) {
	if !g.on() || g.link != g.allowed {
		return
	}
	if err := g.files.Feed(g.sent, d); err != nil {
		g.log.Error("cannot feed the guard; fenced units will stop", "error", err)
		return
	}
	now := fence.Now()
	if now >= g.deadline {
		g.changed.Notify()
	}
	g.deadline = g.sent + fence.Instant(d)
	g.timer.Reset(time.Duration(g.deadline - now))
	if g.inherited != 0 {
		g.inherited = 0
		g.news.Notify()
	}
}
