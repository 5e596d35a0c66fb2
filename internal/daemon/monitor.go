package daemon

import (
	"context"
	"net/http"

	"steward/executor/systemd"
	"steward/internal/api"
	"steward/internal/metrics"
)

// addMonitoringRoutes adds the routes for a monitoring system.
func (d *daemon) addMonitoringRoutes(mux *http.ServeMux, server *api.Server) {
	mux.Handle("GET /healthz", metrics.Health(d.agent))
	mux.Handle("GET /metrics", metrics.Handler(metrics.Sources{
		Machine: d.agent.Name, StateDir: d.config.StateDir, Agent: d.agent, Commit: d.commits.Load,
		Usage: systemd.ReadUsage, Leads: d.leads, Status: server.Recent, Log: d.log,
	}))
}

// leads reports whether this machine is the leader. It asks etcd only if the machine can lead.
func (d *daemon) leads(ctx context.Context) bool {
	return d.agent.Lead != nil && d.etcd.Leads(ctx, d.agent.Name)
}
