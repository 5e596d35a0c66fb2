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
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"

	"steward/internal/clusterkey"
)

const (
	// statePath answers with a state. A POST also asks the leader to look at the membership.
	statePath     = "/steward/v1/state"
	surveyTimeout = 1500 * time.Millisecond
	maxStateSize  = 64 << 10
)

// A state is what a server tells the others about itself.
type state struct {
	ID      types.ID // while Empty, the ID under which it wants to join
	Empty   bool
	Servers []string // its list, as peer URLs

	// Set while its member runs.
	Cluster types.ID
	Leader  types.ID
	Members []member

	err error // why it did not answer
}

func (st state) own() (member, bool) {
	i := slices.IndexFunc(st.Members, func(m member) bool { return m.ID == st.ID })
	if i < 0 {
		return member{}, false
	}
	return st.Members[i], true
}

func (st state) leads() bool { return st.Leader != 0 && st.Leader == st.ID }

// A survey holds the states of servers, by peer URL.
type survey map[string]state

func (s *Server) state() state {
	l := s.life.Load()
	st := state{ID: l.id, Empty: l.empty, Servers: s.servers}
	if l.etcd != nil {
		st.Cluster, st.Leader, st.Members = l.etcd.Cluster().ID(), l.etcd.Leader(), membersOf(l.etcd)
	}
	return st
}

func (s *Server) prepareDialling() (err error) {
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
		Timeout: surveyTimeout,
		Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: surveyTimeout}).DialContext,
			TLSClientConfig:     s.key.ClientTLS(),
			TLSHandshakeTimeout: surveyTimeout,
			IdleConnTimeout:     rafthttp.ConnReadTimeout / 2,
		},
	}
	s.peerTLS, err = newTLSFiles(s.key)
	return err
}

func (s *Server) servePeers() error {
	// Raft's streams rely on these timeouts to notice a dead peer.
	// etcd probes its peers once per read timeout. With no more than that, each probe would need a new handshake.
	port, err := transport.NewListenerWithOpts(s.self.bind(1), "tcp", transport.WithTimeout(2*rafthttp.ConnReadTimeout, rafthttp.ConnWriteTimeout))
	if err != nil {
		return listenError("other servers", err)
	}
	s.peerServer = &http.Server{
		Handler:           http.HandlerFunc(s.answerPeer),
		ReadHeaderTimeout: handshakeTimeout,
		ErrorLog:          log.New(io.Discard, "", 0), // whoever fails a handshake reports it
	}
	s.serve("other servers", func() error { return s.peerServer.Serve(tls.NewListener(port, s.key.ServerTLS())) })
	return nil
}

func (s *Server) answerPeer(w http.ResponseWriter, r *http.Request) {
	peers := s.life.Load().peers
	switch {
	case r.URL.Path == statePath:
		st := s.state()
		if r.Method == http.MethodPost && st.leads() {
			s.wake.Notify()
		}
		_ = json.NewEncoder(w).Encode(st) // the asker reports a broken answer
	case peers == nil:
		http.Error(w, "not a member yet", http.StatusServiceUnavailable)
	case r.Method == http.MethodPost:
		peers.ServeHTTP(neverForbidden{w}, r)
	default:
		peers.ServeHTTP(w, r)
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
func (s *Server) ask(ctx context.Context, method string, urls []string, found survey) survey {
	urls = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(urls))), func(url string) bool {
		_, known := found[url]
		return known
	})
	states := make([]state, len(urls))
	var asking sync.WaitGroup
	for i, url := range urls {
		asking.Go(func() {
			if err := s.askOne(ctx, method, url, &states[i]); err != nil {
				states[i] = state{err: err}
			}
		})
	}
	asking.Wait()
	for i, url := range urls {
		found[url] = states[i]
	}
	return found
}

func (s *Server) askOne(ctx context.Context, method, url string, st *state) error {
	if url == s.peerURL() {
		*st = s.state()
		return nil
	}
	req, err := http.NewRequestWithContext(ctx, method, url+statePath, nil)
	if err != nil {
		return err
	}
	resp, err := s.peerClient.Do(req)
	if err != nil {
		return plainCause(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxStateSize))
	if err != nil {
		return plainCause(err)
	}
	if resp.StatusCode != http.StatusOK || json.Unmarshal(body, st) != nil {
		return errNotSteward
	}
	return nil
}

var errNotSteward = errors.New("something other than steward answers on its peer port")

// plainCause gives the same words for the same trouble, so that it is logged once.
func plainCause(err error) error {
	var (
		op     *net.OpError
		dns    *net.DNSError
		record tls.RecordHeaderError
	)
	switch {
	case errors.Is(err, clusterkey.ErrOtherKey), errors.As(err, &op) && op.Op == "remote error":
		return clusterkey.ErrOtherKey
	case errors.As(err, &dns):
		return errors.New("its name does not resolve")
	case errors.As(err, &record), errors.Is(err, http.ErrSchemeMismatch):
		return errNotSteward
	}
	return errors.New("it is unreachable")
}
