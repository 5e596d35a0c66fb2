// Package leader runs the leader's loop: it reads the store, calls the planner, and writes.
//
// Where units go and when they may start are the planner's decisions. This package adds only what
// a pure function cannot have: fetches, clocks and writes.
package leader

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"steward/internal/cluster"
	"steward/internal/commits"
	"steward/internal/wake"
	"steward/manifest"
)

const (
	retryPause = 200 * time.Millisecond
	// standBack gives other machines the time to take a leadership that this one gave up.
	standBack = time.Second
)

// Content is where the leader gets commits.
type Content interface {
	Fetch(ctx context.Context) (string, error)
	Load(id string) (*commits.Commit, error)
	Repo(id string) *manifest.Repo
	Descends(commit, ancestor string) (bool, error)
	Watch(ctx context.Context, changed func()) error
}

// Config is what a machine needs in order to lead.
type Config struct {
	Store   *cluster.Store
	Content Content
	Source  cluster.Source
	Poll    time.Duration
	// ForgetAfter is how long a machine without an overlay may be absent before its records go.
	ForgetAfter time.Duration
	// Servers is the number of embedded servers: 0 with an external etcd or on a lone machine.
	Servers int
	Lone    bool
	// Signed says that commits must be signed, so that going back to an old one needs approval.
	Signed bool
	Log    *slog.Logger
}

// Run campaigns, and leads whenever it wins, until ctx ends with the session.
func (c Config) Run(ctx context.Context, session *cluster.Session) {
	for ctx.Err() == nil {
		won, err := session.Campaign(ctx, c.eligible)
		if err != nil {
			wake.Pause(ctx, retryPause)
		}
		if won == nil {
			continue
		}
		c.Log.Info("leading the cluster")
		err = newTerm(c, won).run(ctx)
		if ctx.Err() != nil {
			return
		}
		c.Log.Warn("no longer leading", "reason", err)
		if !errors.Is(err, errDeposed) {
			_ = won.Resign(ctx) // if this fails, the next campaign finds the leadership still its own
			wake.Pause(ctx, standBack)
		}
	}
}

func (c Config) eligible(ctx context.Context) (bool, error) {
	state, err := c.Store.Read(ctx, cluster.HeadOnly)
	if err == nil && state.Head.Mismatch(c.Source) != nil {
		state, err = c.Store.Read(ctx, cluster.Membership)
	}
	return err == nil && mayLead(state, c.Source), err
}

// mayLead lets a machine with another source lead only once every machine has that source, so
// that one host's slip cannot point the cluster at the wrong repository.
func mayLead(state *cluster.State, source cluster.Source) bool {
	if state.Head.Mismatch(source) == nil {
		return true
	}
	for _, m := range state.Machines {
		if m.Source != source {
			return false
		}
	}
	return true
}
