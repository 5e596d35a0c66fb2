package gitsync

import (
	"context"
	"errors"
	"fmt"

	"steward/gitsync/internal/failure"
	"steward/gitsync/internal/objects"
)

var (
	// ErrMissing means that the clone does not hold a commit. A Fetch may bring it.
	ErrMissing = errors.New("not in this machine's clone")
	// ErrDamaged blames the clone, not the commit. The next Fetch rebuilds it.
	ErrDamaged = objects.ErrDamaged
	// ErrNoPath matches a [CommitError] of kind [CommitNoPath].
	ErrNoPath = errors.New("no such folder")
	// ErrUnsigned matches a [CommitError] of kind [CommitUnsigned].
	ErrUnsigned = errors.New("not signed by an allowed key")
)

// A FetchKind says why a fetch failed. Its values are fixed words, fit to be stored.
type FetchKind string

const (
	// FetchUnreachable means that there was no connection, or that it broke or fell silent.
	FetchUnreachable = FetchKind(failure.Unreachable)
	// FetchAuthentication means that the server wants credentials, or refused those it was given.
	FetchAuthentication = FetchKind(failure.Authentication)
	// FetchHostKey means that the server's SSH host key is unknown, changed or revoked.
	FetchHostKey = FetchKind(failure.HostKey)
	// FetchTLS means that the server's certificate was refused, or that it does not keep to TLS.
	FetchTLS = FetchKind(failure.TLS)
	// FetchNoRepository means that there is no repository at the address.
	FetchNoRepository = FetchKind(failure.NoRepository)
	// FetchNoBranch means that the repository is empty, or lacks the branch.
	FetchNoBranch = FetchKind(failure.NoBranch)
	// FetchRateLimited means that the server has asked for fewer requests.
	FetchRateLimited = FetchKind(failure.RateLimited)
	// FetchRefused means that the server answered with an error of its own. Over
	// SSH and git://, that is also how it reports a missing repository.
	FetchRefused = FetchKind(failure.Refused)
	// FetchProtocol means that the answer was not valid in Git's protocol.
	FetchProtocol = FetchKind(failure.Protocol)
	// FetchUnsupported means that the repository or the server is of a sort that steward cannot read.
	FetchUnsupported = FetchKind(failure.Unsupported)
	// FetchSettings means that this host's token, authorities, SSH key or known hosts cannot be used.
	FetchSettings = FetchKind(failure.Settings)
	// FetchStorage means that the clone could not be written, or that it or a local repository could not be read.
	FetchStorage = FetchKind(failure.Storage)
	// FetchCanceled means that the caller's context ended, or that the Source was closed.
	FetchCanceled = FetchKind(failure.Canceled)
	// FetchOther is any other failure.
	FetchOther = FetchKind(failure.Other)
)

// A FetchError is the type of every error that [Source.Fetch] returns.
type FetchError struct {
	Kind FetchKind
	// Remote is the repository's address, without its credentials.
	Remote string
	// Cause says what went wrong and what to do about it. It does not repeat Remote.
	Cause error
}

func (e *FetchError) Error() string { return fmt.Sprintf("cannot fetch %s: %v", e.Remote, e.Cause) }

func (e *FetchError) Unwrap() error { return e.Cause }

// newFetchError classifies the failure of a fetch that ran within ctx.
func newFetchError(ctx context.Context, address string, cause error) *FetchError {
	kind := FetchOther
	switch {
	case ctx.Err() != nil, errors.Is(cause, context.Canceled):
		kind = FetchCanceled
	case failure.HasKind(cause):
		kind = FetchKind(failure.KindOf(cause))
	case errors.Is(cause, ErrDamaged):
		kind = FetchStorage
	}
	return &FetchError{Kind: kind, Remote: Redact(address), Cause: cause}
}

// A CommitKind says why a commit is refused. Its values are fixed words, fit to be stored.
type CommitKind string

const (
	// CommitUnsigned means that no key in [Config.AllowedSigners] signed the commit.
	CommitUnsigned CommitKind = "unsigned"
	// CommitNoPath means that the commit lacks the folder named by [Config.Path].
	CommitNoPath CommitKind = "no-path"
	// CommitFileTooLarge means that a file is over the limit of size. A large file
	// is harmless until it is read, so this kind comes from a [Snapshot]'s reads,
	// inside the [io/fs.PathError] that names the file.
	CommitFileTooLarge CommitKind = "file-too-large"
)

// A CommitError blames a commit, and not the clone or the remote: fetching
// again does not help.
type CommitError struct {
	Kind CommitKind
	// Commit is the full hash.
	Commit string
	// Folder is the folder that the commit lacks. It is set only for [CommitNoPath].
	Folder string
	// Cause gives the particulars. It does not repeat the other fields.
	Cause error
}

func (e *CommitError) Error() string {
	switch e.Kind {
	case CommitUnsigned:
		return fmt.Sprintf("commit %.7s is %v: %v", e.Commit, ErrUnsigned, e.Cause)
	case CommitNoPath:
		return fmt.Sprintf("commit %.7s has %v as %q: %v", e.Commit, ErrNoPath, e.Folder, e.Cause)
	default:
		return e.Cause.Error() // It follows the name of a file.
	}
}

func (e *CommitError) Unwrap() error { return e.Cause }

// Is makes the error match [ErrUnsigned] or [ErrNoPath], according to its kind.
func (e *CommitError) Is(target error) bool {
	switch e.Kind {
	case CommitUnsigned:
		return target == ErrUnsigned
	case CommitNoPath:
		return target == ErrNoPath
	default:
		return false
	}
}
