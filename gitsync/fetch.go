package gitsync

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// A remote is where commits come from.
type remote interface {
	// pull returns the branch's tip. Unless that is have's tip, it writes a
	// pack of what have lacks to w.
	pull(ctx context.Context, have *clone, w io.Writer) (plumbing.Hash, error)
	close()
}

func newRemote(cfg Config) (remote, error) {
	u, err := parseURL(cfg.URL)
	if err != nil {
		return nil, err
	}
	var t transport
	switch u.Scheme {
	case "file":
		return &local{dir: u.Path, branch: cfg.Branch}, nil
	case "ssh":
		t = newSSH(u, cfg)
	case "git":
		t, err = newDaemon(u, cfg)
	default:
		t, err = newHTTP(u, cfg)
	}
	if err != nil {
		return nil, err
	}
	return &server{transport: t, branch: cfg.Branch, patience: patience}, nil
}

// Fetch brings the clone up to date and returns the branch's tip. It gives up
// on a remote that falls silent, so ctx needs no deadline.
func (s *Source) Fetch(ctx context.Context) (commit string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	if err := s.fetch(ctx); err != nil {
		return "", newFetchError(s.cfg.URL, err)
	}
	return s.current().tip.String(), nil
}

func (s *Source) fetch(ctx context.Context) error {
	if err := s.fetching.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.fetching.Release(1)
	if err := s.life.Err(); err != nil {
		return err
	}
	c := s.current()
	if c.damaged.Load() {
		return s.replace(ctx, s.emptyClone(), "it was damaged")
	}
	tip, p, err := s.pull(ctx, c)
	if err != nil || tip == c.tip {
		return err
	}
	s.mu.Lock()
	s.clone = s.clone.with(p, tip)
	s.mu.Unlock()
	s.saveSoon()
	if s.current().bloated(s.maxPacks) && s.compacting.CompareAndSwap(false, true) {
		s.spawn(func() {
			defer s.compacting.Store(false)
			if err := s.compact(s.life); err != nil && s.life.Err() == nil {
				s.cfg.Log.Warn("cannot compact the clone", "error", err)
			}
		})
	}
	return nil
}

// pull returns the branch's tip and a pack of what c lacks, or nil if it lacks nothing.
func (s *Source) pull(ctx context.Context, c *clone) (tip plumbing.Hash, p *pack, err error) {
	p, err = s.writePack(func(w io.Writer) error {
		tip, err = s.remote.pull(ctx, c, w)
		return err
	})
	return tip, p, err
}

// compact clones afresh. Fetches go on meanwhile, and wait only for the swap.
func (s *Source) compact(ctx context.Context) error {
	fresh := s.emptyClone()
	tip, p, err := s.pull(ctx, fresh)
	if err != nil {
		return err
	}
	fresh = fresh.with(p, tip)
	if err := s.fetching.Acquire(ctx, 1); err != nil {
		fresh.discard()
		return err
	}
	defer s.fetching.Release(1)
	return s.replace(ctx, fresh, "it had grown")
}

// replace brings fresh up to date, adds the kept commits and swaps it in. If
// that fails, the present clone stays. The caller holds s.fetching.
func (s *Source) replace(ctx context.Context, fresh *clone, reason string) error {
	tip, p, err := s.pull(ctx, fresh)
	if err != nil {
		fresh.discard()
		return err
	}
	s.copying.Lock()
	defer s.copying.Unlock()
	old := s.current()
	fresh, err = s.carryKept(old, fresh.with(p, tip))
	if err != nil {
		fresh.discard()
		return err
	}
	s.mu.Lock()
	s.clone = fresh
	s.mu.Unlock()
	if err := s.save(); err != nil {
		return err
	}
	for _, p := range old.packs {
		p.remove() // left open for snapshots; the garbage collector closes it after the last
	}
	s.cfg.Log.Info("rebuilt the clone", "reason", reason)
	return nil
}

// carryKept copies what the remote no longer has of the kept commits, and of
// the last tip, which the caller may not have had time to keep.
func (s *Source) carryKept(old, fresh *clone) (*clone, error) {
	for _, commit := range append(slices.Clone(s.keep), old.tip.String()) {
		id := plumbing.NewHash(commit)
		if !old.has(id) {
			continue
		}
		ids, err := lacking(old, fresh, id)
		if err == nil {
			err = old.verify(ids)
		}
		if err != nil {
			s.cfg.Log.Warn("lost a commit that the branch no longer has", "commit", commit, "error", err)
			continue
		}
		p, err := s.writePack(func(w io.Writer) error { return encodePack(w, old, ids) })
		if err != nil {
			return fresh, err
		}
		fresh = fresh.with(p, fresh.tip)
	}
	return fresh, nil
}

// importLocal copies a commit from a local repository, of which a fetch takes
// the whole history but only the tip's files.
func (s *Source) importLocal(l *local, id plumbing.Hash) (*clone, error) {
	s.copying.Lock()
	defer s.copying.Unlock()
	p, err := s.writePack(func(w io.Writer) error { return l.export(id, s.current(), w) })
	if err != nil {
		return nil, fmt.Errorf("%w: %w", missing(id), err)
	}
	s.mu.Lock()
	c := s.clone.with(p, s.clone.tip)
	s.clone = c
	s.mu.Unlock()
	s.saveSoon()
	return c, nil
}
