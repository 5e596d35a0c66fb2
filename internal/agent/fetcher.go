package agent

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"steward/internal/commits"
	"steward/internal/wake"
)

const (
	// headStart leaves Git to the machines that have a unit to start.
	headStart    = 100 * time.Millisecond
	firstRefetch = 500 * time.Millisecond
	lastRefetch  = 15 * time.Second
)

// fetchNeed is the commits that the machine lacks.
type fetchNeed struct {
	ids []string
	// within is the time over which machines spread a fetch that only makes them ready for a failover.
	within time.Duration
}

// fetcher gets the commits that the loop lacks, beside it, so that a slow remote holds nothing up.
type fetcher struct {
	content Content
	log     *slog.Logger
	asked   wake.Signal
	need    *wake.Latest[fetchNeed]
	// failed has, for each commit that the last attempt could not get, the reason.
	failed *wake.Latest[map[string]string]
}

func newFetcher(content Content, changed wake.Signal, log *slog.Logger) *fetcher {
	asked := wake.NewSignal()
	return &fetcher{content, log, asked, wake.NewLatest[fetchNeed](asked), wake.NewLatest[map[string]string](changed)}
}

func (f *fetcher) want(need fetchNeed) {
	if last := f.need.Get(); !slices.Equal(need.ids, last.ids) || need.within != last.within {
		f.need.Set(need)
	}
}

func (f *fetcher) run(ctx context.Context) {
	pause, retry := firstRefetch, time.AfterFunc(time.Hour, f.asked.Notify)
	defer retry.Stop()
	var turn time.Time // later commits do not put it off
	for f.asked.Wait(ctx) {
		need := f.need.Get()
		if len(need.ids) == 0 {
			pause, turn = firstRefetch, time.Time{}
			continue
		}
		if need.within > 0 && turn.IsZero() {
			turn = time.Now().Add(headStart + rand.N(need.within))
		}
		if need.within > 0 && time.Now().Before(turn) {
			retry.Reset(time.Until(turn))
			continue
		}
		failed := f.fetch(ctx, need.ids)
		if ctx.Err() != nil {
			return
		}
		for id, reason := range failed {
			if f.failed.Get()[id] != reason {
				f.log.Error("cannot get a commit", "commit", commits.Short(id), "error", reason)
			}
		}
		f.failed.Set(failed)
		retry.Reset(pause)
		pause = min(2*pause, lastRefetch)
	}
}

func (f *fetcher) fetch(ctx context.Context, wanted []string) map[string]string {
	failed := map[string]string{}
	for _, id := range wanted {
		if err := f.content.Obtain(ctx, id); err != nil {
			failed[id] = fmt.Sprintf("cannot get commit %s: %v", commits.Short(id), err)
		}
	}
	return failed
}
