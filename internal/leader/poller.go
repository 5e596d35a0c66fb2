package leader

import (
	"context"
	"sync/atomic"
	"time"

	"steward/internal/commits"
	"steward/internal/wake"
)

// fetched is the outcome of the latest fetch; it is zero before the first.
type fetched struct {
	tip *commits.Commit
	err error
	// failingSince is when the present run of failures began.
	failingSince time.Time
	// sync is the last request that was made before the fetch began.
	sync int64
}

// poller fetches on a timer and on request, beside the loop, so that a slow remote delays no failover.
type poller struct {
	content   Content
	every     time.Duration
	now       wake.Signal
	requested atomic.Int64
	latest    *wake.Latest[fetched]
}

func (p *poller) request(sync int64) {
	if p.requested.Swap(sync) != sync {
		p.now.Notify()
	}
}

func (p *poller) run(ctx context.Context) {
	for {
		last := p.latest.Get()
		next := p.fetch(ctx, last)
		if ctx.Err() != nil {
			return
		}
		if next.err != nil || next.tip != last.tip || next.sync != last.sync {
			p.latest.Set(next)
		}
		select {
		case <-ctx.Done():
			return
		case <-p.now:
		case <-time.After(p.every):
		}
	}
}

func (p *poller) fetch(ctx context.Context, last fetched) fetched {
	next := fetched{sync: p.requested.Load()}
	for range 2 { // a clone that turns out to be damaged is rebuilt by the next fetch
		var id string
		if id, next.err = p.content.Fetch(ctx); next.err != nil {
			break
		}
		if next.tip, next.err = p.content.Load(id); next.err == nil {
			return next
		}
	}
	if next.failingSince = last.failingSince; last.err == nil {
		next.failingSince = time.Now()
	}
	return next
}
