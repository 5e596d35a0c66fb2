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

// patience is how long a wait goes unmentioned: servers never start at quite the same time.
const patience = 2 * time.Second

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
	s.life.Store(&life{id: etcd.MemberID(), etcd: etcd, peers: etcdhttp.NewPeerHandler(etcd.Logger(), etcd)})
}

func (s *Server) foundOrJoin(ctx context.Context) error {
	id := newID()
	s.life.Store(&life{id: id, empty: true})
	return s.poll(ctx, func() (string, error) {
		states := s.ask(ctx, http.MethodPost, s.servers, survey{})
		seed, waitFor := nextSeed(id, s.peerURL(), s.servers, states)
		if waitFor != "" {
			return waitFor, nil
		}
		s.life.Store(&life{id: seed.self})
		if _, err := s.dir.plant(seed); err != nil {
			return "", err
		}
		if seed.founds() {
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
			return "", s.retire()
		default:
		}
		st := s.state()
		if n := len(voters(st.Members)); s.alone() && n > 1 {
			return "", fmt.Errorf("the store in %q is one of %d servers, and cannot run alone; give --servers and --key-file as before", s.dir.path, n)
		}
		own, isMember := st.own()
		if isMember && !own.Learner && len(voters(st.Members)) == 1 {
			// A sole voter need not sit out an election timeout.
			id := new(uint64(st.ID))
			_ = etcd.Process(ctx, &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: id, To: id})
		}
		if isMember && !own.Learner && st.Leader != 0 && s.confirm(ctx, own) == nil {
			return "", s.checkRivals(ctx)
		}
		if s.alone() {
			return "its log to be replayed", nil
		}
		states := s.ask(ctx, http.MethodPost, slices.Concat(s.servers, urls(st.Members)), survey{})
		waitFor := "a quorum"
		if own.Learner {
			waitFor = "this server to be given a vote"
		}
		return strings.Join(append([]string{waitFor}, troubles(st, s.servers, states)...), "; "), nil
	})
}

// confirm makes one round trip through Raft. etcd's own signal of readiness
// comes seconds late when the entry behind it arrives within a snapshot.
func (s *Server) confirm(ctx context.Context, own member) error {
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

// checkRivals keeps a store from serving beside another among the same
// servers. One that has all of them as members need not look.
func (s *Server) checkRivals(ctx context.Context) error {
	st := s.state()
	if s.alone() || st.settled() {
		return nil
	}
	return s.yieldToRival(st, s.ask(ctx, http.MethodGet, s.servers, survey{}))
}

func (s *Server) yieldToRival(st state, states survey) error {
	if url := rival(st, s.peerURL(), states); url != "" {
		return fmt.Errorf("the store in %q is not the one that server %s runs; stop stewardd and empty the store's folder here to join that one, or there to keep this one", s.dir.path, describe(url))
	}
	return nil
}

// retire sets aside the data of a member that has been removed, and returns errRemoved.
func (s *Server) retire() error {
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
		if ctx.Err() == nil { // else the survey was cut short
			last = waitFor
		}
		waited := time.Since(began)
		if waited > patience && ctx.Err() == nil {
			s.waiting.say("the store is not ready", "waiting for "+last)
		}
		if !wake.Pause(ctx, min(5*time.Millisecond+waited/10, time.Second)) {
			return fmt.Errorf("the store was still waiting for %s: %w", cmp.Or(last, waitFor), ctx.Err())
		}
	}
}
