package daemon

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"syscall"
	"time"

	"golang.org/x/net/netutil"
)

// maxClients is how many connections each of the three listeners serves at once. Further clients wait to be accepted.
// Each takes a descriptor, and without one the guard cannot be fed, so a quarter of the descriptors always stays free.
func maxClients() int {
	const enough = 1024
	descriptors := syscall.Rlimit{Cur: enough}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &descriptors) // It fails only for a resource that does not exist.
	return int(min(enough, descriptors.Cur/4))
}

// patience is how long a server waits for its clients.
type patience struct {
	// header and request are for sending each, and idle is between two requests.
	header, request, idle time.Duration
	// answer is for taking a whole answer or, in the API, whose answers can be streams, each part of one.
	answer time.Duration
}

var defaultPatience = patience{header: 10 * time.Second, request: 30 * time.Second, idle: time.Minute, answer: time.Minute}

// servePort serves a listener that [listenPublic] has opened.
func (p patience) servePort(ctx context.Context, listener net.Listener, handler http.Handler) error {
	return p.serve(ctx, listener, &http.Server{Handler: handler, WriteTimeout: p.answer})
}

// serveAPI serves a listener that has nothing but the API.
func (p patience) serveAPI(ctx context.Context, listener net.Listener, handler http.Handler) error {
	return p.serve(ctx, netutil.LimitListener(listener, maxClients()), &http.Server{Handler: p.streaming(handler)})
}

// serve serves until ctx ends, and then returns nil.
func (p patience) serve(ctx context.Context, listener net.Listener, server *http.Server) error {
	server.BaseContext = func(net.Listener) context.Context { return ctx }
	server.ReadHeaderTimeout, server.ReadTimeout, server.IdleTimeout = p.header, p.request, p.idle
	server.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError) // Port scans would fill the log.
	stopWatching := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stopWatching()
	err := server.Serve(listener)
	if ctx.Err() == nil {
		return err
	}
	return nil
}

// streaming gives a client the time for an answer anew for each part of one.
func (p patience) streaming(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.ServeHTTP(streamWriter{w, p.answer}, r) })
}

type streamWriter struct {
	http.ResponseWriter
	timeout time.Duration
}

func (w streamWriter) WriteHeader(status int) {
	w.extend()
	w.ResponseWriter.WriteHeader(status)
}

func (w streamWriter) Write(data []byte) (int, error) {
	w.extend()
	return w.ResponseWriter.Write(data)
}

func (w streamWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w streamWriter) extend() {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.timeout)) // If the connection is closed, the write fails too.
}
