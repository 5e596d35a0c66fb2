package cluster

import (
	"context"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Scope is a set of keys to read or follow. One that ends in a slash stands for all below it.
type Scope []string

// The scopes that do not depend on a machine.
var (
	Everything = Scope{prefix}
	HeadOnly   = Scope{headKey}
	Membership = Scope{headKey, machineKey, aliveKey}
	// Metadata is all that goes into the machines' merged metadata.
	Metadata = Scope{headKey, machineKey, aliveKey, overrideKey}
)

// ScopeOf is all that one machine needs to follow.
func ScopeOf(name string) Scope { return Scope{headKey, assignmentKey + name, aliveKey + name} }

func keyOptions(key string) []clientv3.OpOption {
	if strings.HasSuffix(key, "/") {
		return []clientv3.OpOption{clientv3.WithPrefix()}
	}
	return nil
}

// Read returns the records in a scope, at one revision that is no older than the call.
func (s *Store) Read(ctx context.Context, scope Scope) (*State, error) {
	gets := make([]clientv3.Op, len(scope))
	for i, key := range scope {
		gets[i] = clientv3.OpGet(key, keyOptions(key)...)
	}
	response, err := s.txn(ctx, nil, gets...)
	if err != nil {
		return nil, err
	}
	state := NewState()
	state.Store, state.Revision = response.Header.ClusterId, response.Header.Revision
	for _, got := range response.Responses {
		for _, kv := range got.GetResponseRange().Kvs {
			if err := state.apply(kv); err != nil {
				return nil, err
			}
		}
	}
	return state, nil
}
