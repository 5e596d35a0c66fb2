package store

import (
	"io"
	"log/slog"
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
)

// Config says where a store lives and what it is a clone of.
type Config struct {
	// Dir holds the clone and nothing else.
	Dir string
	// Repository names what is cloned. A clone of another repository counts as damaged.
	Repository string
	// Cache is shared by all the store's clones, so it outlives a rebuild.
	Cache cache.Object
	Log   *slog.Logger
}

// A Store is a folder that holds a clone.
type Store struct {
	cfg Config

	// The locks are taken in this order.
	swapping sync.Mutex // keeps a rebuild's swap apart from Keep and Import
	saving   sync.Mutex // lets one Save run at a time
	mu       sync.Mutex // guards the fields below, and is never held during I/O

	current *Clone
	kept    []string
	// verified has the latest commits whose signatures have been found good, the oldest first.
	verified []string
}

// A PullFunc returns the branch's tip. Unless that is have's tip, it writes a
// self-contained pack of what have lacks to w.
type PullFunc func(have *Clone, w io.Writer) (tip plumbing.Hash, err error)

// Open loads the clone in cfg.Dir, or starts an empty one. Damage is no error:
// see [Clone.Damaged].
func Open(cfg Config) (*Store, error) {
	s := &Store{cfg: cfg}
	if err := s.load(); err != nil {
		return nil, err
	}
	return s, nil
}

// Current returns the clone as it is now.
func (s *Store) Current() *Clone {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// Update adds what pull brings to the current clone, and reports whether the tip moved.
func (s *Store) Update(pull PullFunc) (moved bool, err error) {
	have := s.Current()
	added, tip, err := s.pullPack(have, pull)
	if err != nil || tip == have.tip {
		return false, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = s.current.with(added, tip) // An Import may have added to it meanwhile.
	return true, nil
}

// Import adds the pack that export writes, leaves the tip where it is, and returns the result.
func (s *Store) Import(export func(have *Clone, w io.Writer) error) (*Clone, error) {
	s.swapping.Lock()
	defer s.swapping.Unlock()
	added, err := s.writePack(func(w io.Writer) error { return export(s.Current(), w) })
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = s.current.with(added, s.current.tip)
	return s.current, nil
}

// Keep replaces the sorted list of commits that survive a rebuild, and reports whether it changed.
func (s *Store) Keep(commits []string) (changed bool) {
	s.swapping.Lock()
	defer s.swapping.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	changed = !slices.Equal(s.kept, commits)
	s.kept = commits
	return changed
}

// maxVerified is how many verified commits are remembered, besides those that are kept.
const maxVerified = 256

// NoteVerified remembers that a commit's signature was good.
func (s *Store) NoteVerified(commit string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := max(0, len(s.verified)-maxVerified)
	kept := slices.DeleteFunc(slices.Clone(s.verified[:old]), func(id string) bool { return !slices.Contains(s.kept, id) })
	s.verified = slices.Concat(kept, s.verified[old:], []string{commit})
}

// WasVerified reports whether a commit is among those that [Store.NoteVerified] remembers.
func (s *Store) WasVerified(commit string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.verified, commit)
}

// Close saves the current clone and closes its files.
func (s *Store) Close() error {
	err := s.Save()
	for _, p := range s.Current().packs {
		p.close()
	}
	return err
}

// pullPack stores what pull writes. The pack is nil if have lacks nothing.
func (s *Store) pullPack(have *Clone, pull PullFunc) (*pack, plumbing.Hash, error) {
	var tip plumbing.Hash
	added, err := s.writePack(func(w io.Writer) (err error) {
		tip, err = pull(have, w)
		return err
	})
	return added, tip, err
}
