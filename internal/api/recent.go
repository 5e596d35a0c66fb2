package api

import (
	"context"
	"sync"
	"time"

	"steward/internal/view"
)

// recentFor bounds the work that any number of scrapes and open pages can cause.
const recentFor = time.Second

type recent struct {
	mu     sync.Mutex
	status view.Status
	read   time.Time
}

// Recent returns a status that is at most a second old. Its callers share it, and must not change it.
func (s *Server) Recent(ctx context.Context) view.Status {
	s.recent.mu.Lock()
	defer s.recent.mu.Unlock()
	if time.Since(s.recent.read) > recentFor {
		s.recent.status, s.recent.read = s.statusNow(context.WithoutCancel(ctx)), time.Now()
	}
	return s.recent.status
}

func (s *Server) statusNow(ctx context.Context) view.Status {
	status := s.viewOrLocal(ctx).Status()
	if status.Stale == "" {
		status.StoreProblem = s.Store.Alarm(ctx)
	}
	return status
}
