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
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/types"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/storage"
	"google.golang.org/grpc"

	"steward/internal/cluster/gate"
	"steward/internal/clusterkey"
	"steward/internal/wake"
)

const (
	transferTimeout = time.Second
	stopTimeout     = 2 * time.Second
	requestTimeout  = 3 * time.Second
)

// Config says where a member keeps its data and who its peers are.
type Config struct {
	Dir string
	// Servers is empty for a machine that runs alone, which opens no socket.
	Servers []string
	// Self is this host's entry in Servers. By default it is found by the host's addresses.
	Self string
	// Key is required if there are Servers.
	Key *clusterkey.Key
	// API gets the connections to the client port that ask for the API. Without it, those are closed.
	API *Branch
	Log *slog.Logger

	// quota limits the database, in bytes. By default it is etcd's.
	quota int64
}

// Server is a running member.
type Server struct {
	log   *slog.Logger
	key   *clusterkey.Key
	dir   *dataDir
	quota int64
	self  address
	// servers holds the peer URLs, in the listed order.
	servers []string

	peerTLS    tlsFiles
	peerServer *http.Server
	peerClient *http.Client
	clientPort *sharedPort
	grpc       *grpc.Server
	client     *clientv3.Client
	// gate and gatedGRPC serve joined hosts. A lone machine has neither.
	gate      *gate.Gate
	gatedGRPC *grpc.Server

	incarnation atomic.Pointer[incarnation]
	// changeRequested is raised when another server waits for a change of membership.
	changeRequested wake.Signal
	waiting         conditionLog
	errs            chan error
	// noQuorum is what [Server.WhyNoQuorum] gives.
	noQuorum atomic.Pointer[string]

	// closing is set by Close. Errors are expected from then on, and are not reported.
	closing   atomic.Bool
	stopLoops context.CancelFunc
	loops     sync.WaitGroup
	listeners sync.WaitGroup
	closeOnce sync.Once
}

// An incarnation is this server under one member ID. It gets another when it is
// emptied, because Raft must never see a member forget what it acknowledged.
// A value is never changed: each phase replaces it.
type incarnation struct {
	phase phase
	id    types.ID
	// etcd and peerHandler are set in phaseRunning.
	etcd        *etcdserver.EtcdServer
	peerHandler http.Handler
}

// A phase says how far a server has come in starting its member.
type phase int

const (
	// phaseLoading means that the server is writing or opening its data.
	phaseLoading phase = iota
	// phaseEmpty means that the server has no data, and waits to found or join a cluster.
	phaseEmpty
	// phaseRunning means that etcd has been started. The member may still be a learner.
	phaseRunning
)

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
		log:             cmp.Or(cfg.Log, slog.Default()),
		key:             cfg.Key,
		quota:           cmp.Or(cfg.quota, storage.DefaultQuotaBytes),
		changeRequested: wake.NewSignal(),
		errs:            make(chan error, 1),
		stopLoops:       func() {},
	}
	s.waiting.log = s.log
	s.incarnation.Store(&incarnation{phase: phaseLoading})
	for _, a := range list {
		s.servers = append(s.servers, a.peerURL())
	}
	s.dir, err = lockDataDir(cfg.Dir)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, cfg Config) (err error) {
	if !s.alone() {
		s.self, err = cfg.self()
		if err != nil {
			return err
		}
		if err := s.preparePeerClient(); err != nil {
			return err
		}
		if err := errors.Join(s.listenForClients(cfg.API), s.servePeers()); err != nil {
			return err
		}
	}
	if err := s.becomeVoter(ctx); err != nil {
		return err
	}
	if err := s.serveClients(); err != nil {
		return err
	}
	ctx, s.stopLoops = context.WithCancel(context.WithoutCancel(ctx))
	s.loops.Go(func() { s.maintainSpace(ctx) })
	if !s.alone() {
		s.loops.Go(func() { s.explainQuorum(ctx) })
		s.loops.Go(func() { s.gate.Run(ctx) })
	}
	s.loops.Go(func() {
		err := s.maintainMembership(ctx)
		if ctx.Err() == nil {
			s.stopClients()
			s.fail(err)
		}
	})
	return nil
}

// OwnAddress is the HOST:PORT at which clients reach this server.
func (cfg Config) OwnAddress() (string, error) {
	self, err := cfg.self()
	return self.String(), err
}

func (cfg Config) self() (address, error) {
	list, err := parseServers(cfg.Servers)
	if err != nil {
		return address{}, err
	}
	return findSelf(list, cfg.Self)
}

func (s *Server) alone() bool                  { return len(s.servers) == 0 }
func (s *Server) etcd() *etcdserver.EtcdServer { return s.incarnation.Load().etcd }

func (s *Server) peerURL() string {
	if s.self == (address{}) {
		return lonePeerURL
	}
	return s.self.peerURL()
}

// Client returns a client of this member that needs no socket. Close closes it.
func (s *Server) Client() *clientv3.Client { return s.client }

// Err delivers the reason if the member stops serving by itself, for instance
// because it was removed from the cluster. Close must still be called.
func (s *Server) Err() <-chan error { return s.errs }

// fail delivers err through Err, unless an earlier error is still waiting there.
func (s *Server) fail(err error) {
	select {
	case s.errs <- err:
	default:
	}
}

// Close hands over Raft leadership and stops the member.
func (s *Server) Close() {
	s.closeOnce.Do(func() {
		s.closing.Store(true)
		s.stopLoops()
		s.loops.Wait()
		s.transferLeadership()
		// etcd cannot be hurried while it dials a dead peer. Its data is
		// safe at any moment, and the folder stays locked until it is done.
		waitAtMost(stopTimeout, s.release)
	})
}

// release stops and closes whatever a start, finished or not, has opened.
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
	s.stopClients()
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

// waitAtMost runs f, and waits no longer than limit for it. After that, f goes on by itself.
func waitAtMost(limit time.Duration, f func()) {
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
