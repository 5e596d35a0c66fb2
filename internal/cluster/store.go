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

// ErrUnavailable wraps every failure to get an answer from etcd. A write that fails so may still have happened.
var ErrUnavailable = errors.New("etcd is unavailable")

// ErrStarting is the cause of ErrUnavailable while an embedded server is not ready yet.
var ErrStarting = errors.New("it is starting, or waiting for the other servers; the log says for which")

// Store is a connection to etcd. It uses one endpoint at a time, so that calls and watches share
// the fate of the lease renewals: when those fail, everything moves to the next endpoint.
type Store struct {
	endpoints []string
	dial      func(endpoint string) (*clientv3.Client, error)
	owned     bool // the clients are the store's to close

	dialing sync.Mutex
	mu      sync.Mutex
	next    int
	link    *link
	closed  bool
}

type link struct {
	*clientv3.Client
	ctx  context.Context // ends when the store moves on
	drop context.CancelFunc
}

// Credentials are how a client proves itself to etcd.
type Credentials struct {
	TLS            *tls.Config
	User, Password string
}

// Dial returns a store on etcd's client URLs. It connects when it is first used.
func Dial(endpoints []string, creds Credentials) *Store {
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = 100*time.Millisecond, 800*time.Millisecond
	return &Store{endpoints: endpoints, owned: true, next: rand.IntN(len(endpoints)), dial: func(endpoint string) (*clientv3.Client, error) {
		var cause lastCause // with a password, dialling makes a call
		client, err := clientv3.New(clientv3.Config{
			Context:   context.WithValue(context.Background(), causeKey{}, &cause),
			Endpoints: []string{endpoint}, TLS: creds.TLS, Username: creds.User, Password: creds.Password,
			DialTimeout: renewTimeout, DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: callTimeout,
			Logger: zap.NewNop(),
			DialOptions: []grpc.DialOption{
				grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: callTimeout}),
				grpc.WithNoProxy(), // HTTPS_PROXY is meant for Git
				grpc.WithChainUnaryInterceptor(keepCause),
			},
		})
		if err != nil {
			return nil, errors.New(cause.explain(err))
		}
		return client, nil
	}}
}

// Embedded returns a store on a server in this process. client fails until that server is ready.
func Embedded(client func() (*clientv3.Client, error)) *Store {
	return &Store{endpoints: []string{"the embedded server"}, dial: func(string) (*clientv3.Client, error) { return client() }}
}

// Close ends the connection for good.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.dropLink()
}

func (s *Store) dropLink() {
	if s.link == nil {
		return
	}
	s.link.drop()
	if s.owned {
		_ = s.link.Close() // it reports only its own cancellation
	}
	s.link = nil
}

// rotate moves to the next endpoint, which ends the calls and watches on the present one.
func (s *Store) rotate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.owned {
		s.dropLink()
		s.next = (s.next + 1) % len(s.endpoints)
	}
}

func (s *Store) connect() (*link, error) {
	s.dialing.Lock()
	defer s.dialing.Unlock()
	s.mu.Lock()
	l, endpoint, closed := s.link, s.endpoints[s.next], s.closed
	s.mu.Unlock()
	if l != nil {
		return l, nil
	}
	if closed {
		return nil, fmt.Errorf("%w: the connection is closed", ErrUnavailable)
	}
	client, err := s.dial(endpoint)
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrUnavailable, endpoint, err)
	}
	l = &link{Client: client}
	l.ctx, l.drop = context.WithCancel(context.Background())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.link = l
	return l, nil
}

// use runs f on the present endpoint, under a context that ends when the store moves on.
func (s *Store) use(ctx context.Context, f func(context.Context, *clientv3.Client) error) error {
	l, err := s.connect()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	defer context.AfterFunc(l.ctx, cancel)()
	return f(ctx, l.Client)
}

// call makes one request with a deadline.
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
