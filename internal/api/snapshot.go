package api

import (
	"context"
	"net/http"
	"time"
)

// snapshotTimeout is ample for a store at its quota.
const snapshotTimeout = 10 * time.Minute

func (s *Server) snapshot(w http.ResponseWriter, r *http.Request) {
	if s.Snapshot == nil {
		fail(w, refuse(http.StatusConflict, "this cluster uses an external etcd; back it up with `etcdctl snapshot save`, which covers every cluster in it"))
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
		panic(http.ErrAbortHandler) // The client must not take a part for the whole.
	}
}
