package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"steward/internal/wake"
)

// MaxPatchMachines is how many machines one atomic change of overrides can reach.
const MaxPatchMachines = maxBatchKeys

var (
	// ErrUnknownMachine means that the store has no record of a machine.
	ErrUnknownMachine = errors.New("no such machine")
	// ErrAlive means that a machine holds a lease.
	ErrAlive = errors.New("the machine is alive")
)

// update reads a scope and writes what change makes of it, if the keys that it names are still
// as they were read. Otherwise it starts again, so that concurrent updates lose nothing.
func (s *Store) update(ctx context.Context, scope Scope, change func(*State) (guards []string, ops []clientv3.Op, err error)) error {
	for attempt := 1; ; attempt++ {
		state, err := s.Read(ctx, scope)
		if err != nil {
			return err
		}
		guards, ops, err := change(state)
		if err != nil {
			return err
		}
		when := make([]clientv3.Cmp, len(guards))
		for i, key := range guards {
			when[i] = state.unchanged(key)
		}
		response, err := s.txn(ctx, when, ops...)
		if err != nil {
			return err
		}
		if response.Succeeded {
			return nil
		}
		wake.Pause(ctx, rand.N(time.Duration(min(attempt, 20))*5*time.Millisecond))
	}
}

// UpdateIntent changes the operators' requests, given the head.
func (s *Store) UpdateIntent(ctx context.Context, change func(Head, *Intent) error) error {
	return s.update(ctx, Scope{headKey, intentKey}, func(state *State) ([]string, []clientv3.Op, error) {
		err := change(state.Head, &state.Intent)
		return []string{intentKey}, []clientv3.Op{clientv3.OpPut(intentKey, encode(state.Intent))}, err
	})
}

// RequestSync asks the leader to fetch. Head.Synced reaches the result once it has.
func (s *Store) RequestSync(ctx context.Context) (request int64, err error) {
	err = s.UpdateIntent(ctx, func(head Head, intent *Intent) error {
		request = max(intent.Sync, head.Synced) + 1
		intent.Sync = request
		return nil
	})
	return request, err
}

// UpdateOverrides replaces the runtime metadata of the machines that change returns, all or none.
// The state that it is given has the Metadata scope, and is its own to modify.
func (s *Store) UpdateOverrides(ctx context.Context, change func(*State) (map[string]Override, error)) error {
	return s.update(ctx, Metadata, func(state *State) (guards []string, ops []clientv3.Op, err error) {
		overrides, err := change(state)
		for _, name := range slices.Sorted(maps.Keys(overrides)) {
			guards, ops = append(guards, overrideKey+name), append(ops, putOverride(name, overrides[name]))
		}
		return guards, ops, err
	})
}

func putOverride(name string, override Override) clientv3.Op {
	if len(override.Values) == 0 {
		return clientv3.OpDelete(overrideKey + name)
	}
	return clientv3.OpPut(overrideKey+name, encode(override))
}

// Forget deletes every record of a machine that is not alive, which counts as the stop of all its
// copies. It returns those of them that must never run twice.
func (s *Store) Forget(ctx context.Context, name string) (released []string, err error) {
	err = s.update(ctx, append(ScopeOf(name), machineKey+name, overrideKey+name), func(state *State) ([]string, []clientv3.Op, error) {
		_, known := state.Machines[name]
		if _, overridden := state.Overrides[name]; !known && !overridden {
			return nil, nil, fmt.Errorf("%w: %q", ErrUnknownMachine, name)
		}
		if state.Alive(name) {
			return nil, nil, fmt.Errorf("%w: shut %s down before you forget it", ErrAlive, name)
		}
		released = state.Assignments[name].Exclusive()
		return []string{machineKey + name}, append(deleteMachine(name), clientv3.OpDelete(overrideKey+name)), nil
	})
	return released, err
}

func deleteMachine(name string) []clientv3.Op {
	return []clientv3.Op{clientv3.OpDelete(machineKey + name), clientv3.OpDelete(reportKey + name), clientv3.OpDelete(assignmentKey + name)}
}
