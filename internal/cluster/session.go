package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"steward/planner"
)

// renewTimeout leaves time to try every server of three within one lease.
const renewTimeout = 1500 * time.Millisecond

// ErrExpired means that a session's lease or its claim on the name is gone.
var ErrExpired = errors.New("the lease has lapsed")

// ErrNameTaken means that the cluster knows another host by this one's name.
var ErrNameTaken = errors.New("refused")

// Session is one lease of one machine.
type Session struct {
	Name  string
	Began time.Time
	store *Store
	lease clientv3.LeaseID
	// cluster is the ID of the store that granted the lease, to notice its replacement.
	cluster uint64
	// published has the revisions of the machine's record and report.
	published *State
}

// Join claims a machine's name under a new lease, and records the machine and its report with it.
func (s *Store) Join(ctx context.Context, name string, machine Machine, report planner.Report) (session *Session, err error) {
	defer func() {
		if errors.Is(err, ErrUnavailable) {
			s.rotate()
		}
	}()
	probe, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	state, err := s.Read(probe, append(ScopeOf(name), machineKey+name))
	if err != nil {
		return nil, err
	}
	if err := s.admit(ctx, state, name, machine); err != nil {
		return nil, err
	}
	lease, err := call(ctx, s, func(ctx context.Context, client *clientv3.Client) (*clientv3.LeaseGrantResponse, error) {
		return client.Grant(ctx, int64(planner.Lease/time.Second))
	})
	if err != nil {
		return nil, err
	}
	response, err := s.txn(ctx, []clientv3.Cmp{state.unchanged(aliveKey + name), state.unchanged(machineKey + name)},
		clientv3.OpPut(aliveKey+name, "", clientv3.WithLease(lease.ID)),
		clientv3.OpPut(machineKey+name, encode(machine)),
		clientv3.OpPut(reportKey+name, encode(report)))
	if err != nil {
		return nil, err
	}
	if !response.Succeeded {
		return nil, fmt.Errorf("the records of %s changed while it was joining", name)
	}
	if old := state.Leases[name]; old != 0 {
		_ = s.revoke(ctx, clientv3.LeaseID(old)) // it may hold the leadership, and lapses soon anyway
	}
	state.modified[machineKey+name], state.modified[reportKey+name] = response.Header.Revision, response.Header.Revision
	return &Session{published: state, Name: name, Began: time.Now(), store: s, lease: lease.ID, cluster: state.Store}, nil
}

// admit says why a machine may not join under a name.
func (s *Store) admit(ctx context.Context, state *State, name string, machine Machine) error {
	holder, known := state.Machines[name]
	if !known {
		return state.Head.Mismatch(machine.Source)
	}
	if holder.ID == machine.ID && holder.Boot == machine.Boot {
		return nil // the lock on the state directory shows that the earlier process is gone
	}
	if state.Alive(name) {
		// After a quick reboot the old lease is there but fading. A clone with the same ID would be renewing it.
		fading, err := s.Fading(ctx, state.Leases[name])
		if err != nil {
			return err
		}
		if holder.ID != machine.ID || !fading {
			return fmt.Errorf("%w: the name %q is in use by the host at %s (machine ID %s); give this host another with --name", ErrNameTaken, name, holder.Facts["ip"], holder.ID)
		}
	}
	if holder.ID == machine.ID {
		return nil
	}
	if units := state.Assignments[name].Exclusive(); len(units) > 0 {
		return fmt.Errorf("%w: the name %q belongs to another host (machine ID %s), which may still be running %s; run `stewardd forget %s` if it is off for good",
			ErrNameTaken, name, holder.ID, strings.Join(units, ", "), name)
	}
	return state.Head.Mismatch(machine.Source)
}

// Mismatch says how a machine's source differs from the cluster's, which its first accepted commit settles.
func (h Head) Mismatch(source Source) error {
	if h.Accepted == "" || h.Source == source {
		return nil
	}
	return fmt.Errorf("this host has %s, but the cluster has %s; correct this host's settings, or give every machine the new ones", source, h.Source)
}

// Fading reports whether a lease has missed several renewals.
func (s *Store) Fading(ctx context.Context, lease int64) (bool, error) {
	response, err := call(ctx, s, func(ctx context.Context, client *clientv3.Client) (*clientv3.LeaseTimeToLiveResponse, error) {
		return client.TimeToLive(ctx, clientv3.LeaseID(lease))
	})
	if err != nil {
		return false, err
	}
	return time.Duration(response.TTL)*time.Second < planner.Lease/2, nil
}

func (s *Store) revoke(ctx context.Context, lease clientv3.LeaseID) error {
	_, err := call(ctx, s, func(ctx context.Context, client *clientv3.Client) (*clientv3.LeaseRevokeResponse, error) {
		return client.Revoke(ctx, lease)
	})
	return err
}

// Renew extends the lease. It returns ErrExpired when the machine must join again.
func (s *Session) Renew(ctx context.Context) error {
	attempt, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	response, err := call(attempt, s.store, func(ctx context.Context, client *clientv3.Client) (*clientv3.LeaseKeepAliveResponse, error) {
		return client.KeepAliveOnce(ctx, s.lease)
	})
	switch {
	case errors.Is(err, rpctypes.ErrLeaseNotFound):
		return ErrExpired
	case err != nil:
		if ctx.Err() == nil {
			s.store.rotate()
		}
		return err
	case response.ClusterId != s.cluster:
		return ErrExpired
	}
	return nil
}

// Holds reports whether a state that was read during the session still shows its claim.
func (s *Session) Holds(state *State) bool {
	return state.Store == s.cluster && state.Leases[s.Name] == int64(s.lease)
}

func (s *Session) claim() clientv3.Cmp {
	return clientv3.Compare(clientv3.LeaseValue(aliveKey+s.Name), "=", s.lease)
}

// Publish writes the machine's record, its report, or both, unless the claim is gone. Each write names
// the revision that it replaces, so that one which timed out cannot land after a later one.
func (s *Session) Publish(ctx context.Context, machine *Machine, report *planner.Report) error {
	values := map[string]string{}
	if machine != nil {
		values[machineKey+s.Name] = encode(*machine)
	}
	if report != nil {
		values[reportKey+s.Name] = encode(*report)
	}
	for {
		when, puts := []clientv3.Cmp{s.claim()}, []clientv3.Op{}
		for key, value := range values {
			when, puts = append(when, s.published.unchanged(key)), append(puts, clientv3.OpPut(key, value))
		}
		response, err := s.store.txn(ctx, when, puts...)
		if err != nil {
			return err
		}
		if response.Succeeded {
			for key := range values {
				s.published.modified[key] = response.Header.Revision
			}
			return nil
		}
		state, err := s.store.Read(ctx, Scope{aliveKey + s.Name, machineKey + s.Name, reportKey + s.Name})
		if err != nil {
			return err
		}
		if s.published = state; !s.Holds(state) {
			return ErrExpired
		}
	}
}

// End gives up the lease, and with it any leadership. The leader counts on a lease having run its
// full time, so the machine's record must first allow for that.
func (s *Session) End(ctx context.Context) error { return s.store.revoke(ctx, s.lease) }
