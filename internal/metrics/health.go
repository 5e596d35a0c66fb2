package metrics

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"steward/internal/cluster"
)

const pingTimeout = 2 * time.Second

// Health answers 200 while the agent's loop answers and the machine is in the cluster, and otherwise 503.
func Health(agent Agent) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), pingTimeout)
		defer cancel()
		w.Header().Set("Cache-Control", "no-store")
		if why := unhealthyReason(ctx, agent); why != "" {
			http.Error(w, why, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}

// unhealthyReason is in fixed words, because an error may hold addresses or a repository's name.
func unhealthyReason(ctx context.Context, agent Agent) string {
	if !agent.Ping(ctx) {
		return "the agent's loop does not answer"
	}
	switch err := agent.JoinError(); {
	case err == nil:
		return ""
	case errors.Is(err, cluster.ErrUnavailable):
		return "not in the cluster: etcd is unavailable"
	case errors.Is(err, cluster.ErrNameTaken):
		return "not in the cluster: another host has this name"
	}
	return "not in the cluster: see `stewardd status` on this host"
}
