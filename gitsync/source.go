package gitsync

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/sync/semaphore"

	"steward/gitsync/internal/local"
	"steward/gitsync/internal/objects"
	"steward/gitsync/internal/signers"
	"steward/gitsync/internal/store"
	"steward/gitsync/internal/wire"
)

// A Source is a clone of one branch.
type Source struct {
	cfg   Config
	store *store.Store

	// Commits come from exactly one of these, and the other is nil.
	server *wire.Client
	local  *local.Remote

	// fetching lets one goroutine at a time move the clone's tip. It is the only
	// lock that is held while waiting for the network, and no reader takes it.
	fetching *semaphore.Weighted
	// backoff is guarded by fetching. pauseEnded lets one fetch pass it.
	backoff    backoff
	pauseEnded atomic.Bool
	// maxPacks is how many packs the clone may have before it is compacted.
	maxPacks   int
	compacting atomic.Bool

	// lifetime ends when Close begins. closing orders that against the start of
	// each goroutine in background, which Close waits for.
	lifetime   context.Context
	cancel     context.CancelFunc
	closing    sync.Mutex
	background sync.WaitGroup
}

// Open checks the configuration and loads the clone in cfg.Dir, if there is
// one. It does not use the network.
func Open(cfg Config) (*Source, error) {
	cfg = cfg.normalized()
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	s := &Source{cfg: cfg, fetching: semaphore.NewWeighted(1), maxPacks: defaultMaxPacks}
	if err := s.setRemote(); err != nil {
		return nil, err
	}
	if cfg.AllowedSigners != "" {
		if _, err := signers.Read(cfg.AllowedSigners); err != nil {
			return nil, err
		}
	}
	var err error
	s.store, err = store.Open(store.Config{Dir: cfg.Dir, Repository: Identity(cfg.URL), Cache: cfg.cache, Log: cfg.Log})
	if err != nil {
		return nil, err
	}
	s.lifetime, s.cancel = context.WithCancel(context.Background())
	return s, nil
}

func (s *Source) setRemote() error {
	address, err := parseURL(s.cfg.URL)
	if err != nil {
		return err
	}
	if address.Scheme == "file" {
		s.local = &local.Remote{Dir: address.Path, Branch: s.cfg.Branch}
		return nil
	}
	s.server, err = wire.NewClient(wire.Config{
		URL:        address,
		Branch:     s.cfg.Branch,
		Token:      s.cfg.Token,
		TokenFile:  s.cfg.TokenFile,
		Username:   s.cfg.Username,
		CAFile:     s.cfg.CAFile,
		SSHKey:     s.cfg.SSHKey,
		KnownHosts: s.cfg.KnownHosts,
		Dial:       s.cfg.dial,
	})
	return err
}

// Snapshot returns a commit, named by its full hash, without using the network.
// A commit that must not be used gives a [*CommitError].
func (s *Source) Snapshot(commit string) (*Snapshot, error) {
	id, err := parseHash(commit)
	if err != nil {
		return nil, err
	}
	clone, err := s.cloneWith(id)
	if err != nil {
		return nil, err
	}
	if err := s.checkUsable(id); err != nil {
		return nil, err
	}
	return newSnapshot(clone, id, s.cfg.Path)
}

// Keep replaces the set of commits that survive compaction and force-pushes,
// across restarts too. It does not fetch those that the clone lacks.
func (s *Source) Keep(commits ...string) {
	commits = slices.Compact(slices.Sorted(slices.Values(commits)))
	commits = slices.DeleteFunc(commits, func(commit string) bool { return !plumbing.IsHash(commit) })
	for _, commit := range commits {
		// This copies it from a local repository. If that fails, Snapshot will say so.
		_, _ = s.cloneWith(plumbing.NewHash(commit))
	}
	changed := s.store.Keep(commits)
	if changed {
		s.saveInBackground()
	}
}

// Descends reports whether ancestor, which may be an abbreviated hash, is
// commit or in its history.
func (s *Source) Descends(commit, ancestor string) (bool, error) {
	id, err := parseHash(commit)
	if err != nil {
		return false, err
	}
	if !objects.IsAbbreviation(ancestor) {
		return false, fmt.Errorf("%q is not a commit hash: want 4 to 40 hex digits", ancestor)
	}
	ancestor = strings.ToLower(ancestor)
	if strings.HasPrefix(id.String(), ancestor) {
		return true, nil
	}
	clone := s.store.Current()
	if !clone.Has(id) {
		return false, missingError(id)
	}
	for earlier, err := range objects.History(clone, id) {
		if err != nil {
			return false, err
		}
		if strings.HasPrefix(earlier.Hash.String(), ancestor) {
			return true, nil
		}
	}
	if clone.Damaged() {
		return false, ErrDamaged // The answer may lie in what was lost.
	}
	return false, nil
}

// Watch calls changed when the branch of a local repository is first seen and
// whenever it moves. It returns nil when ctx ends, which is all that it waits
// for when the repository is remote.
func (s *Source) Watch(ctx context.Context, changed func()) error {
	if s.local != nil {
		return s.local.Watch(ctx, changed)
	}
	<-ctx.Done()
	return nil
}

// Close ends any fetch and saves the clone. Snapshots cannot be read after it.
func (s *Source) Close() error {
	s.closing.Lock()
	s.cancel()
	s.closing.Unlock()
	s.background.Wait()
	_ = s.fetching.Acquire(context.Background(), 1) // It fails only when its context ends.
	defer s.fetching.Release(1)
	if s.server != nil {
		s.server.Close()
	}
	return s.store.Close()
}

// inBackground runs task in a goroutine that Close waits for, unless Close has begun.
func (s *Source) inBackground(task func()) {
	s.closing.Lock()
	defer s.closing.Unlock()
	if s.lifetime.Err() == nil {
		s.background.Go(task)
	}
}

// saveInBackground keeps the disk's latency off the path from a push to a running unit.
func (s *Source) saveInBackground() {
	s.inBackground(func() {
		if err := s.store.Save(); err != nil {
			s.cfg.Log.Warn("cannot save the clone", "error", err)
		}
	})
}

// cloneWith returns a clone that has the commit and its files. A fetch from a
// local repository takes only the tip's files, so others are copied here.
func (s *Source) cloneWith(id plumbing.Hash) (*store.Clone, error) {
	clone := s.store.Current()
	err := checkComplete(clone, id)
	if s.local == nil || !errors.Is(err, ErrMissing) {
		return clone, err
	}
	clone, err = s.store.Import(func(have *store.Clone, w io.Writer) error { return s.local.Export(id, have, w) })
	if err != nil {
		return nil, fmt.Errorf("%w: %w", missingError(id), err)
	}
	s.saveInBackground()
	return clone, nil
}

// checkComplete returns nil if the clone has the commit and its files.
func checkComplete(clone *store.Clone, id plumbing.Hash) error {
	if !clone.Has(id) {
		return missingError(id)
	}
	commit, err := objects.Commit(clone, id)
	if err != nil {
		return err
	}
	if !clone.Has(commit.TreeHash) {
		return missingError(id)
	}
	return nil
}

func parseHash(commit string) (plumbing.Hash, error) {
	if !plumbing.IsHash(commit) {
		return plumbing.ZeroHash, fmt.Errorf("%q is not a commit hash: want 40 hex digits", commit)
	}
	return plumbing.NewHash(commit), nil
}

func missingError(id plumbing.Hash) error {
	return fmt.Errorf("commit %.7s is %w", id, ErrMissing)
}
