package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"

	"steward/internal/belief"
	"steward/internal/record"
	"steward/internal/wake"
)

const mirrorRetryInterval = 200 * time.Millisecond

// Mirror is a local copy of a scope that follows the store.
type Mirror struct {
	store   *Store
	scope   Scope
	changed wake.Signal

	mu    sync.Mutex
	state *record.State
}

// Mirror returns a mirror of a scope, which raises a signal after each change. It is empty until
// Run has read the store.
func (s *Store) Mirror(scope Scope, changed wake.Signal) *Mirror {
	return &Mirror{store: s, scope: scope, changed: changed}
}

// State returns the latest records as [Store.Read] would, or nil before the first read.
func (m *Mirror) State() *record.State {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state == nil {
		return nil
	}
	state := m.state.Clone()
	belief.Of(state)
	return state
}

// Run follows the store until ctx ends. Whenever a watch ends,
// by compaction, a partition or a move to another endpoint, it reads everything again.
func (m *Mirror) Run(ctx context.Context) error {
	for {
		_ = m.follow(ctx) // It ends only when etcd is unavailable, which the lease's renewals report.
		if !wake.Pause(ctx, mirrorRetryInterval) {
			return ctx.Err()
		}
	}
}

// follow reads the scope, and then applies each change to it until a watch ends.
func (m *Mirror) follow(ctx context.Context) error {
	state, err := m.store.readAsStored(ctx, m.scope)
	if err != nil {
		return err
	}
	from := state.Revision + 1
	m.mu.Lock()
	m.state = state
	m.mu.Unlock()
	m.changed.Notify()

	return m.store.watch(ctx, func(ctx context.Context, watcher clientv3.Watcher) error {
		watches, ctx := errgroup.WithContext(ctx)
		for _, key := range m.scope {
			watches.Go(func() error {
				options := append(m.store.keyOptions(key), clientv3.WithRev(from))
				for response := range watcher.Watch(ctx, m.store.prefix.Path(key), options...) {
					m.apply(response.Events)
				}
				return ErrUnavailable
			})
		}
		return watches.Wait()
	})
}

func (m *Mirror) apply(events []*clientv3.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, event := range events {
		if m.store.apply(m.state, event.Kv) {
			m.state.Revision = max(m.state.Revision, event.Kv.ModRevision)
			m.changed.Notify()
		}
	}
}

// Await follows a scope and calls done after each change, until that returns true or an error.
func (s *Store) Await(ctx context.Context, scope Scope, done func(*record.State) (bool, error)) error {
	// Only an error makes the group stop the mirror, so success is one too.
	finished := errors.New("finished")
	changed := wake.NewSignal()
	mirror := s.Mirror(scope, changed)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return mirror.Run(ctx) })
	group.Go(func() error {
		for changed.Wait(ctx) {
			state := mirror.State()
			if state == nil {
				continue
			}
			isDone, err := done(state)
			if err != nil {
				return err
			}
			if isDone {
				return finished
			}
		}
		return ctx.Err()
	})
	if err := group.Wait(); !errors.Is(err, finished) {
		return err
	}
	return nil
}
