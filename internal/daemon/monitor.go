package daemon

import (
	"net/http"

	"steward/internal/api"
)

// monitor adds the routes for a monitoring system.
func (d *daemon) monitor(*http.ServeMux, *api.Server) {}
