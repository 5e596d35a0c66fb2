package cluster

import "context"

// Leads reports whether the store answers that a machine is the leader. It reads two keys,
// whatever the cluster's size.
func (s *Store) Leads(ctx context.Context, name string) bool {
	state, err := s.Read(ctx, Scope{leaderKey, aliveKey + name})
	return err == nil && state.Leader() == name
}
