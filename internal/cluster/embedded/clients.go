package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3rpc"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/test/bufconn"

	"steward/internal/cluster"
	"steward/internal/cluster/gate"
	"steward/internal/record"
)

const handshakeTimeout = 10 * time.Second

// listenForClients opens the port before the member can serve, so that a port
// that is in use is reported at once. Until then, clients wait in the backlog.
func (s *Server) listenForClients(api *Branch) error {
	port, err := net.Listen("tcp", s.self.listenAddress())
	if err != nil {
		return listenError("clients", err)
	}
	s.clientPort = newSharedPort(port, s.key, api)
	return nil
}

func listenError(who string, err error) error {
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("cannot listen for %s: %w; stop what uses that port (another etcd?), or list this server as HOST:PORT", who, err)
	}
	return fmt.Errorf("cannot listen for %s: %w", who, err)
}

// serveClients serves etcd's gRPC API, and nothing else of etcd's, on the client port
// and on a pipe for this process. etcd's own in-process client bypasses gRPC,
// and with it the checks behind WithRequireLeader and the usual errors.
func (s *Server) serveClients() (err error) {
	s.grpc = s.newGRPC()
	pipe := bufconn.Listen(64 << 10)
	s.serve("clients", func() error { return s.grpc.Serve(pipe) })
	s.client, err = clientv3.New(clientv3.Config{
		Endpoints: []string{"in-process"},
		Logger:    zap.NewNop(),
		DialOptions: []grpc.DialOption{
			grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return pipe.DialContext(ctx) }),
		},
	})
	if err != nil || s.clientPort == nil {
		return err
	}
	own := cluster.Embedded(func() (*clientv3.Client, error) { return s.client, nil }, s.WhyNoQuorum)
	s.gate = gate.New(own, localStore{s.etcd().KV()})
	s.gatedGRPC = s.newGRPC(s.gate.ServerOptions()...)
	s.serve("clients", func() error { return s.grpc.Serve(s.clientPort.etcd) })
	s.serve("joined hosts", func() error { return s.gatedGRPC.Serve(s.clientPort.gated) })
	s.serve("clients", func() error { return s.clientPort.run(s.gate) })
	return nil
}

func (s *Server) newGRPC(options ...grpc.ServerOption) *grpc.Server {
	options = append(options,
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.WaitForHandlers(true),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute, Timeout: 20 * time.Second}))
	return v3rpc.Server(s.etcd(), nil, nil, options...)
}

// localStore is a member's own copy of the store, for its gate.
type localStore struct{ kv mvcc.KV }

func (l localStore) Revision() int64 { return l.kv.Rev() }

func (l localStore) Size(ctx context.Context, key record.Key) int {
	found, err := l.kv.Range(ctx, []byte(record.DefaultPrefix.Path(key)), nil, mvcc.RangeOptions{})
	if err != nil || len(found.KVs) == 0 {
		return 0
	}
	return len(found.KVs[0].Value)
}

// stopClients ends the calls and connections of all etcd's clients.
func (s *Server) stopClients() {
	if s.gatedGRPC != nil {
		s.gatedGRPC.Stop()
	}
	if s.grpc != nil {
		s.grpc.Stop()
	}
}

// serve runs an accept loop that release waits for. If it fails before Close, so does the server.
func (s *Server) serve(who string, accept func() error) {
	s.listeners.Go(func() {
		if err := accept(); err != nil && !s.closing.Load() {
			s.fail(fmt.Errorf("the store stopped serving %s: %w", who, err))
		}
	})
}
