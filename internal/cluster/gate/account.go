package gate

import (
	"context"
	"crypto/tls"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/status"
)

// These are the limits of one host on one server. An agent has one connection, one lease and five watches.
const (
	maxConnections = 4
	// maxStreams is for each connection. Further calls wait.
	maxStreams = 16
	maxLeases  = 32
	// maxWatches counts every watch of the streams that are still open.
	maxWatches = 64
	// maxWatchLag is how many revisions back a watch may begin. etcd reads all that was written since.
	maxWatchLag = 1000

	callsPerSecond = 50
	callBurst      = 1000
	// answerPerCall is the part of an answer that counts as one more call.
	answerPerCall = 64 << 10

	// The store keeps at most ten minutes of history, so a host can add 182 MiB to it through one server,
	// and cause as much again in assignments.
	writePerSecond = 256 << 10
	writeBurst     = 32 << 20
	// leastWrite is what the smallest write counts as, since each wakes the leader. It allows eight a second.
	leastWrite = 32 << 10

	// These bound all that a host sends, refused requests included. They are well above what it may write.
	bytesPerSecond = 2 << 20
	byteBurst      = 2 * writeBurst
)

// An account is what one host uses of one server.
type account struct {
	identity
	// isAdmitted says that the host has been let in, and not shut out since.
	isAdmitted           bool
	calls, writes, bytes *rate.Limiter
	watches              atomic.Int64

	mu sync.Mutex
	// connections has the oldest first.
	connections []*connection
}

func newAccount(id identity) *account {
	return &account{
		identity: id,
		calls:    rate.NewLimiter(callsPerSecond, callBurst),
		writes:   rate.NewLimiter(writePerSecond, writeBurst),
		bytes:    rate.NewLimiter(bytesPerSecond, byteBurst),
	}
}

// spend waits until a limiter allows n more. A call that would not last so long is held to its end, so that
// a host which tries again at once is slowed all the same.
func spend(ctx context.Context, limiter *rate.Limiter, n int) error {
	if n == 0 || limiter.WaitN(ctx, min(n, limiter.Burst())) == nil {
		return nil
	}
	<-ctx.Done()
	return status.FromContextError(ctx.Err()).Err()
}

// connect adds a connection. If there are too many, the oldest goes: it may be left from before a reboot.
func (a *account) connect(conn *tls.Conn) *connection {
	c := &connection{Conn: conn, account: a}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	a.mu.Lock()
	defer a.mu.Unlock()
	a.connections = slices.DeleteFunc(a.connections, func(c *connection) bool { return c.ctx.Err() != nil })
	if len(a.connections) == maxConnections {
		a.connections[0].sever()
		a.connections = a.connections[1:]
	}
	a.connections = append(a.connections, c)
	return c
}

func (a *account) disconnect() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.connections {
		c.sever()
	}
	a.connections = nil
}

// A connection is read no faster than its account allows.
type connection struct {
	*tls.Conn
	account *account
	// ctx ends when the connection is closed.
	ctx    context.Context
	cancel context.CancelFunc
}

func (c *connection) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		return n, err
	}
	return n, spend(c.ctx, c.account.bytes, n)
}

func (c *connection) Close() error {
	c.cancel()
	return c.Conn.Close()
}

// sever closes the socket without TLS's farewell, which a host that does not read could hold up.
func (c *connection) sever() {
	c.cancel()
	_ = c.NetConn().Close()
}

// AuthType makes a connection what gRPC gives each of its calls as the peer's credentials.
func (*connection) AuthType() string { return "joined host" }
