package leader

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"steward/internal/commits"
	"steward/internal/wake"
)

// retryEvery bounds the wait after a failed fetch, however long --poll is, since webhooks are held back
// meanwhile. The content decides whether the server is really asked.
const retryEvery = 30 * time.Second

// poller fetches on a timer and on request, beside the leader's loop, so that a slow remote delays no failover.
type poller struct {
	content Content
	every   time.Duration
	now     wake.Signal
	// requested is the latest request to fetch, and answered the latest that any leader has answered.
	requested, answered atomic.Int64
	latest              *wake.Latest[Fetch]
}

func newPoller(content Content, every time.Duration, changed wake.Signal) *poller {
	return &poller{content: content, every: every, now: wake.NewSignal(), latest: wake.NewLatest[Fetch](changed)}
}

// request fetches at once, unless that request has been made before.
func (p *poller) request(sync, answered int64) {
	p.answered.Store(answered)
	if p.requested.Swap(sync) != sync {
		p.now.Notify()
	}
}

// watch fetches whenever a local repository changes.
func (p *poller) watch(ctx context.Context, log *slog.Logger) {
	if err := p.content.Watch(ctx, p.now.Notify); err != nil && ctx.Err() == nil {
		log.Warn("cannot watch the repository; only polling it", "error", err)
	}
}

func (p *poller) run(ctx context.Context) {
	for {
		last, sync := p.latest.Get(), p.requested.Load()
		if sync != last.Sync && sync > p.answered.Load() {
			p.content.EndPause()
		}
		tip, err := p.fetch(ctx)
		if ctx.Err() != nil {
			return
		}
		var signature commits.Signature
		if err == nil {
			signature, err = p.content.Signature(tip.ID)
		}
		if err != nil || tip != last.Tip || sync != last.Sync || !signature.Equal(last.Signature) {
			next := last.Then(sync, tip, err, time.Now())
			next.Signature = signature
			p.latest.Set(next)
		}
		pause := p.every
		if err != nil {
			pause = min(pause, retryEvery)
		}
		select {
		case <-ctx.Done():
			return
		case <-p.now:
		case <-time.After(pause):
		}
	}
}

// fetch tries twice to read the tip, since a clone that turns out to be damaged is rebuilt by the next fetch.
func (p *poller) fetch(ctx context.Context) (tip *commits.Commit, err error) {
	for range 2 {
		id, fetchErr := p.content.Fetch(ctx)
		if fetchErr != nil {
			return nil, fetchErr
		}
		tip, err = p.content.Load(id)
		if err == nil {
			break
		}
	}
	return tip, err
}
