package cluster

import (
	"context"

	"steward/internal/cluster/txn"
	"steward/internal/record"
	"steward/internal/record/codec"
)

// PutAsk stores an ask until it is withdrawn, or a lease lapses.
func (s *Store) PutAsk(ctx context.Context, key record.Key, ask record.Ask, lease int64) error {
	return s.writeOne(ctx, txn.Op{Key: key, Value: codec.Ask(ask), Lease: lease})
}

// PutPass stores a token until it is withdrawn, or a lease lapses.
func (s *Store) PutPass(ctx context.Context, name string, token record.Token, lease int64) error {
	return s.writeOne(ctx, txn.Op{Key: record.TokenKind.Of(name), Value: codec.Token(token), Lease: lease})
}

// Withdraw deletes an ask or a pass.
func (s *Store) Withdraw(ctx context.Context, key record.Key) error {
	return s.writeOne(ctx, txn.Op{Key: key, Delete: true})
}

// writeOne needs no condition, since each of these keys has a random name that is never used again.
func (s *Store) writeOne(ctx context.Context, op txn.Op) error {
	_, err := s.write(ctx, txn.Txn{Ops: []txn.Op{op}})
	return err
}
