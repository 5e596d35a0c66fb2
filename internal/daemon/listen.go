package daemon

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"golang.org/x/net/netutil"
	"golang.org/x/sys/unix"

	"steward/internal/config"
	"steward/internal/record"
	"steward/internal/token"
)

// lockStateDir makes the state directory this process's alone, until it calls unlock or ends.
func lockStateDir(stateDir string) (unlock func(), err error) {
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return nil, fmt.Errorf("--state-dir: %w", err)
	}
	dir, err := os.Open(stateDir)
	if err != nil {
		return nil, fmt.Errorf("--state-dir: %w", err)
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = dir.Close()
		return nil, fmt.Errorf("another stewardd is using %s; stop it first, with `systemctl stop stewardd`", stateDir)
	}
	return func() { _ = dir.Close() }, nil
}

// listenSocket opens the API's socket for root and, if one is named, a group.
func listenSocket(path, group string) (net.Listener, error) {
	gid := 0
	mode := fs.FileMode(0o600)
	if group != "" {
		found, err := user.LookupGroup(group)
		if err != nil {
			return nil, fmt.Errorf("--socket-group: %w; create it with `groupadd --system %s`", err, group)
		}
		gid, _ = strconv.Atoi(found.Gid) // It is always a number on Linux.
		mode = 0o660
	}
	if conn, err := net.Dial("unix", path); err == nil {
		_ = conn.Close()
		return nil, fmt.Errorf("another stewardd is serving %s; stop it first, with `systemctl stop stewardd`", path)
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		_ = os.Remove(path) // A crash left it. If it stays, listening reports that.
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, fmt.Errorf("--socket: %w", err)
	}
	umask := unix.Umask(0o177) // Nobody else may connect before the mode is set.
	listener, err := net.Listen("unix", path)
	unix.Umask(umask)
	if err != nil {
		return nil, fmt.Errorf("--socket: %w", err)
	}
	if err := errors.Join(os.Chown(path, 0, gid), os.Chmod(path, mode)); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// listenPublic opens --listen, with TLS if there is a certificate.
func listenPublic(c *config.Config) (net.Listener, error) {
	var tlsConfig *tls.Config
	if c.ListenCertFile != "" {
		// It is read for each connection, so that a renewal needs no restart.
		load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(c.ListenCertFile, c.ListenKeyFile)
			return &pair, err
		}
		if _, err := load(nil); err != nil {
			return nil, fmt.Errorf("--listen-cert-file and --listen-key-file: %w", err)
		}
		tlsConfig = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: load}
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w; stop what uses that port (see `ss -ltnp`), or give another address of this host", err)
	}
	listener = netutil.LimitListener(listener, maxClients())
	if tlsConfig != nil {
		listener = tls.NewListener(listener, tlsConfig)
	}
	return listener, nil
}

// listenerEndpoint says where --listen takes tokens, on a host with an address. It is zero if it takes none.
func listenerEndpoint(c *config.Config, ip string) record.Endpoint {
	text, _ := os.ReadFile(c.ListenCertFile) // listenPublic reports what is wrong with it.
	block, rest := pem.Decode(text)
	for block != nil && block.Type != "CERTIFICATE" {
		block, rest = pem.Decode(rest)
	}
	host, port, err := net.SplitHostPort(c.Listen)
	if block == nil || err != nil {
		return record.Endpoint{}
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return record.Endpoint{}
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = cmp.Or(ip, "localhost")
	}
	return token.ListenerAt(net.JoinHostPort(host, port), certificate)
}
