package embedded

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"

	"steward/internal/clusterkey"
)

const (
	// statePath answers with a state. A POST also asks the leader to look at the membership.
	statePath    = "/steward/v1/state"
	stateTimeout = 1500 * time.Millisecond
	maxStateSize = 64 << 10
)

// A state is what a server tells the others about itself. Servers of different
// releases exchange it as JSON, so the names of its fields, and of member's, must stay.
type state struct {
	// ID is the member's ID or, while Empty is set, the ID under which the server wants to join.
	ID types.ID
	// Empty is set while the server has no data.
	Empty bool
	// Servers is the server's own list, as peer URLs.
	Servers []string

	// Cluster, Leader and Members are set while the member runs.
	Cluster types.ID
	Leader  types.ID
	Members []member

	// err says why the server did not answer. The other fields are then zero.
	err error
}

// ownMember returns the server's own entry among its members, if it has one.
func (st state) ownMember() (member, bool) {
	i := slices.IndexFunc(st.Members, func(m member) bool { return m.ID == st.ID })
	if i < 0 {
		return member{}, false
	}
	return st.Members[i], true
}

func (st state) leads() bool { return st.Leader != 0 && st.Leader == st.ID }

// serverStates holds the states of servers, by peer URL.
type serverStates map[string]state

func (s *Server) state() state {
	current := s.incarnation.Load()
	st := state{ID: current.id, Empty: current.phase == phaseEmpty, Servers: s.servers}
	if current.phase == phaseRunning {
		st.Cluster = current.etcd.Cluster().ID()
		st.Leader = current.etcd.Leader()
		st.Members = membersOf(current.etcd)
	}
	return st
}

func (s *Server) preparePeerClient() (err error) {
	if s.key == nil {
		return errors.New("servers need a cluster key; make one with stewardd keygen and name it with --key-file")
	}
	for _, url := range s.servers {
		// etcd obeys a proxy that was meant for Git, and cannot be told not to.
		req, err := http.NewRequest(http.MethodGet, url, nil) //nolint:noctx // never sent
		if err != nil {
			return err
		}
		if proxy, _ := http.ProxyFromEnvironment(req); proxy != nil {
			return fmt.Errorf("HTTPS_PROXY would carry the traffic between servers; add %q to NO_PROXY", req.URL.Hostname())
		}
	}
	s.peerClient = &http.Client{
		Timeout: stateTimeout,
		Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: stateTimeout}).DialContext,
			TLSClientConfig:     s.key.ClientTLS(),
			TLSHandshakeTimeout: stateTimeout,
			IdleConnTimeout:     rafthttp.ConnReadTimeout / 2,
		},
	}
	s.peerTLS, err = newTLSFiles(s.key)
	return err
}

func (s *Server) servePeers() error {
	// Raft's streams rely on these timeouts to notice a dead peer.
	// etcd probes its peers once per read timeout. With no more than that, each probe would need a new handshake.
	port, err := transport.NewListenerWithOpts(s.self.forPeers().listenAddress(), "tcp", transport.WithTimeout(2*rafthttp.ConnReadTimeout, rafthttp.ConnWriteTimeout))
	if err != nil {
		return listenError("other servers", err)
	}
	s.peerServer = &http.Server{
		Handler:           http.HandlerFunc(s.answerPeer),
		ReadHeaderTimeout: handshakeTimeout,
		ErrorLog:          log.New(io.Discard, "", 0), // The side that dialled reports a failed handshake.
	}
	s.serve("other servers", func() error { return s.peerServer.Serve(tls.NewListener(port, s.key.ServerTLS())) })
	return nil
}

func (s *Server) answerPeer(w http.ResponseWriter, r *http.Request) {
	current := s.incarnation.Load()
	switch {
	case r.URL.Path == statePath:
		st := s.state()
		if r.Method == http.MethodPost && st.leads() {
			s.changeRequested.Notify()
		}
		_ = json.NewEncoder(w).Encode(st) // The server that asked reports a broken answer.
	case current.phase != phaseRunning:
		http.Error(w, "not a member yet", http.StatusServiceUnavailable)
	case r.Method == http.MethodPost:
		current.peerHandler.ServeHTTP(neverForbidden{w}, r)
	default:
		current.peerHandler.ServeHTTP(w, r)
	}
}

// neverForbidden keeps a peer from concluding that it was removed. etcd reads
// any 403 that way, yet also sends one to a lagging peer that still addresses
// this server by its former ID. A real removal shows when a stream is refused.
type neverForbidden struct{ http.ResponseWriter }

func (w neverForbidden) WriteHeader(status int) {
	if status == http.StatusForbidden {
		status = http.StatusServiceUnavailable
	}
	w.ResponseWriter.WriteHeader(status)
}

// ask adds to found the state of each server in urls that it lacks.
func (s *Server) ask(ctx context.Context, method string, urls []string, found serverStates) serverStates {
	urls = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(urls))), func(url string) bool {
		_, known := found[url]
		return known
	})
	states := make([]state, len(urls))
	var asking sync.WaitGroup
	for i, url := range urls {
		asking.Go(func() {
			st, err := s.askOne(ctx, method, url)
			st.err = err
			states[i] = st
		})
	}
	asking.Wait()
	for i, url := range urls {
		found[url] = states[i]
	}
	return found
}

// askOne returns the state of the server at url, or else the zero state and an error.
func (s *Server) askOne(ctx context.Context, method, url string) (state, error) {
	if url == s.peerURL() {
		return s.state(), nil
	}
	req, err := http.NewRequestWithContext(ctx, method, url+statePath, nil)
	if err != nil {
		return state{}, err
	}
	resp, err := s.peerClient.Do(req)
	if err != nil {
		return state{}, stableError(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxStateSize))
	if err != nil {
		return state{}, stableError(err)
	}
	var st state
	err = json.Unmarshal(body, &st)
	if err != nil || resp.StatusCode != http.StatusOK {
		return state{}, errNotSteward
	}
	return st, nil
}

var (
	errNotSteward  = errors.New("something other than steward answers on its peer port")
	errUnresolved  = errors.New("its name does not resolve")
	errRefused     = errors.New("connection refused")
	errUnreachable = errors.New("it is unreachable")
)

// stableError gives the same words for the same kind of failure, so that it is logged once.
func stableError(err error) error {
	var (
		op     *net.OpError
		dns    *net.DNSError
		record tls.RecordHeaderError
	)
	switch {
	case errors.Is(err, clusterkey.ErrOtherKey), errors.As(err, &op) && op.Op == "remote error":
		return clusterkey.ErrOtherKey
	case errors.As(err, &dns):
		return errUnresolved
	case errors.As(err, &record), errors.Is(err, http.ErrSchemeMismatch):
		return errNotSteward
	case errors.Is(err, syscall.ECONNREFUSED):
		return errRefused
	}
	return errUnreachable
}
