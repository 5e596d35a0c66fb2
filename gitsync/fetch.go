package gitsync

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"steward/gitsync/internal/store"
)

// Fetch brings the clone up to date and returns the branch's tip. It gives up
// on a remote that falls silent, so ctx needs no deadline. Any error is a [*FetchError].
//
// After a failure it leaves a server alone for a while, and returns that failure
// again. So callers may retry as often as they like.
func (s *Source) Fetch(ctx context.Context) (commit string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(s.lifetime, cancel)
	defer stop()
	if err := s.fetching.Acquire(ctx, 1); err != nil {
		return "", newFetchError(ctx, s.cfg.URL, err)
	}
	defer s.fetching.Release(1)
	if err := s.lifetime.Err(); err != nil {
		return "", newFetchError(ctx, s.cfg.URL, err)
	}
	if failed := s.fetchUnlessPaused(ctx); failed != nil {
		return "", failed
	}
	return s.store.Current().Tip().String(), nil
}

// EndPause makes the next Fetch that begins ask the server, even if that has asked for a pause.
// It is for when a person wants to know now.
func (s *Source) EndPause() { s.pauseEnded.Store(true) }

// fetchUnlessPaused keeps to the backoff, of which a local repository needs none. The caller holds s.fetching.
func (s *Source) fetchUnlessPaused(ctx context.Context) *FetchError {
	if s.server == nil {
		return s.fetch(ctx)
	}
	credentials := s.server.Credentials()
	pauseEnded := s.pauseEnded.Swap(false)
	if !pauseEnded && s.backoff.holds(time.Now(), credentials) {
		return s.backoff.last.err
	}
	failed := s.fetch(ctx)
	if failed == nil {
		s.backoff = backoff{}
		return nil
	}
	if failed.Kind == FetchCanceled && pauseEnded {
		s.EndPause() // The person has had no answer yet.
	}
	if failed.Kind.isRefusal() {
		failed.Cause = fmt.Errorf("%w; the next try may be minutes away, or at once with `stewardd sync`", failed.Cause)
	}
	s.backoff = s.backoff.after(attempt{err: failed, ended: time.Now(), credentials: credentials}, rand.Float64())
	return failed
}

func (s *Source) fetch(ctx context.Context) *FetchError {
	update := s.update
	if s.store.Current().Damaged() {
		update = s.rebuild
	}
	if err := update(s.pullFunc(ctx)); err != nil {
		return newFetchError(ctx, s.cfg.URL, err)
	}
	return nil
}

// update adds what is new to the clone.
func (s *Source) update(pull store.PullFunc) error {
	moved, err := s.store.Update(pull)
	if moved {
		s.saveInBackground()
		s.compactIfDue()
	}
	return err
}

// rebuild clones afresh, and swaps the new clone in.
func (s *Source) rebuild(pull store.PullFunc) error {
	rebuild := s.store.NewRebuild()
	defer rebuild.Close()
	if err := rebuild.Pull(pull); err != nil {
		return err
	}
	if err := rebuild.Commit(); err != nil {
		return err
	}
	s.cfg.Log.Info("rebuilt the clone", "reason", "it was damaged")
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
