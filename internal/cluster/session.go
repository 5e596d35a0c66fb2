package cluster

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"steward/internal/cluster/txn"
	"steward/internal/record"
	"steward/internal/words"
)

// renewTimeout leaves time to try every server of three within one lease.
const renewTimeout = 1500 * time.Millisecond

// ErrExpired means that a session's lease or its claim on the name is gone.
var ErrExpired = errors.New("the lease has lapsed")

// ErrNameTaken matches a [RefusedError] which says that the cluster knows another host by this one's name.
var ErrNameTaken = errors.New("the name is taken")

// RefusedError says why a machine may not join.
type RefusedError struct{ Reason record.Reason }

func (e RefusedError) Error() string {
	if e.Is(ErrNameTaken) {
		return "refused: " + words.Sentence(e.Reason)
	}
	return words.Sentence(e.Reason)
}

// Is tells a name that is taken from settings that differ.
func (e RefusedError) Is(target error) bool {
	return target == ErrNameTaken && txn.NameTaken(e.Reason)
}

// Session is one lease of one machine.
type Session struct {
	txn.Claim
	Began time.Time
	// Enabled has the features that the cluster had enabled when the machine joined.
	Enabled record.Features
	store   *Store
	// written has the revisions of the machine's record and report.
	written map[record.Key]int64
}

// Join claims a machine's name under a new lease, and records the machine and its report with it.
// Every attempt of one process must be given the same succession.
func (s *Store) Join(ctx context.Context, name string, machine record.Machine, report record.Report, succession *txn.Succession) (*Session, error) {
	session, err := s.join(ctx, name, machine, report, succession)
	return session, s.rotateIfUnavailable(err)
}

func (s *Store) join(ctx context.Context, name string, machine record.Machine, report record.Report, succession *txn.Succession) (*Session, error) {
	probe, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	state, err := s.Read(probe, append(ScopeOf(name), record.MachineKind.Of(name), record.ReportKind.Of(name)))
	if err != nil {
		return nil, err
	}
	fading := false
	if rival := txn.Rival(state, name, machine); rival != 0 {
		if fading, err = s.Fading(ctx, rival); err != nil {
			return nil, err
		}
	}
	if refusal := succession.Refusal(state, name, machine, report, fading, time.Now()); !refusal.IsZero() {
		return nil, RefusedError{refusal}
	}
	lease, err := s.grant(ctx, record.Lease)
	if err != nil {
		return nil, err
	}
	claim := txn.Claim{Name: name, Lease: lease, Store: state.Store}
	revision, err := s.write(ctx, claim.Join(state, machine, report))
	if err != nil {
		return nil, err
	}
	if old := state.Leases[name]; old != 0 {
		_ = s.revoke(ctx, old) // It may hold the leadership, and lapses soon anyway.
	}
	written := map[record.Key]int64{record.MachineKind.Of(name): revision, record.ReportKind.Of(name): revision}
	return &Session{Claim: claim, Began: time.Now(), Enabled: state.Head.Enabled, store: s, written: written}, nil
}

// Fading reports whether a lease has missed several renewals.
func (s *Store) Fading(ctx context.Context, lease int64) (bool, error) {
	response, err := call(ctx, s, func(ctx context.Context, client *clientv3.Client) (*clientv3.LeaseTimeToLiveResponse, error) {
		return client.TimeToLive(ctx, clientv3.LeaseID(lease))
	})
	if errors.Is(err, rpctypes.ErrLeaseNotFound) {
		return false, nil // etcd answers even for a lease that has lapsed. Only a joined host hears this, of another's.
	}
	if err != nil {
		return false, err
	}
	return time.Duration(response.TTL)*time.Second < record.Lease/2, nil
}

func (s *Store) grant(ctx context.Context, life time.Duration) (lease int64, err error) {
	response, err := call(ctx, s, func(ctx context.Context, client *clientv3.Client) (*clientv3.LeaseGrantResponse, error) {
		return client.Grant(ctx, int64(life/time.Second))
	})
	if err != nil {
		return 0, err
	}
	return int64(response.ID), nil
}

func (s *Store) revoke(ctx context.Context, lease int64) error {
	_, err := call(ctx, s, func(ctx context.Context, client *clientv3.Client) (*clientv3.LeaseRevokeResponse, error) {
		return client.Revoke(ctx, clientv3.LeaseID(lease))
	})
	return err
}

// Renew extends the lease. It returns ErrExpired when the machine must join again.
func (s *Session) Renew(ctx context.Context) error {
	attempt, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	response, err := call(attempt, s.store, func(ctx context.Context, client *clientv3.Client) (*clientv3.LeaseKeepAliveResponse, error) {
		return client.KeepAliveOnce(ctx, clientv3.LeaseID(s.Lease))
	})
	switch {
	case errors.Is(err, rpctypes.ErrLeaseNotFound):
		return ErrExpired
	case err != nil:
		if ctx.Err() == nil {
			s.store.rotate()
		}
		return err
	case response.ClusterId != s.Store:
		return ErrExpired
	}
	return nil
}

// Publish writes the machine's record, its report, or both. It returns ErrExpired if the claim is gone.
func (s *Session) Publish(ctx context.Context, p txn.Publication) error {
	for {
		t := s.Claim.Publish(p, s.written)
		revision, err := s.store.write(ctx, t)
		if err == nil {
			for _, op := range t.Ops {
				s.written[op.Key] = revision
			}
		}
		if !errors.Is(err, ErrConflict) {
			return err
		}
		// An earlier write that timed out has landed after all, or the lease has lapsed.
		state, err := s.store.Read(ctx, Scope{record.AliveKind.Of(s.Name), record.MachineKind.Of(s.Name), record.ReportKind.Of(s.Name)})
		if err != nil {
			return err
		}
		if !s.HeldIn(state) {
			return ErrExpired
		}
		s.written = state.Modified
	}
}

// End gives up the lease, and with it any leadership. The leader counts on a lease having run its
// full time, so the machine's record must first allow for that.
func (s *Session) End(ctx context.Context) error { return s.store.revoke(ctx, s.Lease) }
