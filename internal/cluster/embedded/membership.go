package embedded

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	etcderrors "go.etcd.io/etcd/server/v3/etcdserver/errors"
)

const membershipInterval = 2 * time.Second

// A trigger is what starts a pass over the membership.
type trigger int

const (
	atStart trigger = iota
	// onRequest is a request from another server, which waits for a change.
	onRequest
	onTick
)

// maintainMembership works towards the listed servers until ctx ends or this
// member must stop. While they are the members, it sends nothing.
func (s *Server) maintainMembership(ctx context.Context) error {
	ticker := time.NewTicker(membershipInterval)
	defer ticker.Stop()
	cause := atStart
	for {
		if !s.alone() && (cause == onRequest || !s.state().hasListedMembers()) {
			if err := s.reconcileMembers(ctx, cause); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.etcd().StopNotify():
			return s.handleRemoval()
		case <-s.changeRequested:
			cause = onRequest
		case <-ticker.C:
			cause = onTick
		}
	}
}

// reconcileMembers makes the changes that are due if this member leads, and otherwise
// wakes the leader, whose own list may give it no cause to look.
func (s *Server) reconcileMembers(ctx context.Context, cause trigger) error {
	for {
		before := s.state()
		states := s.askKnownServers(ctx, before)
		st := s.state()
		if err := s.checkConflict(st, states); err != nil || ctx.Err() != nil {
			return err
		}
		if !st.leads() || !slices.Equal(st.Members, before.Members) {
			return nil
		}
		c := nextChange(st.Members, states)
		if c.action == noChange {
			// Only a tick explains the delay, because the other passes come while servers are joining.
			if cause == onTick {
				s.waiting.warn("the servers are not yet those listed", strings.Join(serverProblems(st, s.servers, states), "; "))
			}
			return nil
		}
		applied := s.apply(ctx, c)
		if !applied {
			return nil
		}
	}
}

// askKnownServers asks every server that this one, or any that it asks, knows of.
func (s *Server) askKnownServers(ctx context.Context, own state) serverStates {
	known := slices.Concat(s.servers, peerURLs(own.Members))
	if !own.leads() {
		return s.ask(ctx, http.MethodPost, known, serverStates{})
	}
	states := s.ask(ctx, http.MethodGet, known, serverStates{})
	for _, m := range own.Members {
		known = append(known, states[m.URL].Servers...)
	}
	return s.ask(ctx, http.MethodGet, known, states)
}

// apply tries to make a change, and reports whether it did. A failed change is decided again on a later pass.
func (s *Server) apply(ctx context.Context, c change) bool {
	request, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var (
		etcd = s.etcd()
		done string
		err  error
	)
	switch {
	case c.action == addLearner:
		done = "admitted a server"
		_, err = etcd.AddMember(request, c.member.toEtcd())
	case c.action == promoteLearner:
		done = "gave a server a vote"
		_, err = etcd.PromoteMember(request, uint64(c.member.ID))
	case c.member.ID == etcd.MemberID():
		// Its successor removes it, so that the cluster is never without a leader.
		s.transferLeadership()
		return false
	default:
		done = "removed a server"
		_, err = etcd.RemoveMember(request, uint64(c.member.ID))
	}
	switch {
	case err == nil:
		s.log.Info(done, "server", serverName(c.member.URL), "reason", c.reason)
	case ctx.Err() == nil && !errors.Is(err, etcderrors.ErrLearnerNotReady):
		s.waiting.warn("cannot change the servers yet", serverName(c.member.URL)+": "+err.Error())
	}
	return err == nil
}

// transferLeadership passes on Raft leadership, if this member has it. Failing that, the others hold an election.
func (s *Server) transferLeadership() {
	if etcd := s.etcd(); etcd != nil {
		waitAtMost(transferTimeout, func() { _ = etcd.TryTransferLeadershipOnShutdown() })
	}
}
