package commits

import (
	"context"
	"errors"
	"slices"
	"sync"

	"steward/gitsync"
	"steward/internal/record"
	"steward/manifest"
)

// cached covers the accepted commit, the announced one, and the old versions in a rollout.
const cached = 8

// Library reads the commits of this machine's clone.
type Library struct {
	*gitsync.Source
	env       string
	obtaining chan struct{}

	mu sync.Mutex
	// recent has the latest used commit last.
	recent []*Commit
}

// New returns a library that reads commits for an environment.
func New(source *gitsync.Source, env string) *Library {
	return &Library{Source: source, env: env, obtaining: make(chan struct{}, 1)}
}

// Load reads a commit without using the network. An error means that the clone lacks it or is
// damaged, which a fetch may mend. It never means that the commit is bad.
func (l *Library) Load(id string) (*Commit, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.recent, func(c *Commit) bool { return c.ID == id }); i >= 0 {
		commit := l.recent[i]
		l.recent = append(slices.Delete(l.recent, i, i+1), commit)
		return commit, nil
	}
	snapshot, err := l.Snapshot(id)
	if refused, is := errors.AsType[*gitsync.CommitError](err); is {
		// This verdict is not cached, since the signer's key can be added to the host's list.
		return &Commit{ID: id, Errors: []record.Reason{{Code: record.UnusableCommit, Value: refused.Error()}}}, nil
	}
	if err != nil {
		return nil, err
	}
	repo, problems := manifest.Load(snapshot, l.env)
	if err := snapshot.Err(); err != nil {
		return nil, err
	}
	commit := Of(id, repo, problems)
	commit.Subject, commit.Message, commit.Time = snapshot.Subject, snapshot.Message, snapshot.Time
	if len(l.recent) == cached {
		l.recent = slices.Delete(l.recent, 0, 1)
	}
	l.recent = append(l.recent, commit)
	return commit, nil
}

// Find is [Library.Load] for a caller to whom it is all the same why a commit is not at hand. It is then nil.
func (l *Library) Find(id string) *Commit {
	commit, _ := l.Load(id)
	return commit
}

// Obtain fetches unless the clone has a commit. Callers that lack the same one share a fetch.
func (l *Library) Obtain(ctx context.Context, id string) error {
	if l.Find(id) != nil {
		return nil
	}
	select {
	case l.obtaining <- struct{}{}:
		defer func() { <-l.obtaining }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.Find(id) != nil {
		return nil
	}
	if _, err := l.Fetch(ctx); err != nil {
		return err
	}
	_, err := l.Load(id)
	return err
}

// FetchFailure is the reason for an error from fetching the tip or from reading it.
func FetchFailure(err error) record.Reason {
	if failed, is := errors.AsType[*gitsync.FetchError](err); is {
		return record.Reason{Code: record.FetchFailed, Value: failed.Remote + ": " + failed.Cause.Error()}
	}
	return record.Reason{Code: record.FetchFailed, Value: "the tip: " + err.Error()}
}
