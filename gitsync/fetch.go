package gitsync

import (
	"context"
	"io"
	"math/rand/v2"

	"github.com/go-git/go-git/v5/plumbing"

	"steward/gitsync/internal/store"
)

const (
	// A clone is compacted at between minPacks packs and twice as many,
	minPacks = 128
	// or when it has doubled, and grown by minGrowth bytes.
	minGrowth = 32 << 20
)

// randomMaxPacks differs between machines, so that they do not all compact on the same push.
func randomMaxPacks() int { return minPacks + rand.N(minPacks) }

// needsCompaction decides whether a clone has grown enough to be worth cloning afresh.
func needsCompaction(usage store.Usage, maxPacks int) bool {
	return usage.Packs > maxPacks || usage.AddedBytes > max(minGrowth, usage.InitialBytes)
}

// Fetch brings the clone up to date and returns the branch's tip. It gives up
// on a remote that falls silent, so ctx needs no deadline. Any error is a [*FetchError].
func (s *Source) Fetch(ctx context.Context) (commit string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(s.lifetime, cancel)
	defer stop()
	if err := s.fetch(ctx); err != nil {
		return "", newFetchError(ctx, s.cfg.URL, err)
	}
	return s.store.Current().Tip().String(), nil
}

func (s *Source) fetch(ctx context.Context) error {
	if err := s.fetching.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.fetching.Release(1)
	if err := s.lifetime.Err(); err != nil {
		return err
	}
	if s.store.Current().Damaged() {
		rebuild := s.store.NewRebuild()
		defer rebuild.Close()
		return s.finishRebuild(ctx, rebuild, "it was damaged")
	}
	moved, err := s.store.Update(s.pullFunc(ctx))
	if err != nil || !moved {
		return err
	}
	s.saveInBackground()
	if needsCompaction(s.store.Current().Usage(), s.maxPacks) {
		s.compactInBackground()
	}
	return nil
}

// pullFunc returns the way to pull from the remote within ctx.
func (s *Source) pullFunc(ctx context.Context) store.PullFunc {
	return func(have *store.Clone, w io.Writer) (plumbing.Hash, error) {
		if s.server != nil {
			return s.server.Pull(ctx, have, w)
		}
		tip, err := s.local.Tip()
		if err != nil || tip == have.Tip() {
			return tip, err
		}
		return tip, s.local.Export(tip, have, w)
	}
}

// compactInBackground starts a compaction, unless one is running.
func (s *Source) compactInBackground() {
	alreadyRunning := s.compacting.Swap(true)
	if alreadyRunning {
		return
	}
	s.inBackground(func() {
		defer s.compacting.Store(false)
		err := s.compact(s.lifetime)
		if err != nil && s.lifetime.Err() == nil {
			s.cfg.Log.Warn("cannot compact the clone", "error", err)
		}
	})
}

// compact clones afresh. Fetches go on meanwhile, and wait only for the last step.
func (s *Source) compact(ctx context.Context) error {
	rebuild := s.store.NewRebuild()
	defer rebuild.Close()
	if err := rebuild.Pull(s.pullFunc(ctx)); err != nil {
		return err
	}
	if err := s.fetching.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.fetching.Release(1)
	return s.finishRebuild(ctx, rebuild, "it had grown")
}

// finishRebuild brings a new clone up to date and swaps it in. The caller holds
// s.fetching, so the new tip is never older than one that Fetch has returned.
func (s *Source) finishRebuild(ctx context.Context, rebuild *store.Rebuild, reason string) error {
	if err := rebuild.Pull(s.pullFunc(ctx)); err != nil {
		return err
	}
	if err := rebuild.Commit(); err != nil {
		return err
	}
	s.cfg.Log.Info("rebuilt the clone", "reason", reason)
	return nil
}
