// Package api serves the local socket and the holders of tokens: steward's routes under /v1, and fleet's under /fleet/v1.
package api

import (
	"context"
	"io"
	"net/http"
	"time"

	"steward/internal/cluster"
	"steward/internal/commits"
	"steward/internal/config"
	"steward/internal/logs"
	"steward/internal/record"
	"steward/internal/token"
	"steward/internal/view"
)

const (
	// readTimeout bounds the wait for etcd before this host answers from what it knows alone.
	readTimeout  = 2 * time.Second
	writeTimeout = 10 * time.Second
)

// Agent is what the API needs of this host's agent.
type Agent interface {
	JoinError() error
	Local() *record.State
}

// Store is what the API needs of etcd. [cluster.Store] documents each method.
type Store interface {
	logs.Store
	PutPass(ctx context.Context, name string, token record.Token, lease int64) error
	Read(context.Context, cluster.Scope) (*record.State, error)
	Alarm(context.Context) record.Reason
	SpaceWarning(context.Context) record.Reason
	RequestSync(context.Context) (request int64, err error)
	UpdateIntent(ctx context.Context, change func(record.Head, *record.Intent) error) error
	ReplaceIntent(ctx context.Context, change func(*record.State) error) error
	UpdateMaintenance(ctx context.Context, change func(*record.State) (record.Maintenance, error)) error
	UpdateOverrides(ctx context.Context, change func(*record.State) (map[string]record.Override, error)) error
	UpdateToken(ctx context.Context, name string, change func(*record.State) (*record.Token, error)) error
	UpdateEnrolments(ctx context.Context, scope cluster.Scope, change func(*record.State) (record.EnrolmentChanges, error)) error
	AddEvents(ctx context.Context, added []record.Event, dropped []record.Key) error
	ReadEvents(context.Context, cluster.EventRange) (cluster.Events, error)
	FollowEvents(ctx context.Context, after int64, pass func(cluster.Events) error) error
	Forget(ctx context.Context, name string) (released []string, err error)
}

// Commits is what the API needs of this host's clone. [commits.Cache] documents each method.
type Commits interface {
	Find(id string) *commits.Commit
	Obtain(ctx context.Context, id string) error
	EndPause()
	Between(base, tip string) commits.Log
	Descends(commit, ancestor string) (bool, error)
}

// Server answers for the whole cluster from one machine.
type Server struct {
	Name     string
	Source   record.Source
	Store    Store
	Commits  Commits
	Agent    Agent
	Settings func() []config.Setting
	// Servers are the embedded ones, as a token names them. It is zero if there are none.
	Servers token.Servers
	// Port is this machine's own among them. It is zero if this machine is none.
	Port record.Endpoint
	// Registrar is nil unless this machine is among them.
	Registrar *Registrar
	// Upstream returns the way to a server. It is nil unless this host joined by token.
	Upstream func() Client
	// Journal reads this host's. It is nil if there is none.
	Journal func(record.LogQuery) logs.Source
	// Reclaim ends the wait for another boot of this machine.
	Reclaim func() error
	// Snapshot is nil with an external etcd.
	Snapshot func(context.Context, io.Writer) error
	// Clock gives the time against which records are read and written. If it is nil, that is the system's.
	Clock func() time.Time

	recent recent
	inbox  logs.Inbox
}

func (s *Server) now() time.Time {
	if s.Clock == nil {
		return time.Now()
	}
	return s.Clock()
}

// joined fails at once while this machine is not in the cluster, since waiting for etcd would not help.
// Nor would it on a host that joined by token, to which etcd is all but closed.
func (s *Server) joined() error {
	if err := s.Agent.JoinError(); err != nil {
		return refuse(http.StatusServiceUnavailable, "%v", err)
	}
	if s.Upstream != nil {
		return needsOperator(s.Name)
	}
	return nil
}

func (s *Server) read(ctx context.Context) (*record.State, error) {
	return s.readScope(ctx, cluster.Everything)
}

func (s *Server) readScope(ctx context.Context, scope cluster.Scope) (*record.State, error) {
	if err := s.joined(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return s.Store.Read(ctx, scope)
}

// write runs a change to the store with a deadline, or fails at once if etcd is known to be away.
func (s *Server) write(r *http.Request, change func(context.Context) error) error {
	if err := s.joined(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), writeTimeout)
	defer cancel()
	if err := change(ctx); err != nil {
		return err
	}
	s.storeCommand(r)
	return nil
}

func (s *Server) updateIntent(r *http.Request, change func(record.Head, *record.Intent) error) error {
	return s.write(r, func(ctx context.Context) error { return s.Store.UpdateIntent(ctx, change) })
}

// reading makes a handler of a route that starts from the cluster as it is now.
func reading[T any](s *Server, route func(*view.View, *http.Request) (T, error)) http.HandlerFunc {
	return answer(func(r *http.Request) (result T, err error) {
		v, err := s.view(r.Context())
		if err != nil {
			return result, err
		}
		commandOf(r).resolveSubjects(v, callerOf(r).machine)
		return route(v, r)
	})
}

func (s *Server) view(ctx context.Context) (*view.View, error) {
	state, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	return s.viewOf(state), nil
}

func (s *Server) viewOf(state *record.State) *view.View {
	return view.New(state, s.clone(state.Head), s.now())
}

// viewOrLocal falls back on this host alone, marked as stale.
func (s *Server) viewOrLocal(ctx context.Context) *view.View {
	v, err := s.view(ctx)
	if err != nil {
		return s.localView(err)
	}
	return v
}

// localView is this host alone, and says why that is all.
func (s *Server) localView(why error) *view.View {
	state := s.Agent.Local()
	if s.Upstream != nil {
		state.Enrolments[s.Name] = record.Enrolment{} // It must not pass for a holder of the cluster key.
	}
	return view.Local(state, why)
}

// clone is this host's clone, unless that is of another repository than the cluster's.
func (s *Server) clone(head record.Head) view.Clone {
	if head.Source != s.Source {
		return view.NoClone
	}
	return s.Commits.Find
}

// obtainCommits fetches what a view needs and this host's clone may lack: the accepted commit, and a
// rejected tip, since only that has the messages of its errors. Without them the view says less.
func (s *Server) obtainCommits(ctx context.Context, head record.Head) {
	if head.Source != s.Source || !head.FetchError.IsZero() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if head.Accepted != "" {
		_ = s.Commits.Obtain(ctx, head.Accepted)
	}
	if head.Refusal != nil && !head.Refusal.Held {
		_ = s.Commits.Obtain(ctx, head.Announced)
	}
}
