package store

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"steward/gitsync/internal/failure"
	"steward/gitsync/internal/objects"
)

// ErrReplaced means that a compaction is needless, because a rebuild has replaced the clone meanwhile.
var ErrReplaced = errors.New("the clone has been replaced")

// A Compaction merges a clone's later packs into one, without the network. It leaves out what neither
// the tip nor a kept commit leads to. One goroutine uses it, and ends it with Close.
type Compaction struct{ rebuild Rebuild }

// NewCompaction begins a compaction of old that leaves its first few packs as they are.
func (s *Store) NewCompaction(old *Clone, untouched int) *Compaction {
	start := *old
	start.packs = old.packs[:untouched]
	start.tip = plumbing.ZeroHash
	return &Compaction{Rebuild{store: s, clone: &start, shared: untouched}}
}

// Copy catches up with the current clone. Updates may go on meanwhile.
func (c *Compaction) Copy(ctx context.Context) error {
	s, next := c.rebuild.store, c.rebuild.clone
	old := s.Current()
	if old.damaged != next.damaged {
		return ErrReplaced
	}
	if old.tip == next.tip {
		return nil
	}
	groups, err := objects.MissingHistory(ctx, old, next, s.commitsInUse(old))
	if err != nil {
		if ctx.Err() == nil {
			old.damaged.Store(true) // A history that cannot be walked can only be made smaller by cloning afresh.
		}
		return err
	}
	added, err := s.writePack(func(w io.Writer) error { return repack(ctx, w, old, groups) })
	if failure.KindOf(err) == failure.Protocol {
		old.damaged.Store(true) // Only a delta that was copied as it is can break the new pack.
	}
	if err != nil {
		return err
	}
	c.rebuild.clone = next.with(added, old.tip)
	return nil
}

// Commit catches up once more, makes the result the current clone and deletes the packs that it replaces.
func (c *Compaction) Commit(ctx context.Context) error {
	if err := c.Copy(ctx); err != nil {
		return err
	}
	return c.rebuild.Commit()
}

// Close deletes the new packs, unless they have become the current clone's.
func (c *Compaction) Close() { c.rebuild.Close() }

// commitsInUse returns the tip and then the kept commits, as far as the clone has them.
func (s *Store) commitsInUse(clone *Clone) []plumbing.Hash {
	s.mu.Lock()
	kept := s.kept
	s.mu.Unlock()
	commits := []plumbing.Hash{clone.tip}
	for _, commit := range kept {
		commits = append(commits, plumbing.NewHash(commit))
	}
	return slices.DeleteFunc(commits, func(id plumbing.Hash) bool { return !clone.Has(id) })
}
