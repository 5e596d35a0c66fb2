// Package embedded runs this host's member of the cluster's etcd store.
//
// The list of servers is all the configuration there is. Servers ask each
// other for their state on the peer port. The first one founds a cluster once
// all have answered that they have no data, and from then on the Raft leader
// brings the membership into line with what most of the voters list.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/types"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/storage"
	"google.golang.org/grpc"

	"steward/internal/clusterkey"
	"steward/internal/wake"
)

const (
	handOverTimeout = time.Second
	stopTimeout     = 2 * time.Second
	requestTimeout  = 3 * time.Second
)

// Config says where a member keeps its data and who its peers are.
type Config struct {
	Dir     string
	Servers []string        // none: one machine, which opens no socket
	Self    string          // this host's entry in Servers; by default found by its addresses
	Key     *clusterkey.Key // needed with Servers
	Log     *slog.Logger

	quota int64 // in bytes; by default etcd's
}

// Server is a running member.
type Server struct {
	log     *slog.Logger
	key     *clusterkey.Key
	dir     *dataDir
	quota   int64
	self    address
	servers []string // peer URLs, in the listed order

	peerTLS    tlsFiles
	peerServer *http.Server
	peerClient *http.Client
	clientPort net.Listener
	grpc       *grpc.Server
	client     *clientv3.Client

	life      atomic.Pointer[life]
	reporting atomic.Bool // whether etcd's errors are logged
	wake      wake.Signal // another server waits for a change of membership
	waiting   notice
	errs      chan error
	cancel    context.CancelFunc // ends the loops
	loops     sync.WaitGroup
	listeners sync.WaitGroup
	closeOnce sync.Once
}

// A life is this server under one member ID. It gets another when it is
// emptied, because Raft must never see a member forget what it acknowledged.
type life struct {
	id    types.ID
	empty bool                   // neither this nor etcd is set while data is loading
	etcd  *etcdserver.EtcdServer // running
	peers http.Handler
}

// Start returns once this member is a voter and can serve. It waits for the
// other servers as long as ctx lasts, and logs what it waits for.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	s, err := newServer(cfg)
	if err != nil {
		return nil, err
	}
	if err := s.start(ctx, cfg); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func newServer(cfg Config) (*Server, error) {
	list, err := parseServers(cfg.Servers)
	if err != nil {
		return nil, err
	}
	s := &Server{
		log:    cmp.Or(cfg.Log, slog.Default()),
		key:    cfg.Key,
		quota:  cmp.Or(cfg.quota, storage.DefaultQuotaBytes),
		wake:   wake.NewSignal(),
		errs:   make(chan error, 1),
		cancel: func() {},
	}
	s.waiting.log = s.log
	s.life.Store(&life{})
	s.reporting.Store(true)
	for _, a := range list {
		s.servers = append(s.servers, a.peerURL())
	}
	if s.dir, err = lockDataDir(cfg.Dir); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, cfg Config) (err error) {
	if !s.alone() {
		if s.self, err = cfg.self(); err != nil {
			return err
		}
		if err := s.prepareDialling(); err != nil {
			return err
		}
		if err := errors.Join(s.listenForClients(), s.servePeers()); err != nil {
			return err
		}
	}
	if err := s.becomeVoter(ctx); err != nil {
		return err
	}
	if err := s.serveClients(); err != nil {
		return err
	}
	ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.loops.Go(func() { s.keepSpace(ctx) })
	s.loops.Go(func() {
		if err := s.keepMembership(ctx); ctx.Err() == nil {
			s.grpc.Stop()
			s.fail(err)
		}
	})
	return nil
}

func (cfg Config) self() (address, error) {
	list, err := parseServers(cfg.Servers)
	if err != nil {
		return address{}, err
	}
	return findSelf(list, cfg.Self)
}

func (s *Server) alone() bool                  { return len(s.servers) == 0 }
func (s *Server) etcd() *etcdserver.EtcdServer { return s.life.Load().etcd }

func (s *Server) peerURL() string {
	if s.self == (address{}) {
		return nowhere
	}
	return s.self.peerURL()
}

// Client returns a client of this member that needs no socket. Close closes it.
func (s *Server) Client() *clientv3.Client { return s.client }

// Err delivers the reason if the member stops serving by itself, for instance
// because it was removed from the cluster. Close must still be called.
func (s *Server) Err() <-chan error { return s.errs }

func (s *Server) fail(err error) {
	select {
	case s.errs <- err:
	default:
	}
}

// Close hands over Raft leadership and stops the member.
func (s *Server) Close() {
	s.closeOnce.Do(func() {
		s.reporting.Store(false)
		s.cancel()
		s.loops.Wait()
		s.handOver()
		// etcd cannot be hurried while it dials a dead peer. Its data is
		// safe at any moment, and the folder stays locked until it is done.
		within(stopTimeout, s.release)
	})
}

func (s *Server) release() {
	if s.client != nil {
		_ = s.client.Close()
	}
	if s.clientPort != nil {
		_ = s.clientPort.Close()
	}
	if s.peerServer != nil {
		_ = s.peerServer.Close()
	}
	if s.grpc != nil {
		s.grpc.Stop()
	}
	if etcd := s.etcd(); etcd != nil {
		etcd.HardStop()
	}
	if s.peerClient != nil {
		s.peerClient.CloseIdleConnections()
	}
	s.listeners.Wait()
	s.peerTLS.close()
	s.dir.unlock()
}

// within waits for f, but no longer than limit.
func within(limit time.Duration, f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	select {
	case <-done:
	case <-time.After(limit):
	}
}
