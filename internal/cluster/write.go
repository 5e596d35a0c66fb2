package cluster

import (
	"context"
	"errors"

	clientv3 "go.etcd.io/etcd/client/v3"

	"steward/internal/cluster/txn"
)

// ErrConflict means that a write had no effect, because a record changed after it was read or a lease is gone.
var ErrConflict = errors.New("the records changed meanwhile")

// write sends a transaction, and returns the revision that it made.
func (s *Store) write(ctx context.Context, t txn.Txn) (revision int64, err error) {
	var when []clientv3.Cmp
	for key, revision := range t.Unchanged {
		when = append(when, clientv3.Compare(clientv3.ModRevision(s.prefix.Path(key)), "=", revision))
	}
	for key, lease := range t.Leased {
		when = append(when, clientv3.Compare(clientv3.LeaseValue(s.prefix.Path(key)), "=", lease))
	}
	ops := make([]clientv3.Op, len(t.Ops))
	for i, op := range t.Ops {
		if op.Delete {
			ops[i] = clientv3.OpDelete(s.prefix.Path(op.Key))
		} else {
			ops[i] = clientv3.OpPut(s.prefix.Path(op.Key), string(op.Value), clientv3.WithLease(clientv3.LeaseID(op.Lease)))
		}
	}
	response, err := s.txn(ctx, when, ops...)
	if err != nil {
		return 0, err
	}
	if !response.Succeeded {
		return 0, ErrConflict
	}
	return response.Header.Revision, nil
}

func (s *Store) txn(ctx context.Context, when []clientv3.Cmp, then ...clientv3.Op) (*clientv3.TxnResponse, error) {
	return call(ctx, s, func(ctx context.Context, client *clientv3.Client) (*clientv3.TxnResponse, error) {
		return client.Txn(ctx).If(when...).Then(then...).Commit()
	})
}
