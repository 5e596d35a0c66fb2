package gitsync

import (
	"context"
	"errors"

	"steward/gitsync/internal/store"
)

const (
	// A clone is compacted when it has more than defaultMaxPacks packs,
	defaultMaxPacks = 64
	// or when it has doubled, and grown by minGrowth bytes.
	minGrowth = 32 << 20
)

// planCompaction decides whether a clone is to be compacted, and how many of its first packs then stay as they are.
//
// A pack stays until those after it hold half as many objects as it does. So a compaction mostly
// handles only the latest commits, and the times that an object is copied grow with the logarithm of the history.
func planCompaction(packs []store.PackUsage, maxPacks int) (untouched int, due bool) {
	if len(packs) == 0 {
		return 0, false
	}
	var later store.PackUsage
	untouched = len(packs) - 1
	for i := len(packs) - 1; i > 0; i-- {
		later.Objects += packs[i].Objects
		later.Bytes += packs[i].Bytes
		if 2*later.Objects >= packs[i-1].Objects {
			untouched = i - 1
		}
	}
	if later.Bytes > max(minGrowth, packs[0].Bytes) {
		return 0, true // What force-pushes have left behind may be in any pack.
	}
	return untouched, len(packs) > maxPacks
}

// compactIfDue starts a compaction in the background, unless one is running.
func (s *Source) compactIfDue() {
	clone := s.store.Current()
	untouched, due := planCompaction(clone.Usage(), s.maxPacks)
	if !due {
		return
	}
	alreadyRunning := s.compacting.Swap(true)
	if alreadyRunning {
		return
	}
	s.inBackground(func() {
		defer s.compacting.Store(false)
		err := s.compact(s.lifetime, clone, untouched)
		if err != nil && s.lifetime.Err() == nil && !errors.Is(err, store.ErrReplaced) {
			s.cfg.Log.Warn("cannot compact the clone", "error", err)
		}
	})
}

// compact merges packs without asking the remote for anything. Fetches go on meanwhile, and wait only for the last step.
func (s *Source) compact(ctx context.Context, clone *store.Clone, untouched int) error {
	compaction := s.store.NewCompaction(clone, untouched)
	defer compaction.Close()
	if err := compaction.Copy(ctx); err != nil {
		return err
	}
	if err := s.fetching.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.fetching.Release(1)
	return compaction.Commit(ctx)
}
