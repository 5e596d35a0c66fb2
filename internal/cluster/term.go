package cluster

import (
	"context"
	"errors"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"steward/internal/wake"
	"steward/planner"
)

// etcd takes 128 operations and 1.5 MiB in one transaction.
const (
	maxBatchKeys  = 100
	maxBatchBytes = 1 << 20
)

// errConflict means that a record changed after it was read, or that the leadership is gone.
var errConflict = errors.New("the records changed meanwhile")

// Term is one machine's time as the leader.
type Term struct {
	*Session
	// Written is the revision of the term's last write.
	Written int64
}

// Campaign waits until there is no leader and then tries to become it. It returns nil if
// another machine was quicker.
func (s *Session) Campaign(ctx context.Context, eligible func(context.Context) (bool, error)) (*Term, error) {
	state, err := s.store.Read(ctx, Scope{leaderKey})
	if err != nil {
		return nil, err
	}
	if state.LeaderLease != 0 && state.LeaderLease != int64(s.lease) {
		return nil, s.store.use(ctx, func(ctx context.Context, client *clientv3.Client) error {
			<-client.Watch(ctx, leaderKey, clientv3.WithRev(state.Revision+1), clientv3.WithFilterPut())
			return nil
		})
	}
	if ok, err := eligible(ctx); !ok {
		wake.Pause(ctx, time.Second)
		return nil, err
	}
	response, err := s.store.txn(ctx, []clientv3.Cmp{state.unchanged(leaderKey), s.claim()},
		clientv3.OpPut(leaderKey, "", clientv3.WithLease(s.lease)))
	if err != nil || !response.Succeeded {
		return nil, err
	}
	return &Term{Session: s, Written: response.Header.Revision}, nil
}

// Leads reports whether a state shows this term.
func (t *Term) Leads(state *State) bool { return t.Holds(state) && state.LeaderLease == int64(t.lease) }

// Leads reports whether the store answers that a machine is the leader. It reads two keys,
// whatever the cluster's size.
func (s *Store) Leads(ctx context.Context, name string) bool {
	state, err := s.Read(ctx, Scope{leaderKey, aliveKey + name})
	return err == nil && state.Leader() == name
}

// Resign gives up the leadership and keeps the lease.
func (t *Term) Resign(ctx context.Context) error {
	_, err := t.store.txn(ctx, []clientv3.Cmp{clientv3.Compare(clientv3.LeaseValue(leaderKey), "=", t.lease)}, clientv3.OpDelete(leaderKey))
	return err
}

// Changes are the leader's writes, worked out from one state.
type Changes struct {
	Head   *Head
	Intent *Intent
	// Rollouts replace those of the same name; one with no families is deleted.
	Rollouts    map[string]planner.Rollout
	Assignments []planner.Write
	// Overrides replace machines' runtime metadata; one with no values is deleted.
	Overrides map[string]Override
	// Forget lists the machines whose records go.
	Forget []string
}

// write is a group of operations that happen together, if the guarded key is unchanged.
type write struct {
	guard string
	ops   []clientv3.Op
}

func (c Changes) writes() []write {
	var writes []write
	if c.Head != nil {
		writes = append(writes, write{headKey, []clientv3.Op{clientv3.OpPut(headKey, encode(*c.Head))}})
	}
	for name, rollout := range c.Rollouts {
		op := clientv3.OpPut(rolloutKey+name, encode(rollout))
		if len(rollout.Families) == 0 {
			op = clientv3.OpDelete(rolloutKey + name)
		}
		writes = append(writes, write{rolloutKey + name, []clientv3.Op{op}})
	}
	for _, w := range c.Assignments {
		// A machine that has joined since may be running what the plan took for dead.
		writes = append(writes, write{machineKey + w.Machine, []clientv3.Op{clientv3.OpPut(assignmentKey+w.Machine, encode(w.Assignment))}})
	}
	if c.Intent != nil {
		writes = append(writes, write{intentKey, []clientv3.Op{clientv3.OpPut(intentKey, encode(*c.Intent))}})
	}
	for name, override := range c.Overrides {
		writes = append(writes, write{overrideKey + name, []clientv3.Op{putOverride(name, override)}})
	}
	for _, name := range c.Forget {
		writes = append(writes, write{machineKey + name, deleteMachine(name)})
	}
	return writes
}

// Commit writes changes in as few transactions as etcd allows. Each also rewrites the leader key
// and requires its previous revision, so that a write whose outcome is unknown can never land
// after a later plan that did not see it.
func (t *Term) Commit(ctx context.Context, state *State, changes Changes) error {
	previous := state.modified[leaderKey]
	for writes := changes.writes(); len(writes) > 0; {
		when := []clientv3.Cmp{clientv3.Compare(clientv3.ModRevision(leaderKey), "=", previous)}
		ops := []clientv3.Op{clientv3.OpPut(leaderKey, "", clientv3.WithLease(t.lease))}
		for size := 0; len(writes) > 0 && len(ops) < maxBatchKeys; writes = writes[1:] {
			if size += len(writes[0].ops[0].ValueBytes()); size > maxBatchBytes && len(ops) > 1 {
				break
			}
			when, ops = append(when, state.unchanged(writes[0].guard)), append(ops, writes[0].ops...)
		}
		response, err := t.store.txn(ctx, when, ops...)
		if err != nil {
			return err
		}
		if !response.Succeeded {
			return errConflict
		}
		previous, t.Written = response.Header.Revision, response.Header.Revision
	}
	return nil
}
