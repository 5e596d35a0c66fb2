package notify

import (
	"context"
	"slices"
	"sync"

	"steward/internal/cluster"
	"steward/internal/cluster/txn"
	"steward/internal/record"
	"steward/internal/record/codec"
)

// store keeps records as etcd does, with its guards and leases. A read gives all of them.
type store struct {
	mu      sync.Mutex
	state   *record.State
	leases  map[record.Key]int64
	events  []cluster.Events
	changed chan struct{}
	isFull  bool
}

func newStore() *store {
	return &store{state: record.NewState(), leases: map[record.Key]int64{}, changed: make(chan struct{})}
}

func (s *store) look() (*record.State, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.Clone(), s.changed
}

func (s *store) Read(ctx context.Context, _ cluster.Scope) (*record.State, error) {
	state, _ := s.look()
	return state, ctx.Err()
}

func (s *store) Await(ctx context.Context, _ cluster.Scope, done func(*record.State) (bool, error)) error {
	for ctx.Err() == nil {
		state, changed := s.look()
		if isDone, err := done(state); isDone || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (s *store) Send(ctx context.Context, txns ...txn.Txn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isFull || ctx.Err() != nil {
		return cluster.ErrUnavailable
	}
	for _, t := range txns {
		for key, revision := range t.Unchanged {
			if s.state.Modified[key] != revision {
				return cluster.ErrConflict
			}
		}
		for key, lease := range t.Leased {
			if s.leases[key] != lease {
				return cluster.ErrConflict
			}
		}
		s.apply(t.Ops...)
	}
	return nil
}

func (s *store) apply(ops ...txn.Op) {
	s.state.Revision++
	for _, op := range ops {
		s.leases[op.Key] = op.Lease
		codec.Apply(s.state, codec.Entry{Key: op.Key, Value: op.Value, Lease: op.Lease, Revision: s.state.Revision, Deleted: op.Delete})
	}
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *store) put(op txn.Op) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.apply(op)
}

func (s *store) fill(isFull bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isFull = isFull
}

func (s *store) revoke(lease int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, holder := range s.leases {
		if holder == lease {
			s.apply(txn.Op{Key: key, Delete: true})
		}
	}
}

func (s *store) add(events ...record.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.apply()
	s.events = append(s.events, cluster.Events{List: events, Revision: s.state.Revision})
}

func (s *store) ReadEvents(ctx context.Context, r cluster.EventRange) (cluster.Events, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := cluster.Events{Revision: s.state.Revision}
	for _, batch := range s.events {
		if batch.Revision > r.After {
			found.List = append(found.List, batch.List...)
		}
	}
	found.List = slices.DeleteFunc(found.List, func(e record.Event) bool { return e.At.Before(r.Since) })
	return found, ctx.Err()
}

func (s *store) FollowEvents(ctx context.Context, after int64, pass func(cluster.Events) error) error {
	return s.Await(ctx, nil, func(*record.State) (bool, error) {
		found, _ := s.ReadEvents(ctx, cluster.EventRange{After: after})
		after = found.Revision
		return false, pass(found)
	})
}
