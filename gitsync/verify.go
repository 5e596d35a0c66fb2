package gitsync

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"steward/gitsync/internal/objects"
	"steward/gitsync/internal/signers"
)

// Verify returns no error if a commit of the clone is signed by a key that is allowed now, or if no signature
// is required. That is the test for a new commit. expires is when its key can sign no more, or zero if that
// is never or not known. A file of keys that cannot be used is no fault of the commit, and gives no [*CommitError].
func (s *Source) Verify(commit string) (expires time.Time, err error) {
	id, err := parseHash(commit)
	if err != nil || s.cfg.AllowedSigners == "" {
		return time.Time{}, err
	}
	allowed, err := signers.Read(s.cfg.AllowedSigners)
	if err != nil {
		return time.Time{}, err
	}
	clone := s.store.Current()
	parsed, err := objects.Commit(clone, id)
	if err != nil {
		return time.Time{}, err
	}
	content, err := objects.Content(clone, id)
	if err != nil {
		return time.Time{}, err
	}
	expires, err = allowed.Verify(content, parsed.Committer.When)
	if err != nil && mayBeAForges(parsed) && !errors.Is(err, signers.ErrExpired) {
		err = fmt.Errorf("%w; if a forge made this commit, do not allow the forge's key, but push a signed commit on top", err)
	}
	if err != nil {
		return expires, &CommitError{Kind: CommitUnsigned, Commit: id.String(), Cause: err}
	}
	return expires, nil
}

// mayBeAForges reports whether a commit looks like a forge's merge, squash, rebase or edit. It only chooses a hint.
func mayBeAForges(commit *object.Commit) bool {
	return len(commit.ParentHashes) > 1 || commit.Committer.Email != commit.Author.Email
}

// checkUsable is the test for a commit that content is taken from. What the cluster runs must stay usable
// when a key lapses, so it also passes one whose key has only expired, and one that passed here before.
func (s *Source) checkUsable(id plumbing.Hash) error {
	if s.cfg.AllowedSigners == "" || s.store.WasVerified(id.String()) {
		return nil
	}
	if _, err := s.Verify(id.String()); err != nil && !errors.Is(err, signers.ErrExpired) {
		return err
	}
	s.store.NoteVerified(id.String())
	s.saveInBackground()
	return nil
}
