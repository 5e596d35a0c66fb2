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

// keepMembership works towards the listed servers until ctx ends or this
// member must stop. While they are the members, it sends nothing.
func (s *Server) keepMembership(ctx context.Context) error {
	ticker := time.NewTicker(membershipInterval)
	defer ticker.Stop()
	// Only a pass that the ticker starts explains a delay: the others come while servers are joining.
	for asked, ticked := false, false; ; {
		if !s.alone() && (asked || !s.state().settled()) {
			if err := s.tend(ctx, ticked); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.etcd().StopNotify():
			return s.retire()
		case <-s.wake:
			asked, ticked = true, false
		case <-ticker.C:
			asked, ticked = false, true
		}
	}
}

// tend makes the changes that are due if this member leads, and otherwise
// wakes the leader, whose own list may give it no cause to look.
func (s *Server) tend(ctx context.Context, explain bool) error {
	for {
		before := s.state()
		states := s.survey(ctx, before)
		st := s.state()
		if err := s.yieldToRival(st, states); err != nil || ctx.Err() != nil {
			return err
		}
		if !st.leads() || !slices.Equal(st.Members, before.Members) {
			return nil
		}
		c := nextChange(st.Members, states)
		if c.action == nothing {
			if explain {
				s.waiting.say("the servers are not yet those listed", strings.Join(troubles(st, s.servers, states), "; "))
			}
			return nil
		}
		if !s.apply(ctx, c) {
			return nil
		}
	}
}

// survey asks every server that this one, or any that it asks, knows of.
func (s *Server) survey(ctx context.Context, own state) survey {
	known := slices.Concat(s.servers, urls(own.Members))
	if !own.leads() {
		return s.ask(ctx, http.MethodPost, known, survey{})
	}
	states := s.ask(ctx, http.MethodGet, known, survey{})
	for _, m := range own.Members {
		known = append(known, states[m.URL].Servers...)
	}
	return s.ask(ctx, http.MethodGet, known, states)
}

// apply reports whether the change was made. One that was not is decided afresh later.
func (s *Server) apply(ctx context.Context, c change) bool {
	request, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var (
		etcd = s.etcd()
		done string
		err  error
	)
	switch {
	case c.action == admit:
		done = "admitted a server"
		_, err = etcd.AddMember(request, c.member.toEtcd())
	case c.action == promote:
		done = "gave a server a vote"
		_, err = etcd.PromoteMember(request, uint64(c.member.ID))
	case c.member.ID == etcd.MemberID():
		// Its successor removes it, so that the cluster is never without a leader.
		s.handOver()
		return false
	default:
		done = "removed a server"
		_, err = etcd.RemoveMember(request, uint64(c.member.ID))
	}
	switch {
	case err == nil:
		s.log.Info(done, "server", describe(c.member.URL), "reason", c.reason)
	case ctx.Err() == nil && !errors.Is(err, etcderrors.ErrLearnerNotReady):
		s.waiting.say("cannot change the servers yet", describe(c.member.URL)+": "+err.Error())
	}
	return err == nil
}

// handOver passes on Raft leadership, if this member has it. Failing that, the others hold an election.
func (s *Server) handOver() {
	if etcd := s.etcd(); etcd != nil {
		within(handOverTimeout, func() { _ = etcd.TryTransferLeadershipOnShutdown() })
	}
}
