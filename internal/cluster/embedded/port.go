package embedded

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"steward/internal/cluster/gate"
	"steward/internal/clusterkey"
	"steward/internal/wake"
)

// acceptPause follows an error that may pass, such as a lack of descriptors.
const acceptPause = 100 * time.Millisecond

// A Branch is a listener for one kind of a port's connections, which have finished their handshake.
type Branch struct {
	conns     chan net.Conn
	closed    chan struct{}
	closeOnce sync.Once
}

// NewBranch returns a listener that has no connections until a server passes it some.
func NewBranch() *Branch { return &Branch{conns: make(chan net.Conn), closed: make(chan struct{})} }

// Accept waits for the next connection.
func (b *Branch) Accept() (net.Conn, error) {
	select {
	case conn := <-b.conns:
		return conn, nil
	case <-b.closed:
		return nil, net.ErrClosed
	}
}

// Close ends Accept. The port stays open.
func (b *Branch) Close() error {
	b.closeOnce.Do(func() { close(b.closed) })
	return nil
}

// Addr is empty, since the port belongs to the server.
func (*Branch) Addr() net.Addr { return &net.TCPAddr{} }

// pass hands a connection to Accept, and reports whether that took it in time.
func (b *Branch) pass(ctx context.Context, conn net.Conn) bool {
	select {
	case b.conns <- conn:
		return true
	case <-b.closed:
	case <-ctx.Done():
	}
	return false
}

// A sharedPort is a server's port for clients. The name that a client asks for in its handshake says whether
// it wants the API. Any other client gets etcd: all of it if it holds the cluster key, and through the gate if it
// is a joined host.
type sharedPort struct {
	net.Listener
	key      *clusterkey.Key
	settings *tls.Config
	// api is nil if nothing serves the API.
	etcd, gated, api *Branch
}

func newSharedPort(port net.Listener, key *clusterkey.Key, api *Branch) *sharedPort {
	forEtcd, forAPI := key.ServerTLSWithJoined(), key.APIServerTLS()
	forEtcd.NextProtos = []string{"h2"}
	forEtcd.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if hello.ServerName == clusterkey.APIName {
			return forAPI, nil
		}
		return nil, nil
	}
	return &sharedPort{Listener: port, key: key, settings: forEtcd, etcd: NewBranch(), gated: NewBranch(), api: api}
}

// run passes each connection to its branch, until the port is closed.
func (p *sharedPort) run(g *gate.Gate) error {
	var handshakes sync.WaitGroup
	defer handshakes.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	for {
		conn, err := p.Accept()
		if errors.Is(err, net.ErrClosed) {
			return err
		}
		if err != nil {
			wake.Pause(ctx, acceptPause)
			continue
		}
		handshakes.Go(func() {
			if !p.admit(ctx, tls.Server(conn, p.settings), g) {
				_ = conn.Close()
			}
		})
	}
}

// admit reports whether a branch has taken the connection. What a client has proved decides which, so that
// no stranger can reach etcd whatever it has asked for.
func (p *sharedPort) admit(ctx context.Context, conn *tls.Conn, g *gate.Gate) bool {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	if conn.HandshakeContext(ctx) != nil {
		return false
	}
	chains := conn.ConnectionState().VerifiedChains
	if len(chains) == 0 {
		return p.api != nil && p.api.pass(ctx, conn)
	}
	certificate := chains[0][0]
	if p.key.IsHeldBy(certificate) {
		return p.etcd.pass(ctx, conn)
	}
	host, err := p.key.VerifyJoined(certificate)
	return err == nil && p.gated.pass(ctx, g.Wrap(conn, host))
}
