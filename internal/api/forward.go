package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"steward/internal/logs"
	"steward/internal/record"
	"steward/internal/token"
	"steward/internal/view"
	"steward/manifest"
)

// forwardedStatusTimeout bounds the wait for a server before a joined host answers from what it knows alone.
const forwardedStatusTimeout = 15 * time.Second

// onJoinedHost returns what answers a route on the socket of a joined host, which cannot read the cluster itself.
func (s *Server) onJoinedHost(r route) http.HandlerFunc {
	switch {
	case r.pattern == "GET /v1/status":
		return answer(s.forwardedStatus)
	case r.pattern == "GET /v1/logs":
		return s.ownLogs
	case r.pattern == "GET /v1/config", r.pattern == "POST /v1/reclaim":
		return r.handler
	case slices.Contains(openToHosts, r.pattern):
		return s.forward
	}
	return func(w http.ResponseWriter, _ *http.Request) { fail(w, needsOperator(s.Name)) }
}

func (s *Server) forwardedStatus(r *http.Request) (status view.Status, err error) {
	ctx, cancel := context.WithTimeout(r.Context(), forwardedStatusTimeout)
	defer cancel()
	err = s.Agent.JoinError()
	if err == nil {
		status, err = Call[view.Status](ctx, s.Upstream(), http.MethodGet, "/v1/status", nil)
	}
	if err == nil && status.Stale != "" {
		err = errors.New("the server that was asked has just lost etcd") // It has described itself, and not this host.
	}
	if err != nil {
		return s.localView(err).Status(), nil
	}
	return status, nil
}

// forward passes a request on to a server, and its answer back as that comes.
func (s *Server) forward(w http.ResponseWriter, r *http.Request) {
	answer, err := s.openUpstream(r)
	if err != nil {
		fail(w, err)
		return
	}
	defer answer.Close()
	w.Header().Set("Content-Type", "application/json")
	if r.Pattern == "GET /v1/wait" {
		w.Header().Set("Content-Type", "application/x-ndjson")
	}
	_, _ = io.Copy(flushingWriter{w}, answer) // After an error the answer ends early, which is how the client learns of it.
}

func (s *Server) openUpstream(r *http.Request) (io.ReadCloser, error) {
	if err := s.Agent.JoinError(); err != nil {
		return nil, refuse(http.StatusServiceUnavailable, "%v", err)
	}
	body, err := readBody(r, maxBody)
	if err != nil {
		return nil, err
	}
	client := s.Upstream()
	client.User = userOf(r)
	answer, err := client.Open(r.Context(), r.Method, r.URL.RequestURI(), body)
	if _, isRefusal := errors.AsType[*Error](err); err != nil && !isRefusal && (r.Method == http.MethodGet || errors.Is(err, token.ErrNoServer)) {
		return nil, refuse(http.StatusServiceUnavailable, "%v", err)
	}
	return answer, err
}

type flushingWriter struct{ http.ResponseWriter }

func (w flushingWriter) Write(data []byte) (int, error) {
	n, err := w.ResponseWriter.Write(data)
	return n, errors.Join(err, http.NewResponseController(w.ResponseWriter).Flush())
}

// ownLogs is [Server.logs] for a joined host, which asks no other machine.
func (s *Server) ownLogs(w http.ResponseWriter, r *http.Request) {
	gathering, err := s.ownGathering(r)
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	_ = logs.Write(r.Context(), gathering.Run, w, http.NewResponseController(w).Flush) // The stream then ends early.
}

func (s *Server) ownGathering(r *http.Request) (g logs.Gathering, err error) {
	g.Query, err = parseLogQuery(r)
	if err != nil {
		return g, err
	}
	g.After, err = parseAfter(r.URL.Query()["after"])
	if err != nil {
		return g, err
	}
	state := s.Agent.Local()
	machines, err := resolveMachine(state, r.URL.Query().Get("machine"), s.Name)
	if err != nil || len(logs.Targets(state, logs.OwnUnits, machines)) == 0 {
		return g, needsOperator(s.Name)
	}
	var repo *manifest.Repo
	if commit := s.Commits.Find(state.Head.Accepted); commit != nil {
		repo = commit.Valid()
	}
	unit := r.URL.Query().Get("unit")
	g.Query.Units, err = resolveLogUnits(unit, state, repo)
	if err != nil {
		return g, err
	}
	if len(logs.Targets(state, g.Query.Units, "")) == 0 {
		return g, refuse(http.StatusForbidden, "%s has not run here; %v", unit, needsOperator(s.Name))
	}
	g.Targets = func() []logs.Target { return []logs.Target{{Machine: s.Name}} }
	g.Ask = func(_ string, query record.LogQuery) logs.Source { return s.Journal(query) }
	return g, nil
}
