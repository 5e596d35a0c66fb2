package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/etcdhttp"
	"go.etcd.io/raft/v3/raftpb"

	"steward/internal/wake"
)

// waitLogDelay is how long a wait lasts before it is logged. Servers never start at quite the same time.
const waitLogDelay = 2 * time.Second

var errRemoved = errors.New("this server was removed from the cluster, since most servers no longer list it; give this host their --servers")

// becomeVoter founds or joins a cluster if there is no data, and runs the member.
func (s *Server) becomeVoter(ctx context.Context) error {
	for {
		if !hasData(s.dir.path) {
			if err := s.foundOrJoin(ctx); err != nil {
				return err
			}
		}
		etcd, err := s.openEtcd()
		if err != nil {
			return err
		}
		s.run(etcd)
		if err := s.awaitVote(ctx); !errors.Is(err, errRemoved) {
			return err
		}
	}
}

func (s *Server) run(etcd *etcdserver.EtcdServer) {
	etcd.Start()
	s.incarnation.Store(&incarnation{phase: phaseRunning, id: etcd.MemberID(), etcd: etcd, peerHandler: etcdhttp.NewPeerHandler(etcd.Logger(), etcd)})
}

// foundOrJoin waits until this server may found a cluster or has been admitted to one, and writes its first data.
func (s *Server) foundOrJoin(ctx context.Context) error {
	id := newID()
	s.incarnation.Store(&incarnation{phase: phaseEmpty, id: id})
	return s.poll(ctx, func() (string, error) {
		states := s.ask(ctx, http.MethodPost, s.servers, serverStates{})
		seed, waitFor := nextSeed(id, s.peerURL(), s.servers, states)
		if waitFor != "" {
			return waitFor, nil
		}
		s.incarnation.Store(&incarnation{phase: phaseLoading, id: seed.self})
		if _, err := s.dir.initialize(seed); err != nil {
			return "", err
		}
		if seed.isNewCluster() {
			s.log.Info("founded a new store, as no server has data", "cluster", seed.cluster.String())
		} else {
			s.log.Info("joining the other servers, as this one has no data", "cluster", seed.cluster.String())
		}
		return "", nil
	})
}

// awaitVote waits until the member is a voter, at its listed address, in touch with a quorum.
func (s *Server) awaitVote(ctx context.Context) error {
	etcd := s.etcd()
	return s.poll(ctx, func() (string, error) {
		select {
		case <-etcd.StopNotify():
			return "", s.handleRemoval()
		default:
		}
		st := s.state()
		if n := len(voters(st.Members)); s.alone() && n > 1 {
			return "", fmt.Errorf("the store in %q is one of %d servers, and cannot run alone; give --servers and --key-file as before", s.dir.path, n)
		}
		own, isMember := st.ownMember()
		isVoter := isMember && !own.Learner
		if isVoter && len(voters(st.Members)) == 1 {
			// A sole voter need not sit out an election timeout.
			id := new(uint64(st.ID))
			_ = etcd.Process(ctx, &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: id, To: id})
		}
		if isVoter && st.Leader != 0 {
			if err := s.confirmMembership(ctx, own); err == nil {
				return "", s.checkOtherStores(ctx)
			}
		}
		if s.alone() {
			return "its log to be replayed", nil
		}
		states := s.ask(ctx, http.MethodPost, slices.Concat(s.servers, peerURLs(st.Members)), serverStates{})
		waitFor := "a quorum"
		if own.Learner {
			waitFor = "this server to be given a vote"
		}
		return strings.Join(append([]string{waitFor}, serverProblems(st, s.servers, states)...), "; "), nil
	})
}

// confirmMembership makes one round trip through Raft, which also updates this
// member's address if the list has changed it. etcd's own signal of readiness
// comes seconds late when the entry behind it arrives within a snapshot.
func (s *Server) confirmMembership(ctx context.Context, own member) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if own.URL != s.peerURL() {
		own.URL = s.peerURL()
		_, err := s.etcd().UpdateMember(ctx, own.toEtcd())
		return err
	}
	_, err := s.etcd().MemberList(ctx, &etcdserverpb.MemberListRequest{Linearizable: true})
	return err
}

// checkOtherStores keeps a store from serving beside another among the same
// servers. A store that has all of them as members need not ask.
func (s *Server) checkOtherStores(ctx context.Context) error {
	st := s.state()
	if s.alone() || st.hasListedMembers() {
		return nil
	}
	return s.checkConflict(st, s.ask(ctx, http.MethodGet, s.servers, serverStates{}))
}

// checkConflict fails if another server runs a store that takes precedence over this one.
func (s *Server) checkConflict(st state, states serverStates) error {
	if url := findConflictingStore(st, s.peerURL(), states); url != "" {
		return fmt.Errorf("the store in %q is not the one that server %s runs; stop stewardd and empty the store's folder here to join that one, or there to keep this one", s.dir.path, serverName(url))
	}
	return nil
}

// handleRemoval sets aside the data of a member that has been removed, and returns errRemoved.
func (s *Server) handleRemoval() error {
	s.etcd().HardStop()
	aside, err := s.dir.setAside()
	if err != nil {
		return fmt.Errorf("cannot set aside the data of a removed server: %w", err)
	}
	s.log.Info("set the store's data aside, as this server was removed from the cluster", "folder", aside)
	return errRemoved
}

// poll calls try, ever less often, until it waits for nothing or fails.
func (s *Server) poll(ctx context.Context, try func() (waitFor string, err error)) error {
	began := time.Now()
	var last string
	for {
		waitFor, err := try()
		if waitFor == "" || err != nil {
			return err
		}
		if ctx.Err() == nil { // Otherwise the requests were cut short, and waitFor is misleading.
			last = waitFor
		}
		waited := time.Since(began)
		if waited > waitLogDelay && ctx.Err() == nil {
			s.waiting.warn("the store is not ready", "waiting for "+last)
		}
		if !wake.Pause(ctx, min(5*time.Millisecond+waited/10, time.Second)) {
			return fmt.Errorf("the store was still waiting for %s: %w", cmp.Or(last, waitFor), ctx.Err())
		}
	}
}
