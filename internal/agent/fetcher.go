package agent

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"steward/internal/commits"
	"steward/internal/wake"
)

const (
	firstRefetch = 500 * time.Millisecond
	lastRefetch  = 15 * time.Second
)

// fetcher gets the commits that the loop lacks, beside it, so that a slow remote holds nothing up.
type fetcher struct {
	content Content
	log     *slog.Logger
	asked   wake.Signal
	wanted  *wake.Latest[[]string]
	// failed has, for each commit that the last attempt could not get, the reason.
	failed *wake.Latest[map[string]string]
}

func newFetcher(content Content, changed wake.Signal, log *slog.Logger) *fetcher {
	asked := wake.NewSignal()
	return &fetcher{content, log, asked, wake.NewLatest[[]string](asked), wake.NewLatest[map[string]string](changed)}
}

func (f *fetcher) want(ids []string) {
	if !slices.Equal(ids, f.wanted.Get()) {
		f.wanted.Set(ids)
	}
}

func (f *fetcher) run(ctx context.Context) {
	pause, retry := firstRefetch, time.AfterFunc(time.Hour, f.asked.Notify)
	defer retry.Stop()
	for f.asked.Wait(ctx) {
		wanted := f.wanted.Get()
		if len(wanted) == 0 {
			pause = firstRefetch
			continue
		}
		failed := f.fetch(ctx, wanted)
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
