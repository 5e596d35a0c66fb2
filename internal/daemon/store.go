package daemon

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"steward/internal/cluster"
	"steward/internal/cluster/embedded"
	"steward/internal/clusterkey"
	"steward/internal/config"
	"steward/internal/wake"
)

const lookupTimeout = 2 * time.Second

// store is this host's way to etcd, in whichever of the three ways it runs.
type store struct {
	*cluster.Store
	endpoints []string
	// server says that this host runs a member.
	server bool
	// run does this host's part as a server, or as a former one, until its context ends.
	run func(context.Context) error
}

// Restore is `stewardd restore`. With no snapshot, it takes the server's own data.
func Restore(c *config.Config, snapshot string, log *slog.Logger) error {
	if len(c.EtcdEndpoints) > 0 {
		return errors.New("this host uses an external etcd; restore that with `etcdutl snapshot restore`")
	}
	unlock, err := lock(c.StateDir)
	if err != nil {
		return err
	}
	defer unlock()
	server, err := embeddedConfig(c, log)
	if err != nil {
		return err
	}
	return embedded.Restore(cmp.Or(snapshot, embedded.DatabasePath(server.Dir)), server)
}

func embeddedConfig(c *config.Config, log *slog.Logger) (server embedded.Config, err error) {
	server = embedded.Config{Dir: filepath.Join(c.StateDir, "etcd"), Servers: c.Servers, Log: log}
	if len(c.Servers) > 0 {
		server.Key, err = clusterkey.Load(c.KeyFile)
	}
	return server, err
}

func openStore(ctx context.Context, c *config.Config, log *slog.Logger) (store, error) {
	if len(c.EtcdEndpoints) > 0 {
		creds, err := externalCredentials(c)
		return store{Store: cluster.Dial(c.EtcdEndpoints, creds), endpoints: c.EtcdEndpoints, run: func(context.Context) error { return nil }}, err
	}
	server, err := embeddedConfig(c, log)
	if err != nil {
		return store{}, err
	}
	s := store{server: true}
	if !c.Lone() {
		if s.endpoints, err = embedded.Endpoints(c.Servers); err != nil {
			return store{}, fmt.Errorf("--servers: %w", err)
		}
		if s.server, err = isServer(ctx, c.Servers, log); err != nil {
			return store{}, err
		}
	}
	if s.server {
		s.Store, s.run = embedded.Store(server)
	} else {
		s.Store = cluster.Dial(s.endpoints, cluster.Credentials{TLS: server.Key.ClientTLS()})
		s.run = func(ctx context.Context) error { return embedded.Leave(ctx, server) }
	}
	return s, nil
}

// isServer waits for DNS, which may be late at boot, since a wrong guess would cost the cluster a voter.
func isServer(ctx context.Context, servers []string, log *slog.Logger) (bool, error) {
	for logged := false; ; logged = true {
		is, err := embedded.IsServer(servers)
		if _, unresolved := errors.AsType[*net.DNSError](err); !unresolved {
			return is, err
		}
		if !logged {
			log.Warn("waiting for DNS to tell whether this host is a server", "error", err)
		}
		if !wake.Pause(ctx, lookupTimeout) {
			return false, ctx.Err()
		}
	}
}

func externalCredentials(c *config.Config) (cluster.Credentials, error) {
	password, err := config.Secret(c.EtcdPassword, c.EtcdPasswordFile)
	creds := cluster.Credentials{User: c.EtcdUser, Password: password}
	if err != nil {
		return creds, fmt.Errorf("--etcd-password-file: %w", err)
	}
	creds.TLS = &tls.Config{MinVersion: tls.VersionTLS12} // etcd's client drops it for http://
	if c.EtcdCAFile != "" {
		pem, err := os.ReadFile(c.EtcdCAFile)
		if err != nil {
			return creds, fmt.Errorf("--etcd-ca-file: %w", err)
		}
		if creds.TLS.RootCAs = x509.NewCertPool(); !creds.TLS.RootCAs.AppendCertsFromPEM(pem) {
			return creds, fmt.Errorf("--etcd-ca-file: %s holds no certificate; give one in PEM form", c.EtcdCAFile)
		}
	}
	if c.EtcdCertFile != "" {
		pair, err := tls.LoadX509KeyPair(c.EtcdCertFile, c.EtcdKeyFile)
		if err != nil {
			return creds, fmt.Errorf("--etcd-cert-file and --etcd-key-file: %w", err)
		}
		creds.TLS.Certificates = []tls.Certificate{pair}
	}
	return creds, nil
}
