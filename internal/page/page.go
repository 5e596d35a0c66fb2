// Package page is the read-only status page.
//
// The server decides every word and tone; the script in assets only filters and draws them, always
// as text. What the browser can learn is the fields of [summary], and no others.
package page

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync"

	"steward/internal/view"
)

//go:embed assets
var assets embed.FS

// policy allows only the page's own files, and forbids turning any string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Handler serves the page. Requests from elsewhere than loopback need the token; without one, they are refused.
func Handler(recent func(context.Context) view.Status, token string) http.Handler {
	mux := http.NewServeMux()
	for path, name := range map[string]string{"{$}": "page.html", "page.css": "page.css", "page.js": "page.js", "icon.svg": "icon.svg"} {
		mux.Handle("GET /"+path, guard(token, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "assets/"+name) }))
	}
	mux.Handle("GET /status.json", guard(token, (&feed{recent: recent}).serve))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

// feed serves the summary, which it encodes once for each change however many browsers ask.
type feed struct {
	recent func(context.Context) view.Status
	mu     sync.Mutex
	status view.Status
	last   encoded
}

type encoded struct {
	plain, zipped []byte
	etag          string
}

func (f *feed) serve(w http.ResponseWriter, r *http.Request) {
	now := f.current(r.Context())
	w.Header().Set("ETag", now.etag)
	if r.Header.Get("If-None-Match") == now.etag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	body := now.plain
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		body = now.zipped
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // If this fails, the browser asks again.
}

func (f *feed) current(ctx context.Context) encoded {
	status := f.recent(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.last.etag == "" || !reflect.DeepEqual(status, f.status) {
		f.status = status
		f.last = encode(summarize(status))
	}
	return f.last
}

// encode cannot fail: it writes strings and integers to memory.
func encode(s summary) encoded {
	plain, _ := json.Marshal(s)
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write(plain)
	_ = zipper.Close()
	return encoded{plain, zipped.Bytes(), fmt.Sprintf(`W/"%.16x"`, sha256.Sum256(plain))}
}
