package gitsync

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
)

const (
	cacheSize = 8 * cache.MiByte
	minPacks  = 128      // a clone is compacted at between this many packs and twice as many
	minGrowth = 32 << 20 // or when it has doubled, and grown by this many bytes
)

// A clone is an immutable list of packs. Where it has a tree it has everything
// below it, and where it has a commit it has the commits before it.
type clone struct {
	packs   []*pack
	tip     plumbing.Hash
	cache   cache.Object
	damaged *atomic.Bool // shared with every clone that grew from the same start
}

func (s *Source) emptyClone() *clone {
	return &clone{cache: s.cache, damaged: new(atomic.Bool)}
}

// with returns c at another tip and with one more pack, unless p is nil.
func (c *clone) with(p *pack, tip plumbing.Hash) *clone {
	next := *c
	next.tip = tip
	if p != nil {
		next.packs = append(slices.Clip(c.packs), p)
	}
	return &next
}

func (c *clone) find(id plumbing.Hash) *pack {
	for _, p := range c.packs {
		if p.has(id) {
			return p
		}
	}
	return nil
}

func (c *clone) has(id plumbing.Hash) bool { return c.find(id) != nil }

// holds returns nil if c has the commit and its files.
func (c *clone) holds(id plumbing.Hash) error {
	if !c.has(id) {
		return missing(id)
	}
	commit, err := readCommit(c, id)
	if err == nil && !c.has(commit.TreeHash) {
		return missing(id)
	}
	return err
}

func (c *clone) object(id plumbing.Hash) (plumbing.EncodedObject, error) {
	if o, ok := c.cache.Get(id); ok {
		return o, nil
	}
	if p := c.find(id); p != nil {
		if o, err := p.object(id); err == nil && o.Hash() == id {
			return o, nil
		}
	}
	return nil, c.damage(id)
}

func (c *clone) size(id plumbing.Hash) (int64, error) {
	if o, ok := c.cache.Get(id); ok {
		return o.Size(), nil
	}
	if p := c.find(id); p != nil {
		if n, err := p.objectSize(id); err == nil {
			return n, nil
		}
	}
	return 0, c.damage(id)
}

func (c *clone) damage(id plumbing.Hash) error {
	c.damaged.Store(true)
	return fmt.Errorf("%w: object %.7s is unreadable; the next fetch rebuilds it", ErrDamaged, id)
}

func (c *clone) verify(ids []plumbing.Hash) error {
	for _, id := range ids {
		if _, err := c.object(id); err != nil {
			return err
		}
	}
	return nil
}

func (c *clone) bloated(maxPacks int) bool {
	if len(c.packs) == 0 {
		return false
	}
	var growth int64
	for _, p := range c.packs[1:] {
		growth += p.size
	}
	return len(c.packs) > maxPacks || growth > max(minGrowth, c.packs[0].size)
}

// discard deletes a clone that was never handed out.
func (c *clone) discard() {
	for _, p := range c.packs {
		p.close()
		p.remove()
	}
}
