package commits

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"steward/gitsync"
	"steward/internal/record"
	"steward/manifest"
)

// cached covers the accepted commit, the announced one, and the old versions in a rollout.
const cached = 8

// Cache reads the commits of this machine's clone.
type Cache struct {
	*gitsync.Source
	env       string
	obtaining chan struct{}

	mu sync.Mutex
	// recent has the latest used commit last.
	recent []*Commit
}

// New returns a cache that reads commits for an environment.
func New(source *gitsync.Source, env string) *Cache {
	return &Cache{Source: source, env: env, obtaining: make(chan struct{}, 1)}
}

// Load reads a commit without using the network. An error means that the clone lacks it or is
// damaged, which a fetch may mend. It never means that the commit is bad.
func (c *Cache) Load(id string) (*Commit, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.recent, func(read *Commit) bool { return read.ID == id }); i >= 0 {
		commit := c.recent[i]
		c.recent = append(slices.Delete(c.recent, i, i+1), commit)
		return commit, nil
	}
	snapshot, err := c.Snapshot(id)
	if refused, is := errors.AsType[*gitsync.CommitError](err); is {
		// This verdict is not cached, since the signer's key can be added to the host's list.
		return &Commit{ID: id, Errors: []record.Reason{unusable(refused)}}, nil
	}
	if err != nil {
		return nil, err
	}
	repo, problems := manifest.Load(snapshot, c.env)
	if err := snapshot.Err(); err != nil {
		return nil, err
	}
	commit := Of(id, repo, problems)
	commit.Subject, commit.Message, commit.Time = snapshot.Subject, snapshot.Message, snapshot.Time
	if len(c.recent) == cached {
		c.recent = slices.Delete(c.recent, 0, 1)
	}
	c.recent = append(c.recent, commit)
	return commit, nil
}

// Signature is how a commit's signature stands with the keys that are allowed now. It is zero if none is required.
type Signature struct {
	// Refusal says why the commit may not be accepted, if it is not yet.
	Refusal record.Reason
	// Expires is when its key can sign no more. It is zero for never.
	Expires time.Time
}

// Equal reports whether two signatures stand alike.
func (s Signature) Equal(other Signature) bool {
	return s.Refusal.Equal(other.Refusal) && s.Expires.Equal(other.Expires)
}

// Signature checks a commit anew, since a key can lapse after the commit was read.
func (c *Cache) Signature(id string) (Signature, error) {
	expires, err := c.Verify(id)
	signature := Signature{Expires: expires.UTC()}
	if refused, is := errors.AsType[*gitsync.CommitError](err); is {
		signature.Refusal, err = unusable(refused), nil
	}
	return signature, err
}

func unusable(refused *gitsync.CommitError) record.Reason {
	return record.Reason{Code: record.UnusableCommit, Detail: refused.Error()}
}

// Find is [Cache.Load] for a caller to whom it is all the same why a commit is not at hand. It is then nil.
func (c *Cache) Find(id string) *Commit {
	commit, _ := c.Load(id)
	return commit
}

// Obtain fetches unless the clone has a commit. Callers that lack the same one share a fetch.
func (c *Cache) Obtain(ctx context.Context, id string) error {
	if c.Find(id) != nil {
		return nil
	}
	select {
	case c.obtaining <- struct{}{}:
		defer func() { <-c.obtaining }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.Find(id) != nil {
		return nil
	}
	if _, err := c.Fetch(ctx); err != nil {
		return err
	}
	_, err := c.Load(id)
	return err
}

// FetchFailure is the reason for an error from fetching the tip or from reading it.
func FetchFailure(err error) record.Reason {
	if failed, is := errors.AsType[*gitsync.FetchError](err); is {
		return record.Reason{Code: record.FetchFailed, Value: failed.Remote, Detail: failed.Cause.Error()}
	}
	return record.Reason{Code: record.FetchFailed, Detail: err.Error()}
}
