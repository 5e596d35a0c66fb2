package main

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"steward/executor"
	"steward/gitsync"
	"steward/internal/commits"
	"steward/internal/record"
	"steward/internal/wake"
)

// fetchTime is what a simulated fetch takes: the floor for a real one.
const fetchTime = 15 * time.Millisecond

// systemd stands in for a machine's: whatever it is given runs at once.
type systemd struct {
	changed wake.Signal
	started func(unit string)

	mu     sync.Mutex
	status executor.Status
	goals  int
}

func (s *systemd) Set(goal executor.Goal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := executor.Status{Serial: goal.Serial}
	for _, c := range goal.Copies {
		i := slices.IndexFunc(s.status.Copies, func(old executor.CopyStatus) bool { return old.Name == c.Name })
		switch {
		case c.Content != nil && (i < 0 || s.status.Copies[i].Hash != c.Content.Hash):
			next.Copies = append(next.Copies, executor.CopyStatus{
				Name: c.Name, Hash: c.Content.Hash, Run: c.Content.Hash, State: record.Running, Load: "loaded", Active: "active", Sub: "running",
			})
			s.started(c.Name)
		case i >= 0:
			next.Copies = append(next.Copies, s.status.Copies[i])
		}
	}
	slices.SortFunc(next.Copies, func(a, b executor.CopyStatus) int { return strings.Compare(a.Name, b.Name) })
	s.status, s.goals = next, s.goals+1
	s.changed.Notify()
}

func (s *systemd) Status() executor.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

func (s *systemd) Changed() <-chan struct{}        { return s.changed }
func (*systemd) Foreign(iter.Seq[string]) []string { return nil }
func (*systemd) ShuttingDown(context.Context) bool { return false }

// clone stands in for a machine's own. It hands out what one shared clone has read, but only after a fetch.
type clone struct {
	*commits.Cache
	fetched func()
	held    sync.Map
}

func (c *clone) Load(id string) (*commits.Commit, error) {
	if _, ok := c.held.Load(id); !ok {
		return nil, gitsync.ErrMissing
	}
	return c.Cache.Load(id)
}

func (c *clone) Obtain(ctx context.Context, id string) error {
	if _, ok := c.held.Load(id); !ok && wake.Pause(ctx, fetchTime) {
		c.held.Store(id, true)
		c.fetched()
	}
	return ctx.Err()
}

func (*clone) Keep(...string) {}
