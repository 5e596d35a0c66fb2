package cluster

import (
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"steward/internal/cluster/txn"
	"steward/internal/record"
	"steward/internal/wake"
)

// Term is one machine's time as the leader.
type Term struct {
	*Session
	// Written is the revision of the term's last write.
	Written int64
}

// Campaign waits until there is no leader, or tries to become it if there is none. It returns nil
// unless it has won, and is then to be called again: after a pause, if there was an error.
func (s *Session) Campaign(ctx context.Context, eligible func(context.Context) (bool, error)) (*Term, error) {
	state, err := s.store.Read(ctx, Scope{record.LeaderKey})
	if err != nil {
		return nil, err
	}
	if state.LeaderLease != 0 && state.LeaderLease != s.Lease {
		return nil, s.store.awaitNoLeader(ctx, state.Revision)
	}
	if ok, err := eligible(ctx); !ok {
		wake.Pause(ctx, time.Second)
		return nil, err
	}
	revision, err := s.store.write(ctx, s.Claim.Campaign(state))
	if err != nil {
		return nil, err
	}
	return &Term{Session: s, Written: revision}, nil
}

// awaitNoLeader waits until the leader key is deleted after a revision. A watch that ends without that is an error.
func (s *Store) awaitNoLeader(ctx context.Context, revision int64) error {
	return s.watch(ctx, func(ctx context.Context, watcher clientv3.Watcher) error {
		response := <-watcher.Watch(ctx, s.prefix.Path(record.LeaderKey), clientv3.WithRev(revision+1), clientv3.WithFilterPut())
		if len(response.Events) == 0 {
			return ErrUnavailable
		}
		return nil
	})
}

// Leads reports whether the store answers that a machine is the leader. It reads two keys,
// whatever the cluster's size.
func (s *Store) Leads(ctx context.Context, name string) bool {
	state, err := s.Read(ctx, Scope{record.LeaderKey, record.AliveKind.Of(name)})
	return err == nil && state.Leader() == name
}

// Resign gives up the leadership and keeps the lease.
func (t *Term) Resign(ctx context.Context) error {
	_, err := t.store.write(ctx, t.Claim.Resign())
	return err
}

// Commit writes the changes that were worked out from a state. After an error, any first part of them
// may have been written.
func (t *Term) Commit(ctx context.Context, state *record.State, changes record.Changes) error {
	previous := state.Modified[record.LeaderKey]
	for _, batch := range txn.Batches(state, changes) {
		revision, err := t.store.write(ctx, t.Chain(batch, previous))
		if err != nil {
			return err
		}
		previous = revision
		t.Written = revision
	}
	return nil
}
