package agent

import (
	"log/slog"
	"maps"
	"sync"

	"steward/internal/fence"
	"steward/internal/record"
	"steward/internal/wake"
)

// stopPost writes the times for ExecStopPost= that a [fence.Allowance] decides on.
type stopPost struct {
	files fence.Files
	// news wakes the publisher.
	news wake.Signal
	log  *slog.Logger

	mu        sync.Mutex
	allowance fence.Allowance
	// failing keeps a full /run from filling the log too.
	failing bool
}

func newStopPost(files fence.Files, news wake.Signal, log *slog.Logger) *stopPost {
	return &stopPost{files: files, news: news, log: log, allowance: fence.NewAllowance(files.StopPost())}
}

// bound gives what the machine's record must say.
func (p *stopPost) bound() record.StopPostTimes {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.allowance.Bound()
}

func (p *stopPost) want(timeouts fence.Timeouts, hasStopPost map[string]bool) {
	p.update(func(a *fence.Allowance) { a.Want(timeouts, hasStopPost) })
}

func (p *stopPost) stored(times record.StopPostTimes) {
	p.update(func(a *fence.Allowance) { a.Stored(times) })
}

// update tells the allowance something, and writes the times if they are then due.
func (p *stopPost) update(tell func(*fence.Allowance)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.allowance.Bound()
	tell(&p.allowance)
	if times, due := p.allowance.Due(); due {
		err := p.files.SetStopPost(times)
		if err == nil {
			p.allowance.Written(times)
		} else if !p.failing {
			p.log.Error("cannot tell the guard how long ExecStopPost= may run", "error", err)
		}
		p.failing = err != nil
	}
	if !maps.Equal(p.allowance.Bound(), before) {
		p.news.Notify()
	}
}
