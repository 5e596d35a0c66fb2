package cluster

import (
	"context"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"steward/internal/belief"
	"steward/internal/record"
	"steward/internal/record/codec"
)

// Scope is a set of keys to read or follow. A key with no name stands for all of its kind.
type Scope []record.Key

// The scopes that do not depend on a machine.
var (
	// Everything leaves out only what is kept [record.Aside].
	Everything = Scope{{}}
	Tokens     = Scope{{Kind: record.TokenKind}}
	History    = Scope{{Kind: record.DeploymentKind}}
	HeadOnly   = Scope{record.HeadKey}
	Membership = Scope{record.HeadKey, {Kind: record.MachineKind}, {Kind: record.AliveKind}, {Kind: record.EnrolmentKind}}
	// Metadata is all that goes into the machines' merged metadata.
	Metadata = Scope{record.HeadKey, {Kind: record.MachineKind}, {Kind: record.AliveKind}, {Kind: record.EnrolmentKind}, {Kind: record.OverrideKind}}
)

// ScopeOf is all that one machine needs to follow.
func ScopeOf(name string) Scope {
	return Scope{record.HeadKey, record.GraceKey, record.AssignmentKind.Of(name), record.AliveKind.Of(name)}
}

// TokenScope is all that it takes to check one token.
func TokenScope(name string) Scope { return Scope{record.HeadKey, record.TokenKind.Of(name)} }

func (s *Store) keyOptions(key record.Key) []clientv3.OpOption {
	switch {
	case key == record.Key{}:
		return []clientv3.OpOption{clientv3.WithRange(string(s.prefix) + record.Aside)}
	case strings.HasSuffix(key.String(), "/"):
		return []clientv3.OpOption{clientv3.WithPrefix()}
	}
	return nil
}

// Read returns the records in a scope, at one revision that is no older than the call. Those of
// joined hosts are as the cluster believes them, if the scope has their enrolments.
func (s *Store) Read(ctx context.Context, scope Scope) (*record.State, error) {
	return s.read(ctx, scope)
}

func (s *Store) read(ctx context.Context, scope Scope, options ...clientv3.OpOption) (*record.State, error) {
	state, err := s.readAsStored(ctx, scope, options...)
	if err != nil {
		return nil, err
	}
	belief.Of(state)
	return state, nil
}

func (s *Store) readAsStored(ctx context.Context, scope Scope, options ...clientv3.OpOption) (*record.State, error) {
	gets := make([]clientv3.Op, len(scope))
	for i, key := range scope {
		gets[i] = clientv3.OpGet(s.prefix.Path(key), append(s.keyOptions(key), options...)...)
	}
	response, err := s.txn(ctx, nil, gets...)
	if err != nil {
		return nil, err
	}
	state := record.NewState()
	state.Store = response.Header.ClusterId
	state.Revision = response.Header.Revision
	for _, got := range response.Responses {
		for _, kv := range got.GetResponseRange().Kvs {
			s.apply(state, kv)
		}
	}
	return state, nil
}

// apply brings a state up to date with a key, and reports whether that is one of the cluster's records.
func (s *Store) apply(state *record.State, kv *mvccpb.KeyValue) bool {
	key, isRecord := s.prefix.KeyAt(string(kv.Key))
	if isRecord {
		codec.Apply(state, codec.Entry{Key: key, Value: kv.Value, Lease: kv.Lease, Revision: kv.ModRevision, Deleted: kv.Version == 0})
	}
	return isRecord
}
