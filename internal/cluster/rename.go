package cluster

import (
	"context"

	"steward/internal/cluster/txn"
	"steward/internal/record"
)

// Rename moves a machine's records to its new name, if there are any and allow returns no error.
// After [ErrUnavailable], only [Store.SettleRename] tells whether they have moved.
func (s *Store) Rename(ctx context.Context, r txn.Rename, allow func(*record.State) error) error {
	return s.rotateIfUnavailable(s.update(ctx, Everything, func(state *record.State) (txn.Txn, error) {
		if err := allow(state); err != nil || !r.Pending(state) {
			return txn.Txn{}, err
		}
		return r.Move(state), nil
	}))
}

// SettleRename reports whether an earlier [Store.Rename] has moved the records. If it has not, it never will.
func (s *Store) SettleRename(ctx context.Context, r txn.Rename) (landed bool, err error) {
	err = s.update(ctx, Scope{record.MachineKind.Of(r.From), record.MachineKind.Of(r.To)}, func(state *record.State) (txn.Txn, error) {
		landed = r.Landed(state)
		return r.Abandon(state), nil
	})
	return landed, s.rotateIfUnavailable(err)
}
