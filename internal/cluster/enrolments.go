package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	"steward/internal/cluster/txn"
	"steward/internal/record"
)

// Enrolments is the scope of every host that has joined by token.
var Enrolments = Scope{{Kind: record.EnrolmentKind}}

// EnrolmentScope is all that says who has a name.
func EnrolmentScope(name string) Scope {
	return Scope{record.HeadKey, record.EnrolmentKind.Of(name), record.MachineKind.Of(name), record.AliveKind.Of(name)}
}

// UpdateEnrolments stores what change returns, all or none. The scope must have the enrolments that change.
func (s *Store) UpdateEnrolments(ctx context.Context, scope Scope, change func(*record.State) (record.EnrolmentChanges, error)) error {
	unchanged := errors.New("there is nothing to write")
	err := s.update(ctx, scope, func(state *record.State) (txn.Txn, error) {
		changes, err := change(state)
		if err == nil && len(changes) == 0 {
			err = unchanged
		}
		return txn.SetEnrolments(state, changes), err
	})
	if errors.Is(err, unchanged) {
		return nil
	}
	return err
}

// askingToJoin is a new host's obstacle until the servers have answered. Like a server's start, it is no fault.
type askingToJoin struct{}

func (askingToJoin) Error() string { return "this host is asking the servers to admit it" }

func (askingToJoin) Is(target error) bool { return target == ErrUnavailable || target == ErrStarting }

// DialAsJoined returns the store of a host that joins by token. It has no way to the servers until [Store.SetServers]
// gives one.
func DialAsJoined() *Store {
	s := Dial([]string{""}, nil)
	s.obstacle = askingToJoin{}
	return s
}

// SetServers replaces the client URLs and the settings that new connections use, and ends any obstacle.
// A connection to a server that is still listed stays.
func (s *Store) SetServers(endpoints []string, settings *tls.Config) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = slices.Index(endpoints, s.endpoints[s.current])
	if s.current < 0 {
		s.disconnect()
		s.current = rand.IntN(len(endpoints))
	}
	s.endpoints = endpoints
	s.dial = func(endpoint string) (*clientv3.Client, error) { return dialEndpoint(endpoint, settings, 0) }
	s.obstacle = nil
}

// SetObstacle makes each new connection fail at once, with a reason that etcd's own refusal would not give.
func (s *Store) SetObstacle(why error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.obstacle = why
}
