package store

import (
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"steward/gitsync/internal/objects"
)

// A Rebuild is a new clone that grows beside the current one, unseen by readers.
// One goroutine uses it, and ends it with Close.
type Rebuild struct {
	store *Store
	clone *Clone // nil once it has become the current one
	// shared is how many of its first packs are also the old clone's.
	shared int
}

// NewRebuild starts from an empty clone.
func (s *Store) NewRebuild() *Rebuild {
	return &Rebuild{store: s, clone: newClone(s.cfg.Cache)}
}

// Pull brings the new clone up to date.
func (r *Rebuild) Pull(pull PullFunc) error {
	added, tip, err := r.store.pullPack(r.clone, pull)
	if err != nil {
		return err
	}
	r.clone = r.clone.with(added, tip)
	return nil
}

// Commit copies the kept commits into the new clone, makes it the current one
// and deletes the old. If the copying fails, the old one stays current.
func (r *Rebuild) Commit() error {
	s := r.store
	s.swapping.Lock()
	defer s.swapping.Unlock()

	// The old tip is copied too, because the caller may not have had time to keep it.
	old := s.Current()
	for _, commit := range append(slices.Clone(s.kept), old.tip.String()) {
		if err := r.copyCommit(old, plumbing.NewHash(commit)); err != nil {
			return err
		}
	}

	s.mu.Lock()
	s.current = r.clone
	s.mu.Unlock()
	r.clone = nil
	if err := s.Save(); err != nil {
		return err
	}
	// The old packs stay open for their readers. The garbage collector closes each after its last.
	// The newest goes first, so that no pack which a crash leaves has lost what it builds on.
	for _, p := range slices.Backward(old.packs[r.shared:]) {
		removePack(p.path)
	}
	return nil
}

// copyCommit copies what the new clone lacks of a commit, as after a
// force-push. A commit that old cannot give whole is left behind.
func (r *Rebuild) copyCommit(old *Clone, id plumbing.Hash) error {
	if !old.Has(id) {
		return nil
	}
	if commit, err := objects.Commit(old, id); err == nil && !old.Has(commit.TreeHash) {
		return nil // Its files were never here, which is no damage.
	}
	source := copySource{old}
	missing, err := objects.Missing(old, r.clone, id)
	if err == nil {
		err = source.verify(missing)
	}
	if err != nil {
		r.store.cfg.Log.Warn("lost a commit that the branch no longer has", "commit", id.String(), "error", err)
		return nil
	}
	added, err := r.store.writePack(func(w io.Writer) error { return objects.WritePack(w, source, missing) })
	if err != nil {
		return err
	}
	r.clone = r.clone.with(added, r.clone.tip)
	return nil
}

// Close deletes the new clone, unless it has become the current one.
func (r *Rebuild) Close() {
	if r.clone == nil {
		return
	}
	for _, p := range slices.Backward(r.clone.packs[r.shared:]) {
		p.close()
		removePack(p.path)
	}
}
