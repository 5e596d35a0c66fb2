package store

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"

	"steward/gitsync/internal/objects"
)

// A Clone is an immutable list of packs, and an [objects.Reader]. Where it has
// a tree it has everything below it, and where it has a commit it has the
// commits before it, though perhaps not their files. The same holds for its first
// few packs alone, however many are taken.
type Clone struct {
	packs []*pack // oldest first
	tip   plumbing.Hash
	cache cache.Object
	// damaged is shared with every Clone that grew from the same empty one.
	damaged *atomic.Bool
}

func newClone(objectCache cache.Object) *Clone {
	return &Clone{cache: objectCache, damaged: new(atomic.Bool)}
}

// with returns c at another tip and with one more pack, unless added is nil.
func (c *Clone) with(added *pack, tip plumbing.Hash) *Clone {
	next := *c
	next.tip = tip
	if added != nil {
		next.packs = append(slices.Clip(c.packs), added)
	}
	return &next
}

// Tip returns the branch's tip as last pulled, or the zero hash if there is none.
func (c *Clone) Tip() plumbing.Hash { return c.tip }

// Damaged reports whether the clone is known to have lost something, and so needs a [Rebuild].
func (c *Clone) Damaged() bool { return c.damaged.Load() }

// Recent returns up to limit commits: the tip and its nearest ancestors.
func (c *Clone) Recent(limit int) ([]plumbing.Hash, error) {
	if c.tip.IsZero() {
		return nil, nil
	}
	var recent []plumbing.Hash
	for commit, err := range objects.History(c, c.tip) {
		if err != nil {
			return nil, err
		}
		recent = append(recent, commit.Hash)
		if len(recent) == limit {
			break
		}
	}
	return recent, nil
}

// PackUsage is what a pack holds, and what it takes up on disk.
type PackUsage struct{ Objects, Bytes int64 }

// Usage returns the figures by which the caller decides on a [Compaction], for the oldest pack first.
func (c *Clone) Usage() []PackUsage {
	usage := make([]PackUsage, len(c.packs))
	for i, p := range c.packs {
		usage[i] = PackUsage{Objects: p.objects, Bytes: p.size}
	}
	return usage
}

// Has implements [objects.Reader].
func (c *Clone) Has(id plumbing.Hash) bool { return c.packWith(id) != nil }

// Object implements [objects.Reader].
func (c *Clone) Object(id plumbing.Hash) (plumbing.EncodedObject, error) {
	if cached, ok := c.cache.Get(id); ok {
		return cached, nil
	}
	p := c.packWith(id)
	if p == nil {
		return nil, c.markDamaged(id)
	}
	object, err := p.object(id)
	if err != nil || object.Hash() != id {
		return nil, c.markDamaged(id)
	}
	return object, nil
}

// Size implements [objects.Reader].
func (c *Clone) Size(id plumbing.Hash) (int64, error) {
	if cached, ok := c.cache.Get(id); ok {
		return cached.Size(), nil
	}
	p := c.packWith(id)
	if p == nil {
		return 0, c.markDamaged(id)
	}
	size, err := p.objectSize(id)
	if err != nil {
		return 0, c.markDamaged(id)
	}
	return size, nil
}

// packWith returns nil if no pack has the object.
func (c *Clone) packWith(id plumbing.Hash) *pack {
	for _, p := range c.packs {
		if p.has(id) {
			return p
		}
	}
	return nil
}

// markDamaged records that an object is unreadable, and returns the error for it.
func (c *Clone) markDamaged(id plumbing.Hash) error {
	c.damaged.Store(true)
	return fmt.Errorf("%w: object %.7s is unreadable; the next fetch rebuilds it", objects.ErrDamaged, id)
}
