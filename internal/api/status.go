package api

import (
	"context"
	"net/http"
	"sync"
	"time"

	"steward/internal/cluster"
	"steward/internal/record"
	"steward/internal/view"
)

// recentFor bounds the work that any number of scrapes and open pages can cause.
const recentFor = time.Second

type recent struct {
	mu     sync.Mutex
	status view.Status
	read   time.Time
	// sought is the latest accepted commit that it has tried to obtain.
	sought string
}

// Recent returns a status that is at most a second old. Its callers share it, and must not change it.
func (s *Server) Recent(ctx context.Context) view.Status {
	s.recent.mu.Lock()
	defer s.recent.mu.Unlock()
	if time.Since(s.recent.read) > recentFor {
		ctx = context.WithoutCancel(ctx)
		s.recent.status = s.statusOf(ctx, s.recentView(ctx))
		s.recent.read = time.Now()
	}
	return s.recent.status
}

// recentView fetches a new commit, which an agent that it does not concern puts off. It tries only once, so that
// an open page adds nothing to the agent's attempts on a host that cannot reach Git.
func (s *Server) recentView(ctx context.Context) *view.View {
	state, err := s.read(ctx)
	if err != nil {
		return s.localView(err)
	}
	if state.Head.Accepted != s.recent.sought {
		s.recent.sought = state.Head.Accepted
		s.obtainCommits(ctx, state.Head)
	}
	return s.viewOf(state)
}

func (s *Server) status(r *http.Request) (view.Status, error) {
	state, err := s.read(r.Context())
	if err != nil {
		return s.localView(err).Status(), nil
	}
	s.obtainCommits(r.Context(), state.Head)
	return s.statusOf(r.Context(), s.viewOf(state)), nil
}

// statusOf sums a view up, together with etcd's alarm or the warning that comes before one, and the posts that fail.
func (s *Server) statusOf(ctx context.Context, v *view.View) view.Status {
	if v.Stale.IsZero() {
		v.Alarm = s.Store.Alarm(ctx)
	}
	if v.Stale.IsZero() && v.Alarm.IsZero() {
		v.SpaceWarning = s.Store.SpaceWarning(ctx)
	}
	if v.Stale.IsZero() && v.HasAudience() {
		if marks, err := s.Store.Read(ctx, cluster.Scope{{Kind: record.BookmarkKind}}); err == nil {
			v.Bookmarks = marks.Bookmarks
		}
	}
	return v.Status()
}
