package agent

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"steward/internal/record"
	"steward/internal/wake"
	"steward/internal/words"
)

const (
	// headStart leaves Git to the machines that have a unit to start.
	headStart    = 100 * time.Millisecond
	firstRefetch = 500 * time.Millisecond
	lastRefetch  = 15 * time.Second
)

// fetcher gets the commits that the loop lacks, beside it, so that a slow remote holds nothing up.
type fetcher struct {
	content Content
	log     *slog.Logger
	asked   wake.Signal
	need    *wake.Latest[FetchNeed]
	// failed has, for each commit that the last attempt could not get, the reason.
	failed *wake.Latest[map[string]record.Reason]
}

func newFetcher(content Content, changed wake.Signal, log *slog.Logger) *fetcher {
	asked := wake.NewSignal()
	return &fetcher{content, log, asked, wake.NewLatest[FetchNeed](asked), wake.NewLatest[map[string]record.Reason](changed)}
}

func (f *fetcher) want(need FetchNeed) {
	if last := f.need.Get(); !slices.Equal(need.Commits, last.Commits) || need.Within != last.Within {
		f.need.Set(need)
	}
}

func (f *fetcher) run(ctx context.Context) {
	retry := wake.NewAlarm(f.asked)
	defer retry.Stop()
	pause := firstRefetch
	// turn is when a fetch that nothing waits for is due. Later commits do not put it off.
	var turn time.Time
	for f.asked.Wait(ctx) {
		need := f.need.Get()
		if len(need.Commits) == 0 {
			pause, turn = firstRefetch, time.Time{}
			continue
		}
		if need.Within > 0 && turn.IsZero() {
			turn = time.Now().Add(headStart + rand.N(need.Within))
		}
		if need.Within > 0 && time.Now().Before(turn) {
			retry.Set(turn)
			continue
		}
		failed := f.fetch(ctx, need.Commits)
		if ctx.Err() != nil {
			return
		}
		for id, reason := range failed {
			if !f.failed.Get()[id].Equal(reason) {
				f.log.Error("cannot get a commit", "commit", words.Short(id), "error", reason.Detail)
			}
		}
		f.failed.Set(failed)
		retry.Set(time.Now().Add(pause))
		pause = min(2*pause, lastRefetch)
	}
}

func (f *fetcher) fetch(ctx context.Context, wanted []string) map[string]record.Reason {
	failed := map[string]record.Reason{}
	for _, id := range wanted {
		if err := f.content.Obtain(ctx, id); err != nil {
			failed[id] = record.Reason{Code: record.CannotGetCommit, Commit: id, Detail: err.Error()}
		}
	}
	return failed
}
