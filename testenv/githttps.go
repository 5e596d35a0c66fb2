package testenv

import (
	"crypto/rand"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"path/filepath"
	"sync"
	"sync/atomic"
)

// GitHTTPS serves a repository through git http-backend. It takes Token as a
// bearer token or as any user's password.
type GitHTTPS struct {
	URL, Token string
	// TokenFile and CAFile are paths in the hosts.
	TokenFile, CAFile string

	env     *Env
	address string
	cert    tls.Certificate
	backend http.Handler
	server  *http.Server // Nil while stopped.
	serving sync.WaitGroup

	front    atomic.Pointer[Front]
	requests atomic.Int64
}

// A Front stands before a server as a proxy would. It may change a request, or answer it and report so.
type Front func(http.ResponseWriter, *http.Request) (answered bool)

// SetFront passes later requests through front, or through none if that is nil.
func (s *GitHTTPS) SetFront(front Front) { s.front.Store(&front) }

// Requests counts the HTTP requests that have come, whatever their answer.
func (s *GitHTTPS) Requests() int { return int(s.requests.Load()) }

// HTTPS starts an HTTPS server for the repository, with a new token and certificate authority.
func (r *Repo) HTTPS() *GitHTTPS {
	e := r.env
	e.t.Helper()
	s := &GitHTTPS{Token: rand.Text(), env: e, address: e.newAddress()}
	s.URL = "https://" + s.address + "/" + filepath.Base(r.bare)

	_, port, err := net.SplitHostPort(s.address)
	e.check(err)
	c := e.newCertificate()
	s.cert, err = tls.X509KeyPair(c.cert, c.key)
	e.check(err)
	s.CAFile = e.share("https-"+port+"-ca.pem", c.authority)
	s.TokenFile = e.share("https-"+port+"-token", []byte(s.Token+"\n"))
	s.backend = &cgi.Handler{
		Path: e.program("git"), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + e.Shared, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1"},
	}
	s.SetFront(nil)
	s.Start()
	e.t.Cleanup(s.Stop)
	return s
}

// Start starts the server if it is stopped.
func (s *GitHTTPS) Start() {
	s.env.t.Helper()
	if s.server != nil {
		return
	}
	listener, err := inNetwork(s.env.hub, func() (net.Listener, error) { return net.Listen("tcp4", s.address) })
	s.env.check(err)
	// Tests of untrusted certificates would fill the log with failed handshakes.
	server := &http.Server{Handler: http.HandlerFunc(s.serve), ErrorLog: log.New(io.Discard, "", 0)}
	s.server = server
	s.serving.Go(func() {
		_ = server.Serve(tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{s.cert}})) // Ends with Stop.
	})
}

// Stop closes the server's connections and refuses new ones.
func (s *GitHTTPS) Stop() {
	if s.server != nil {
		_ = s.server.Close() // Only reports on closing the listener.
		s.serving.Wait()
		s.server = nil
	}
}

func (s *GitHTTPS) serve(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	if front := *s.front.Load(); front != nil && front(w, r) {
		return
	}
	if _, password, _ := r.BasicAuth(); password != s.Token && r.Header.Get("Authorization") != "Bearer "+s.Token {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		http.Error(w, "wrong or missing token", http.StatusUnauthorized)
		return
	}
	// CGI has no chunked requests, but git http-backend reads to the end when it is told no length.
	r = r.Clone(r.Context())
	r.TransferEncoding = nil
	s.backend.ServeHTTP(w, r)
}
