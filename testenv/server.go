package testenv

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Server is a program that listens on [HubIP]. Its address stays the same when
// it is stopped and started.
type Server struct {
	// Address is the IP address and port.
	Address string

	env    *Env
	name   string
	args   []string
	starts int
	proc   *process // Nil while stopped.
}

// newServer reserves an address. The caller sets args and starts the server.
func (e *Env) newServer(kind string) *Server {
	s := &Server{Address: e.newAddress(), env: e}
	s.name = kind + "-" + s.port()
	return s
}

func (s *Server) port() string { return strings.TrimPrefix(s.Address, HubIP+":") }

// cgroup holds the server and all that it has forked since it last started.
func (s *Server) cgroup() string { return fmt.Sprintf("%s-%d", s.name, s.starts) }

func (s *Server) cgroupFile(name string) string {
	return filepath.Join(s.env.scratch.cgroup, s.cgroup(), name)
}

// Start starts the server if it is stopped, and waits until it listens.
func (s *Server) Start() {
	e := s.env
	e.t.Helper()
	if s.proc != nil {
		return
	}
	s.starts++
	s.proc = e.startLogged(s.cgroup(), e.hub.enter("--net", s.args...), s.logFile())
	e.awaitStart(s.name, s.proc, s.logFile(), func() bool {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		conn, err := e.Dial(ctx, "tcp", s.Address)
		return err == nil && conn.Close() == nil
	})
}

// Stop kills the server, so that connections are closed and new ones refused.
func (s *Server) Stop() {
	s.env.t.Helper()
	if s.proc != nil {
		s.control("cgroup.kill", "1", "populated 0")
		<-s.proc.done
		s.proc = nil
	}
}

// Freeze suspends the server: connections are accepted and never answered.
func (s *Server) Freeze() {
	s.env.t.Helper()
	s.control("cgroup.freeze", "1", "frozen 1")
}

// Thaw undoes [Server.Freeze].
func (s *Server) Thaw() {
	s.env.t.Helper()
	s.control("cgroup.freeze", "0", "frozen 0")
}

// control writes to one of the cgroup's files and waits for the effect.
func (s *Server) control(file, value, event string) {
	e := s.env
	e.t.Helper()
	e.check(os.WriteFile(s.cgroupFile(file), []byte(value), 0))
	e.Await(s.name+" is "+event, func() bool {
		events, err := os.ReadFile(s.cgroupFile("cgroup.events"))
		e.check(err)
		return strings.Contains(string(events), event)
	})
}

// Log returns all that the server has printed.
func (s *Server) Log() string {
	s.env.t.Helper()
	log, err := os.ReadFile(s.logFile())
	s.env.check(err)
	return string(log)
}

func (s *Server) logFile() string { return s.env.path(s.name + ".log") }

// share writes a file that only root can read, and returns its path in the hosts.
func (e *Env) share(name string, content []byte) string {
	e.t.Helper()
	e.check(os.WriteFile(filepath.Join(e.Shared, name), content, 0o600))
	return filepath.Join(SharedDir, name)
}
