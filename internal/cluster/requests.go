package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"steward/internal/cluster/txn"
	"steward/internal/record"
	"steward/internal/wake"
	"steward/internal/words"
)

// MaxPatchMachines is how many machines one atomic change of overrides can reach.
const MaxPatchMachines = txn.MaxKeys

var (
	// ErrUnknownMachine means that the store has no record of a machine.
	ErrUnknownMachine = errors.New("no such machine")
	// ErrUnreadableIntent means that the operators' requests cannot be decoded.
	ErrUnreadableIntent = errors.New("cannot read the earlier requests")
	// ErrAlive means that a machine holds a lease.
	ErrAlive = errors.New("the machine is alive")
)

// update reads a scope and writes what change makes of it. If the records have changed meanwhile it
// starts again, so that concurrent updates lose nothing.
func (s *Store) update(ctx context.Context, scope Scope, change func(*record.State) (txn.Txn, error)) error {
	for attempt := 1; ; attempt++ {
		state, err := s.Read(ctx, scope)
		if err != nil {
			return err
		}
		t, err := change(state)
		if err != nil {
			return err
		}
		if _, err := s.write(ctx, t); !errors.Is(err, ErrConflict) {
			return err
		}
		wake.Pause(ctx, rand.N(time.Duration(min(attempt, 20))*5*time.Millisecond))
	}
}

// UpdateIntent changes the operators' requests, given the head. It refuses to replace requests that
// cannot be read, since they may hold a pause.
func (s *Store) UpdateIntent(ctx context.Context, change func(record.Head, *record.Intent) error) error {
	return s.ReplaceIntent(ctx, func(state *record.State) error {
		if damage := state.Damage(record.IntentKey); !damage.IsZero() {
			return fmt.Errorf("%w: %s", ErrUnreadableIntent, words.Sentence(damage))
		}
		return change(state.Head, &state.Intent)
	})
}

// ReplaceIntent stores the Intent that change leaves in a state, whether or not the stored one could be
// read. The state has only the head and the intent.
func (s *Store) ReplaceIntent(ctx context.Context, change func(*record.State) error) error {
	return s.update(ctx, Scope{record.HeadKey, record.IntentKey}, func(state *record.State) (txn.Txn, error) {
		err := change(state)
		return txn.SetIntent(state, state.Intent), err
	})
}

// RequestSync asks the leader to fetch. Head.Synced reaches the result once it has.
func (s *Store) RequestSync(ctx context.Context) (request int64, err error) {
	err = s.UpdateIntent(ctx, func(head record.Head, intent *record.Intent) error {
		request = max(intent.Sync, head.Synced) + 1
		intent.Sync = request
		return nil
	})
	return request, err
}

// UpdateMaintenance stores the drains and stops that change returns. The state has the Membership scope and that record.
func (s *Store) UpdateMaintenance(ctx context.Context, change func(*record.State) (record.Maintenance, error)) error {
	return s.update(ctx, append(Scope{record.MaintenanceKey}, Membership...), func(state *record.State) (txn.Txn, error) {
		maintenance, err := change(state)
		return txn.SetMaintenance(state, maintenance), err
	})
}

// UpdateOverrides replaces the runtime metadata of the machines that change returns, all or none.
// The state that it is given has the Metadata scope, and is its own to modify.
func (s *Store) UpdateOverrides(ctx context.Context, change func(*record.State) (map[string]record.Override, error)) error {
	return s.update(ctx, Metadata, func(state *record.State) (txn.Txn, error) {
		overrides, err := change(state)
		return txn.SetOverrides(state, overrides), err
	})
}

// UpdateToken stores the token that change returns under a name, or deletes it if that is nil. The state has its [TokenScope].
func (s *Store) UpdateToken(ctx context.Context, name string, change func(*record.State) (*record.Token, error)) error {
	return s.update(ctx, TokenScope(name), func(state *record.State) (txn.Txn, error) {
		token, err := change(state)
		return txn.SetToken(state, name, token), err
	})
}

// Forget deletes every record of a machine that is not alive, which counts as the stop of all its
// copies. It returns those of them that must never run twice.
func (s *Store) Forget(ctx context.Context, name string) (released []string, err error) {
	own := Scope{record.MachineKind.Of(name), record.OverrideKind.Of(name), record.ReportKind.Of(name), record.AssignmentKind.Of(name), record.HoldingsKind.Of(name)}
	err = s.update(ctx, append(own, record.AliveKind.Of(name)), func(state *record.State) (txn.Txn, error) {
		if !slices.ContainsFunc(own, func(key record.Key) bool { return state.Modified[key] != 0 }) {
			return txn.Txn{}, fmt.Errorf("%w: %q", ErrUnknownMachine, name)
		}
		if state.Alive(name) {
			return txn.Txn{}, fmt.Errorf("%w: shut %s down before you forget it", ErrAlive, name)
		}
		released = state.Assignments[name].Exclusive()
		return txn.Forget(state, name), nil
	})
	return released, err
}
