// Package commits gives the leader, the agent and the API one validated reading of each commit.
package commits

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"steward/gitsync"
	"steward/manifest"
	"steward/planner"
)

const (
	// cached covers the accepted commit, the announced one, and the old versions in a rollout.
	cached = 8
	// maxProblems keeps a rejection small enough for one etcd record.
	maxProblems = 200
)

// Commit is one commit as steward reads it.
type Commit struct {
	ID, Subject, Message string
	Time                 time.Time
	// Repo is nil if the commit must be rejected, and Problems then says why.
	Repo     *manifest.Repo
	Problems []string
}

// Library reads the commits of this machine's clone.
type Library struct {
	*gitsync.Source
	env       string
	obtaining chan struct{}

	mu     sync.Mutex
	recent []*Commit // the latest used is last
}

// New returns a library that reads commits for an environment.
func New(source *gitsync.Source, env string) *Library {
	return &Library{Source: source, env: env, obtaining: make(chan struct{}, 1)}
}

// Load reads a commit without using the network. An error means that the clone lacks it or is
// damaged, which a fetch may mend; it never means that the commit is bad.
func (l *Library) Load(id string) (*Commit, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.recent, func(c *Commit) bool { return c.ID == id }); i >= 0 {
		commit := l.recent[i]
		l.recent = append(slices.Delete(l.recent, i, i+1), commit)
		return commit, nil
	}
	snapshot, err := l.Snapshot(id)
	if errors.Is(err, gitsync.ErrNoPath) || errors.Is(err, gitsync.ErrUnsigned) {
		return &Commit{ID: id, Problems: []string{err.Error()}}, nil
	} else if err != nil {
		return nil, err
	}
	repo, problems := manifest.Load(snapshot, l.env)
	if err := snapshot.Err(); err != nil {
		return nil, err
	}
	commit := &Commit{ID: id, Subject: snapshot.Subject, Message: snapshot.Message, Time: snapshot.Time, Repo: repo, Problems: describe(problems.Errors())}
	if len(l.recent) == cached {
		l.recent = slices.Delete(l.recent, 0, 1)
	}
	l.recent = append(l.recent, commit)
	return commit, nil
}

// Repo is a commit's repository, or nil if this machine lacks or rejects it.
func (l *Library) Repo(id string) *manifest.Repo {
	commit, err := l.Load(id)
	if err != nil {
		return nil
	}
	return commit.Repo
}

// Obtain fetches unless the clone has a commit. Callers that lack the same one share a fetch.
func (l *Library) Obtain(ctx context.Context, id string) error {
	if _, err := l.Load(id); err == nil {
		return nil
	}
	select {
	case l.obtaining <- struct{}{}:
		defer func() { <-l.obtaining }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if _, err := l.Load(id); err == nil {
		return nil
	}
	if _, err := l.Fetch(ctx); err != nil {
		return err
	}
	_, err := l.Load(id)
	return err
}

// ApprovesRemoval reports whether the commit's message has the trailer that lets it stop most units.
func (c *Commit) ApprovesRemoval() bool { return removalTrailer.MatchString(c.Message) }

var removalTrailer = regexp.MustCompile(`(?im)^Steward-Approve[ \t]*:[ \t]*removal[ \t\r]*$`)

func describe(problems manifest.Problems) []string {
	var lines []string
	for _, p := range problems[:min(len(problems), maxProblems)] {
		lines = append(lines, p.String())
	}
	if more := len(problems) - maxProblems; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more; `stewardd check` prints them all", more))
	}
	return lines
}

// Short abbreviates a commit's ID for people.
func Short(id string) string { return id[:min(len(id), 7)] }

// Find renders a copy for its machine, or returns nil if no commit gives the hash that the leader
// got. It tries the accepted commit first, which usually does and is already read.
func Find(c planner.Copy, machine manifest.Machine, accepted string, read func(id string) *manifest.Repo) *manifest.Content {
	for _, id := range slices.Compact([]string{cmp.Or(accepted, c.Commit), c.Commit}) {
		repo := read(id)
		if u := repo.Unit(c.Unit); u != nil {
			if content := repo.Render(u, machine); content.Hash == c.Hash {
				return &content
			}
		}
	}
	return nil
}
