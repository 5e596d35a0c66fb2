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
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

const callTimeout = 3 * time.Second

// ErrUnavailable wraps every failure to get an answer from etcd. A write that fails this way may still have happened.
var ErrUnavailable = errors.New("etcd is unavailable")

// ErrStarting is the cause of ErrUnavailable while an embedded server is not ready yet.
var ErrStarting = errors.New("it is starting, or waiting for the other servers; the log says for which")

// Store is a connection to etcd. It uses one endpoint at a time, so that calls and watches share
// the fate of the lease renewals: when those fail, everything moves to the next endpoint.
type Store struct {
	endpoints []string
	dial      func(endpoint string) (*clientv3.Client, error)
	// ownsClients is false for an embedded server, which closes its own client.
	ownsClients bool

	// dialing lets one caller dial at a time, without holding mu while it does.
	dialing sync.Mutex
	// mu guards the fields below.
	mu sync.Mutex
	// current is the index of the endpoint in use.
	current int
	// conn is nil until that endpoint has been dialled.
	conn   *connection
	closed bool
}

// A connection is a client of one endpoint.
type connection struct {
	*clientv3.Client
	// ctx ends when the store moves to another endpoint, or is closed.
	ctx    context.Context
	cancel context.CancelFunc
}

// Credentials are how a client proves itself to etcd.
type Credentials struct {
	TLS            *tls.Config
	User, Password string
}

// Dial returns a store on etcd's client URLs. It connects when it is first used.
func Dial(endpoints []string, creds Credentials) *Store {
	return &Store{
		endpoints:   endpoints,
		dial:        func(endpoint string) (*clientv3.Client, error) { return dialEndpoint(endpoint, creds) },
		ownsClients: true,
		current:     rand.IntN(len(endpoints)),
	}
}

func dialEndpoint(endpoint string, creds Credentials) (*clientv3.Client, error) {
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay = 100 * time.Millisecond
	reconnect.MaxDelay = 800 * time.Millisecond
	// With a password, dialling makes a call, which can fail like any other.
	var cause lastCause
	client, err := clientv3.New(clientv3.Config{
		Context:              context.WithValue(context.Background(), causeKey{}, &cause),
		Endpoints:            []string{endpoint},
		TLS:                  creds.TLS,
		Username:             creds.User,
		Password:             creds.Password,
		DialTimeout:          renewTimeout,
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: callTimeout,
		Logger:               zap.NewNop(),
		DialOptions: []grpc.DialOption{
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: callTimeout}),
			grpc.WithNoProxy(), // HTTPS_PROXY is meant for Git.
			grpc.WithChainUnaryInterceptor(keepCause),
		},
	})
	if err != nil {
		return nil, errors.New(cause.explain(err))
	}
	return client, nil
}

// Embedded returns a store on a server in this process. client fails until that server is ready.
func Embedded(client func() (*clientv3.Client, error)) *Store {
	return &Store{
		endpoints: []string{"the embedded server"},
		dial:      func(string) (*clientv3.Client, error) { return client() },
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
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ownsClients {
		s.disconnect()
		s.current = (s.current + 1) % len(s.endpoints)
	}
}

// connect returns the connection to the present endpoint, and dials it if there is none.
func (s *Store) connect() (*connection, error) {
	s.dialing.Lock()
	defer s.dialing.Unlock()
	s.mu.Lock()
	conn := s.conn
	endpoint := s.endpoints[s.current]
	closed := s.closed
	s.mu.Unlock()
	if conn != nil {
		return conn, nil
	}
	if closed {
		return nil, fmt.Errorf("%w: the connection is closed", ErrUnavailable)
	}
	client, err := s.dial(endpoint)
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrUnavailable, endpoint, err)
	}
	conn = &connection{Client: client}
	conn.ctx, conn.cancel = context.WithCancel(context.Background())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conn = conn
	if s.closed || s.endpoints[s.current] != endpoint {
		s.disconnect()
		return nil, fmt.Errorf("%w: the connection to %s is closed", ErrUnavailable, endpoint)
	}
	return conn, nil
}

// use runs f on the present endpoint, under a context that ends when the store moves on.
func (s *Store) use(ctx context.Context, f func(context.Context, *clientv3.Client) error) error {
	conn, err := s.connect()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	stopWatching := context.AfterFunc(conn.ctx, cancel)
	defer stopWatching()
	return f(ctx, conn.Client)
}

// call makes one request with a deadline. Any failure but a missing lease wraps [ErrUnavailable].
func call[T comparable](ctx context.Context, s *Store, f func(context.Context, *clientv3.Client) (T, error)) (response T, err error) {
	var cause lastCause
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, causeKey{}, &cause), callTimeout)
	defer cancel()
	err = s.use(ctx, func(ctx context.Context, client *clientv3.Client) error {
		response, err = f(ctx, client)
		if err == nil || errors.Is(err, rpctypes.ErrLeaseNotFound) {
			return err
		}
		return fmt.Errorf("%w: %s", ErrUnavailable, cause.explain(err))
	})
	return response, err
}

// Client runs f with the etcd client, for what only the embedded package knows how to ask.
func (s *Store) Client(ctx context.Context, f func(context.Context, *clientv3.Client) error) error {
	return s.use(ctx, f)
}
