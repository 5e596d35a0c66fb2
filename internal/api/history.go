package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"steward/internal/cluster"
	"steward/internal/config"
	"steward/internal/events"
	"steward/internal/history"
	"steward/internal/record"
)

// History is the deployments, the latest first.
type History struct {
	Commits []history.Entry `json:"commits"`
}

// History returns all that is kept of it.
func (s *Server) History(ctx context.Context) (History, error) {
	state, err := s.readScope(ctx, slices.Concat(cluster.Everything, cluster.History))
	if err != nil {
		return History{}, err
	}
	s.obtainCommits(ctx, state.Head)
	stored := history.Stored(state)
	h := History{Commits: []history.Entry{}}
	for _, d := range slices.Backward(history.Advance(stored, s.viewOf(state), s.Commits, s.now()).Deployments) {
		h.Commits = append(h.Commits, history.Show(d))
	}
	return h, nil
}

// EventQuery chooses events. The zero value chooses all that are kept.
type EventQuery struct {
	events.Filter
	// Since, unless it is 0, leaves out those that are older than so much.
	Since time.Duration
	// Latest, unless it is 0, leaves out all but so many.
	Latest int
	// After leaves out those that an earlier answer with that Revision had.
	After int64
}

// Events is some events, the oldest first.
type Events struct {
	Events []events.Event `json:"events"`
	// Truncated says that there are earlier ones, which Latest has left out.
	Truncated bool  `json:"truncated,omitempty"`
	Revision  int64 `json:"revision"`
}

// Events returns the stored events that a query chooses.
func (s *Server) Events(ctx context.Context, q EventQuery) (Events, error) {
	if err := s.joined(); err != nil {
		return Events{}, err
	}
	age := record.EventLifetime
	if q.Since != 0 {
		age = min(age, q.Since)
	}
	chosen := cluster.EventRange{Since: s.now().Add(-age), After: q.After}
	if q.Latest > 0 && q.Filter == (events.Filter{}) {
		chosen.Latest = q.Latest + 1
	}
	stored, err := s.Store.ReadEvents(ctx, chosen)
	if err != nil {
		return Events{}, err
	}
	found := shownEvents(stored, q.Filter)
	if excess := len(found.Events) - q.Latest; q.Latest > 0 && excess > 0 {
		found.Events, found.Truncated = found.Events[excess:], true
	}
	return found, nil
}

func shownEvents(stored cluster.Events, filter events.Filter) Events {
	found := Events{Events: []events.Event{}, Revision: stored.Revision}
	for _, e := range stored.List {
		if filter.Matches(e) {
			found.Events = append(found.Events, events.Show(e))
		}
	}
	return found
}

// events answers once or, to a client that follows, again on a line of its own whenever there are more.
func (s *Server) events(w http.ResponseWriter, r *http.Request) {
	q, err := s.eventQuery(r)
	var found Events
	if err == nil {
		found, err = s.Events(r.Context(), q)
	}
	switch {
	case err != nil:
		fail(w, err)
		return
	case !flagged(r, "follow"):
		send(w, http.StatusOK, found)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	pass := func(found Events) error {
		return errors.Join(json.NewEncoder(w).Encode(found), http.NewResponseController(w).Flush())
	}
	if pass(found) != nil {
		return
	}
	// After an error the stream ends, and the client asks again from the last revision that it has.
	_ = s.Store.FollowEvents(r.Context(), found.Revision, func(stored cluster.Events) error {
		if found := shownEvents(stored, q.Filter); len(found.Events) > 0 {
			return pass(found)
		}
		return nil
	})
}

func (s *Server) eventQuery(r *http.Request) (q EventQuery, err error) {
	query := r.URL.Query()
	q.Filter = events.Filter{Unit: query.Get("unit"), Machine: query.Get("machine")}
	if err := q.Check(); err != nil {
		return q, refuse(http.StatusBadRequest, "%v", err)
	}
	if query.Has("since") {
		q.Since, err = config.ParseDuration(query.Get("since"))
		if err != nil || q.Since <= 0 {
			return q, refuse(http.StatusBadRequest, "since=%q is no length of time; write it as in 30m or 2d", query.Get("since"))
		}
	}
	if query.Has("latest") {
		q.Latest, err = strconv.Atoi(query.Get("latest"))
		if err != nil || q.Latest < 0 {
			return q, refuse(http.StatusBadRequest, "latest=%q is no number of events; give one such as 100, or 0 for all", query.Get("latest"))
		}
	}
	if query.Has("after") {
		q.After, err = strconv.ParseInt(query.Get("after"), 10, 64)
		if err != nil || q.After < 0 {
			return q, refuse(http.StatusBadRequest, "after=%q is no revision; give that of an earlier answer", query.Get("after"))
		}
	}
	if q.Machine == "" {
		return q, nil
	}
	state, err := s.readScope(r.Context(), cluster.Membership)
	if err != nil {
		return q, err
	}
	q.Machine, err = resolveMachine(state, q.Machine, callerOf(r).machine)
	return q, err
}
