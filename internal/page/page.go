// Package page is the read-only status page.
//
// The server decides every word and tone; the scripts in assets only filter and draw them, always
// as text. What the browser can learn here is the fields of the types in [content], and no others.
// Logs are not among them: the browser asks the API for those, with a token that the reader types in.
package page

import (
	"context"
	"embed"
	"io/fs"
	"net/http"

	"steward/internal/api"
	"steward/internal/view"
)

//go:embed assets
var assets embed.FS

// policy allows only the page's own files, and forbids turning any string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Cluster is where the page learns what it shows. [api.Server] documents each method.
type Cluster interface {
	// Recent is asked for each request, so it must bound its own work. The page bounds that of the others.
	Recent(context.Context) view.Status
	History(context.Context) (api.History, error)
	Events(context.Context, api.EventQuery) (api.Events, error)
	Why(ctx context.Context, unit string) (view.Why, error)
}

// Handler serves the page. Requests from elsewhere than loopback need the token; without one, they are refused.
func Handler(cluster Cluster, token string) http.Handler {
	mux := http.NewServeMux()
	files, _ := fs.ReadDir(assets, "assets") // They are part of the binary.
	for _, file := range files {
		path := file.Name()
		if path == "page.html" {
			path = "{$}"
		}
		mux.Handle("GET /"+path, guard(token, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "assets/"+file.Name()) }))
	}
	status := &statusFeed{cluster: cluster}
	details := newDetails(cluster, status)
	mux.Handle("GET /status.json", guard(token, status.serve))
	mux.Handle("GET /history.json", guard(token, feed(details.historyPage)))
	mux.Handle("GET /events.json", guard(token, feed(details.eventsPage)))
	mux.Handle("GET /unit.json", guard(token, feed(details.unitPage)))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}
