package cluster

import (
	"context"

	"steward/internal/cluster/txn"
	"steward/internal/record"
)

// AskForGrace tells every machine that the store is about to lose its quorum.
func (s *Store) AskForGrace(ctx context.Context) error {
	lease, err := s.grant(ctx, record.GraceLease)
	if err != nil {
		return err
	}
	_, err = s.write(ctx, txn.AskForGrace(lease))
	return err
}
