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
	"strings"
	"time"

	"steward/internal/api"
	"steward/internal/cluster"
	"steward/internal/cluster/embedded"
	"steward/internal/clusterkey"
	"steward/internal/config"
	"steward/internal/enrol"
	"steward/internal/joined"
	"steward/internal/record"
	"steward/internal/token"
	"steward/internal/wake"
)

const lookupTimeout = 2 * time.Second

// store is this host's connection to etcd: to an external one, to its own embedded member, or to those of the servers.
type store struct {
	*cluster.Store
	endpoints []string
	// isServer is set if this host runs an embedded member.
	isServer bool
	// servers are the embedded ones, as a token names them. It is zero if there are none.
	servers token.Servers
	// apiClients has the connections to this server's port that ask for the API. It is nil on a host with no such port.
	apiClients net.Listener
	// port is where those connect.
	port record.Endpoint
	// registrar and memory are set together with apiClients.
	registrar *api.Registrar
	memory    *enrol.Memory
	// serverCount is the number of embedded servers that the host knew of when it started.
	serverCount int
	// joined is nil unless this host joins by token.
	joined *joined.Host
	// hostKey is as in [record.Machine].
	hostKey string
	// run does this host's part as a server, as a former one or as a joined host, until its context ends.
	run func(context.Context) error
}

// runningStore is the host's part in the store, while that runs.
type runningStore struct {
	cancel context.CancelFunc
	// ended is closed once err is set.
	ended chan struct{}
	err   error
}

// start runs the host's part until stop is called, whatever becomes of ctx.
func (s store) start(ctx context.Context) *runningStore {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r := &runningStore{cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(r.ended)
		r.err = s.run(ctx)
	}()
	return r
}

// failure returns when the part has ended by itself or ctx has ended, and gives the part's error if it has one.
func (r *runningStore) failure(ctx context.Context) error {
	select {
	case <-r.ended:
		return r.err
	case <-ctx.Done():
		return nil
	}
}

func (r *runningStore) stop() {
	r.cancel()
	<-r.ended
}

// Restore is `stewardd restore`. With no snapshot, it takes the server's own data.
func Restore(c *config.Config, snapshot string, log *slog.Logger) error {
	if len(c.EtcdEndpoints) > 0 {
		return errors.New("this host uses an external etcd; restore that with `etcdutl snapshot restore`, which takes back every cluster in it")
	}
	c.WasAdmitted = joined.WasAdmitted(c.StateDir)
	if c.JoinsByToken() {
		return errors.New("this host joins by token, and has no store; run this on a server")
	}
	unlock, err := lockStateDir(c.StateDir)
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

func openStore(ctx context.Context, c *config.Config, machineID string, log *slog.Logger) (store, error) {
	if c.JoinsByToken() {
		return openJoinedStore(c, machineID, log)
	}
	if len(c.EtcdEndpoints) > 0 {
		return openExternalStore(c)
	}
	member, err := embeddedConfig(c, log)
	if err != nil {
		return store{}, err
	}
	s := store{isServer: true, serverCount: len(c.Servers)}
	if !c.Lone() {
		s.endpoints, err = embedded.Endpoints(c.Servers)
		if err != nil {
			return store{}, fmt.Errorf("--servers: %w", err)
		}
		s.servers = tokenServers(s.endpoints, member.Key)
		s.isServer, err = isServer(ctx, c.Servers, log)
		if err != nil {
			return store{}, err
		}
	}
	if s.isServer && !c.Lone() {
		s.memory, err = enrol.OpenMemory(c.StateDir, member.Key, log)
		if err != nil {
			return store{}, err
		}
		s.registrar = api.NewRegistrar(member.Key, s.memory)
		member.API = embedded.NewBranch()
		s.apiClients = member.API
		s.port.Address, err = member.OwnAddress()
		if err != nil {
			return store{}, fmt.Errorf("--servers: %w", err)
		}
	}
	if s.isServer {
		s.Store, s.run = embedded.Store(member)
	} else {
		s.hostKey, err = joined.HostKey(c.StateDir, machineID, log)
		if err != nil {
			log.Warn("this host cannot change to a token until it has saved a key of its own", "error", err)
		}
		s.Store = cluster.Dial(s.endpoints, member.Key.ClientTLS())
		s.run = func(ctx context.Context) error { return embedded.Leave(ctx, member) }
	}
	return s, nil
}

func tokenServers(endpoints []string, key *clusterkey.Key) token.Servers {
	servers := token.Servers{Authorities: key.Authorities()}
	for _, endpoint := range endpoints {
		servers.Endpoints = append(servers.Endpoints, record.Endpoint{Address: strings.TrimPrefix(endpoint, "https://")})
	}
	return servers
}

func openExternalStore(c *config.Config) (store, error) {
	etcd, err := externalEtcd(c)
	if err != nil {
		return store{}, err
	}
	if err := notePrefix(c); err != nil {
		return store{}, err
	}
	return store{
		Store:     cluster.DialExternal(etcd),
		endpoints: c.EtcdEndpoints,
		run:       func(context.Context) error { return nil },
	}, nil
}

// isServer reports whether this host is a listed server. It waits for DNS, which may be late at boot,
// since a wrong guess would cost the cluster a voter.
func isServer(ctx context.Context, servers []string, log *slog.Logger) (bool, error) {
	for attempt := 1; ; attempt++ {
		listed, err := embedded.IsServer(servers)
		if _, unresolved := errors.AsType[*net.DNSError](err); !unresolved {
			return listed, err
		}
		if attempt == 1 {
			log.Warn("waiting for DNS to tell whether this host is a server", "error", err)
		}
		if !wake.Pause(ctx, lookupTimeout) {
			return false, ctx.Err()
		}
	}
}

func externalEtcd(c *config.Config) (cluster.External, error) {
	readPassword := func() (string, error) { return config.Secret(c.EtcdPassword, c.EtcdPasswordFile) }
	password, err := readPassword()
	etcd := cluster.External{Endpoints: c.EtcdEndpoints, Prefix: c.Prefix(), User: c.EtcdUser, Password: password, ReadPassword: readPassword}
	if err != nil {
		return etcd, fmt.Errorf("--etcd-password-file: %w", err)
	}
	etcd.TLS = &tls.Config{MinVersion: tls.VersionTLS12} // etcd's client drops it for http:// endpoints.
	if c.EtcdCAFile != "" {
		pem, err := os.ReadFile(c.EtcdCAFile)
		if err != nil {
			return etcd, fmt.Errorf("--etcd-ca-file: %w", err)
		}
		etcd.TLS.RootCAs = x509.NewCertPool()
		if ok := etcd.TLS.RootCAs.AppendCertsFromPEM(pem); !ok {
			return etcd, fmt.Errorf("--etcd-ca-file: %s holds no certificate; give one in PEM form", c.EtcdCAFile)
		}
	}
	if c.EtcdCertFile != "" {
		// It is read for each connection, so that a renewal needs no restart.
		etcd.TLS.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(c.EtcdCertFile, c.EtcdKeyFile)
			return &pair, err
		}
		if _, err := etcd.TLS.GetClientCertificate(nil); err != nil {
			return etcd, fmt.Errorf("--etcd-cert-file and --etcd-key-file: %w", err)
		}
	}
	return etcd, nil
}
