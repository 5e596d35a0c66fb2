// Package cluster keeps steward's records, leases and election in etcd.
//
// It decides nothing: it gives typed reads and watches, and writes that take effect only while
// the lease or the leadership that they rest on still holds. Every call has a deadline.
package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"steward/internal/record"
)

const callTimeout = 3 * time.Second

// ErrUnavailable wraps every failure to get an answer from etcd. A write that fails this way may still have happened.
var ErrUnavailable = errors.New("etcd is unavailable")

// ErrRefused is the cause of ErrUnavailable when a server refuses a joined host, or one of its calls.
var ErrRefused = errors.New("a server refuses")

// ErrStarting is the cause of ErrUnavailable while an embedded server is not ready yet.
var ErrStarting = errors.New("it is starting, or waiting for the other servers; the log says for which")

// Store is a connection to etcd. It uses one endpoint at a time, so that calls and watches share
// the fate of the lease renewals: when those fail, everything moves to the next endpoint.
type Store struct {
	endpoints []string
	dial      func(endpoint string) (*clientv3.Client, error)
	// ownsClients is false for an embedded server, which closes its own client.
	ownsClients bool
	prefix      record.Prefix
	// login is nil without a password.
	login *login
	// quota is nil for a store on steward's own servers, which look after their space themselves.
	quota *quotaReader
	// whyNoQuorum is what an embedded server knows of the others. It is empty if that explains nothing.
	whyNoQuorum func() string

	// mu guards the fields below, and endpoints and dial, which change on a joined host.
	mu sync.Mutex
	// current is the index of the endpoint in use.
	current int
	// conn is nil until that endpoint has been dialled.
	conn   *connection
	closed bool
	// obstacle, unless it is nil, says why no server would take a connection.
	obstacle error
	// failures has the latest cause for each endpoint that has failed since one last answered.
	failures map[string]string
}

// A connection is a client of one endpoint.
type connection struct {
	*clientv3.Client
	endpoint string
	// ctx ends when the store moves to another endpoint, or is closed.
	ctx    context.Context
	cancel context.CancelFunc
}

// External says how to reach a cluster's records in an etcd that steward does not run.
type External struct {
	Endpoints      []string
	Prefix         record.Prefix
	TLS            *tls.Config
	User, Password string
	// ReadPassword gives the password as it is now, which may have replaced Password. It must be set with User.
	ReadPassword func() (string, error)
}

// DialExternal returns a store on an external etcd. It connects when it is first used.
func DialExternal(etcd External) *Store {
	s := Dial(etcd.Endpoints, etcd.TLS)
	s.prefix = etcd.Prefix
	if etcd.User != "" {
		s.login = newLogin(etcd)
		// The client cannot log in itself, and would send a token that etcd has refused a hundred times more.
		s.dial = func(endpoint string) (*clientv3.Client, error) { return dialEndpoint(endpoint, etcd.TLS, 1) }
	}
	s.quota = &quotaReader{client: &http.Client{
		Timeout:       renewTimeout,
		Transport:     &http.Transport{TLSClientConfig: etcd.TLS.Clone(), DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	return s
}

// Dial returns a store on the client URLs of steward's servers. It connects when it is first used.
func Dial(endpoints []string, settings *tls.Config) *Store {
	return &Store{
		endpoints:   endpoints,
		dial:        func(endpoint string) (*clientv3.Client, error) { return dialEndpoint(endpoint, settings, 0) },
		ownsClients: true,
		prefix:      record.DefaultPrefix,
		whyNoQuorum: func() string { return "" },
		current:     rand.IntN(len(endpoints)),
		failures:    map[string]string{},
	}
}

// dialEndpoint waits for nothing: the client connects when it is first used. attempts bounds how often the
// client sends one request, and is 0 for its own limit.
func dialEndpoint(endpoint string, settings *tls.Config, attempts uint) (*clientv3.Client, error) {
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay = 100 * time.Millisecond
	reconnect.MaxDelay = 800 * time.Millisecond
	return clientv3.New(clientv3.Config{
		Endpoints:            []string{endpoint},
		TLS:                  settings,
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: callTimeout,
		MaxUnaryRetries:      attempts,
		Logger:               zap.NewNop(),
		DialOptions: []grpc.DialOption{
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: callTimeout}),
			grpc.WithNoProxy(), // HTTPS_PROXY is meant for Git.
			grpc.WithChainUnaryInterceptor(keepCause),
			grpc.WithChainStreamInterceptor(keepStreamCause),
		},
	})
}

// inProcess stands for the endpoint of a server in this process.
const inProcess = "the embedded server"

// Embedded returns a store on a server in this process. client fails until that server is ready.
func Embedded(client func() (*clientv3.Client, error), whyNoQuorum func() string) *Store {
	return &Store{
		endpoints:   []string{inProcess},
		dial:        func(string) (*clientv3.Client, error) { return client() },
		prefix:      record.DefaultPrefix,
		whyNoQuorum: whyNoQuorum,
	}
}

// Close ends the connection for good.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.disconnect()
}

// disconnect ends the calls and watches on the present endpoint. The caller holds s.mu.
func (s *Store) disconnect() {
	if s.conn == nil {
		return
	}
	s.conn.cancel()
	if s.ownsClients {
		_ = s.conn.Close() // It reports only its own cancellation.
	}
	s.conn = nil
}

// rotate moves to the next endpoint, which ends the calls and watches on the present one.
func (s *Store) rotate() {
	s.login.doubt()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ownsClients {
		s.disconnect()
		s.current = (s.current + 1) % len(s.endpoints)
	}
}

// rotateIfUnavailable returns err. It is for the calls of a machine that has no lease, whose renewals would rotate.
func (s *Store) rotateIfUnavailable(err error) error {
	if errors.Is(err, ErrUnavailable) {
		s.rotate()
	}
	return err
}

// endpoint is the one in use.
func (s *Store) endpoint() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.endpoints[s.current]
}

// connect returns the connection to the present endpoint, and dials it if there is none.
func (s *Store) connect() (*connection, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, fmt.Errorf("%w: the connection is closed", ErrUnavailable)
	}
	if s.conn == nil && s.obstacle != nil {
		return nil, s.obstacle
	}
	if s.conn == nil {
		endpoint := s.endpoints[s.current]
		client, err := s.dial(endpoint)
		if err != nil {
			return nil, fmt.Errorf("%w: %s: %w", ErrUnavailable, endpoint, err)
		}
		s.conn = &connection{Client: client, endpoint: endpoint}
		s.conn.ctx, s.conn.cancel = context.WithCancel(context.Background())
	}
	return s.conn, nil
}

// use runs f on the present endpoint, under a context that ends when the store moves on.
func (s *Store) use(ctx context.Context, f func(context.Context, *clientv3.Client) error) error {
	conn, err := s.connect()
	if err != nil {
		return err
	}
	return s.useOn(ctx, conn, f)
}

// useOn runs f a second time if etcd refuses the token that it had the first time.
func (s *Store) useOn(ctx context.Context, conn *connection, f func(context.Context, *clientv3.Client) error) error {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	stopWatching := context.AfterFunc(conn.ctx, cancel)
	defer stopWatching()
	return s.login.do(ctx, conn.Client, func(ctx context.Context) error { return f(ctx, conn.Client) })
}

// watch runs f with a watcher that has a stream of its own. etcd checks a new watch against the token that
// its stream was opened with, and in a shared stream that one has long run out.
func (s *Store) watch(ctx context.Context, f func(context.Context, clientv3.Watcher) error) error {
	return s.use(ctx, func(ctx context.Context, client *clientv3.Client) error {
		watcher := clientv3.NewWatcher(client)
		defer watcher.Close()
		return f(ctx, watcher)
	})
}

// call makes one request with a deadline. Any failure but a missing lease wraps [ErrUnavailable].
func call[T comparable](ctx context.Context, s *Store, f func(context.Context, *clientv3.Client) (T, error)) (response T, err error) {
	conn, err := s.connect()
	if err != nil {
		return response, err
	}
	var cause lastCause
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, causeKey{}, &cause), callTimeout)
	defer cancel()
	err = s.useOn(ctx, conn, func(ctx context.Context, client *clientv3.Client) error {
		response, err = f(ctx, client)
		return err
	})
	switch {
	case err == nil, errors.Is(err, rpctypes.ErrLeaseNotFound):
		s.answered()
		return response, err
	case status.Code(err) == codes.PermissionDenied:
		return response, fmt.Errorf("%w: %w: %s", ErrUnavailable, ErrRefused, status.Convert(err).Message())
	case conn.ctx.Err() != nil:
		return response, s.unavailable(conn.endpoint, "") // The call that made the store move on has noted why.
	}
	return response, s.unavailable(conn.endpoint, s.explain(err, cause))
}

// Client runs f with the etcd client, for what only the embedded package knows how to ask.
func (s *Store) Client(ctx context.Context, f func(context.Context, *clientv3.Client) error) error {
	return s.use(ctx, f)
}
