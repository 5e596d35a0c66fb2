package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"steward/internal/cluster"
	"steward/internal/commits"
)

// snapshotTimeout is ample for a store at its quota.
const snapshotTimeout = 10 * time.Minute

// Done says in words what a request has done.
type Done struct {
	Message string `json:"message"`
}

func (s *Server) resume(r *http.Request) (done Done, err error) {
	err = s.updateIntent(r, func(head cluster.Head, intent *cluster.Intent) error {
		if done.Message = "nothing was paused"; head.Recovering {
			intent.Resumed, done.Message = head.Epoch, "one-copy units may start again"
		}
		return nil
	})
	return done, err
}

// approve lets the held commit through. An approval names one commit, so it cannot cover a later push.
func (s *Server) approve(r *http.Request) (done Done, err error) {
	named := strings.ToLower(r.URL.Query().Get("commit"))
	err = s.updateIntent(r, func(head cluster.Head, intent *cluster.Intent) error {
		switch {
		case head.Refusal == nil || !head.Refusal.Held:
			return refuse(http.StatusConflict, "no commit is held")
		case !strings.HasPrefix(head.Announced, named):
			return refuse(http.StatusConflict, "the held commit is %s, not %s", commits.Short(head.Announced), named)
		}
		intent.Approved, done.Message = head.Announced, "commit "+commits.Short(head.Announced)+" approved"
		return nil
	})
	return done, err
}

func (s *Server) snapshot(w http.ResponseWriter, r *http.Request) {
	if s.Snapshot == nil {
		fail(w, refuse(http.StatusConflict, "this cluster uses an external etcd; back it up with `etcdctl snapshot save`"))
		return
	}
	if err := s.joined(); err != nil {
		fail(w, err)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), snapshotTimeout)
	defer cancel()
	w.Header().Set("Content-Type", "application/octet-stream")
	if s.Snapshot(ctx, w) != nil {
		panic(http.ErrAbortHandler) // so that the client cannot take a part for the whole
	}
}
