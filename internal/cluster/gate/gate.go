// Package gate stands between a server's etcd and the hosts that joined by token.
//
// Their connections are served by a gRPC server of their own, made with [Gate.ServerOptions]. Each call and
// each message of a stream passes four steps, in this order:
//
//  1. The host's enrolment must admit it.
//  2. Package rule must allow the request.
//  3. The host waits, if it has used up its share of calls or of writes.
//  4. A record that it writes must be readable, and is cut down to the bounds of package belief.
//
// When an enrolment stops admitting its host, the host's connections are closed.
package gate

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"steward/internal/cluster"
	"steward/internal/cluster/gate/rule"
	"steward/internal/clusterkey"
	"steward/internal/record"
	"steward/internal/wake"
)

// catchUpPause is how often a call looks whether this server has heard of its host's new enrolment.
const catchUpPause = 10 * time.Millisecond

// Local is what a server can tell of its own copy of the store, without asking the others.
type Local interface {
	Revision() int64
	// Size is that of a key's value, or 0.
	Size(ctx context.Context, key record.Key) int
}

// Gate is one server's gate.
type Gate struct {
	store *cluster.Store
	local Local

	// mu guards the fields below, and the accounts' isAdmitted.
	mu         sync.Mutex
	enrolments map[string]record.Enrolment
	// accounts outlast their connections, so that a host gains nothing by connecting again.
	accounts map[identity]*account
}

// identity is what a certificate proves. Hosts that have had the same name share no account.
type identity struct{ name, key string }

// New returns a gate on a server's own store. It admits nobody until [Gate.Run] has read the enrolments.
func New(store *cluster.Store, local Local) *Gate {
	return &Gate{store: store, local: local, accounts: map[identity]*account{}}
}

// Run follows the enrolments until ctx ends.
func (g *Gate) Run(ctx context.Context) {
	_ = g.store.Await(ctx, cluster.Enrolments, func(state *record.State) (bool, error) { // It ends only with ctx.
		for _, a := range g.update(state.Enrolments) {
			a.disconnect()
		}
		return false, nil
	})
}

// update takes the latest enrolments, and returns the accounts that they no longer admit.
func (g *Gate) update(enrolments map[string]record.Enrolment) (shutOut []*account) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.enrolments = enrolments
	for _, a := range g.accounts {
		if a.isAdmitted && !enrolments[a.name].Admits(a.key) {
			a.isAdmitted = false
			shutOut = append(shutOut, a)
		}
	}
	return shutOut
}

// Wrap marks a connection as that of a host whose certificate has been verified.
func (g *Gate) Wrap(conn *tls.Conn, host clusterkey.Joined) net.Conn {
	return g.accountOf(identity{host.Name, host.KeyDigest()}).connect(conn)
}

func (g *Gate) accountOf(id identity) *account {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.accounts[id] == nil {
		g.accounts[id] = newAccount(id)
	}
	return g.accounts[id]
}

// admit returns the host behind an account, or says why that is no member.
//
// A host is admitted only by the enrolments that Run has seen, so Run cannot miss one that it must shut out.
// The store itself is asked before a refusal, since another server may have enrolled the host a moment ago.
func (g *Gate) admit(ctx context.Context, a *account) (rule.Host, error) {
	for {
		if host, isAdmitted := g.admitKnown(a); isAdmitted {
			return host, nil
		}
		state, err := g.store.Read(ctx, cluster.Scope{record.EnrolmentKind.Of(a.name)})
		if err != nil {
			return rule.Host{}, status.Error(codes.Unavailable, err.Error())
		}
		if err := refusal(state, a.identity); err != nil {
			return rule.Host{}, err
		}
		wake.Pause(ctx, catchUpPause)
	}
}

func (g *Gate) admitKnown(a *account) (host rule.Host, isAdmitted bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	enrolment := g.enrolments[a.name]
	a.isAdmitted = enrolment.Admits(a.key)
	return rule.Host{Name: a.name, Enrolment: enrolment}, a.isAdmitted
}

// refusal says why a state does not admit a host. It is nil if it does.
func refusal(state *record.State, id identity) error {
	switch enrolment := state.Enrolments[id.name]; {
	case enrolment.Admits(id.key):
		return nil
	case enrolment.Key == "":
		return status.Errorf(codes.PermissionDenied, "the store has no readable enrolment of %s", id.name)
	case enrolment.Key != id.key:
		return status.Errorf(codes.PermissionDenied, "another host has joined as %s", id.name)
	}
	return status.Errorf(codes.PermissionDenied, "%s has been revoked", id.name)
}
