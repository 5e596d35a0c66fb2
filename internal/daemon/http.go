package daemon

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"
)

// Each client takes a descriptor, and without one the guard cannot be fed. Further clients wait to be accepted.
const (
	maxPublicClients = 256
	maxSocketClients = 256
)

// patience is how long a server waits for its clients.
type patience struct {
	// header and request are for sending each, and idle is between two requests.
	header, request, idle time.Duration
	// answer is for taking a whole answer or, on the socket, whose answers can be streams, each part of one.
	answer time.Duration
}

var defaultPatience = patience{header: 10 * time.Second, request: 30 * time.Second, idle: time.Minute, answer: time.Minute}

// servePort serves a listener that [listenPublic] has opened.
func (p patience) servePort(ctx context.Context, listener net.Listener, handler http.Handler) error {
	return p.serve(ctx, listener, &http.Server{Handler: handler, WriteTimeout: p.answer})
}

// serveSocket serves the API's socket.
func (p patience) serveSocket(ctx context.Context, listener net.Listener, handler http.Handler) error {
	return p.serve(ctx, impatientListener{netutil.LimitListener(listener, maxSocketClients), p.answer}, &http.Server{Handler: handler})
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

// impatientListener gives each write to its connections a deadline.
type impatientListener struct {
	net.Listener
	timeout time.Duration
}

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return impatientConn{conn, l.timeout}, nil
}

type impatientConn struct {
	net.Conn
	timeout time.Duration
}

func (c impatientConn) Write(data []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}
