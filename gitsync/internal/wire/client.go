package wire

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"steward/gitsync/internal/failure"
)

const (
	dialTimeout  = 10 * time.Second
	stallTimeout = 20 * time.Second
	// pullTimeout ends a pull from a server that sends keep-alives and nothing else.
	pullTimeout = time.Hour
	// idleTimeout is how long a connection is kept for the next pull.
	idleTimeout = 90 * time.Second
)

var (
	errPlaintext   = errors.New("credentials are never sent unencrypted: use an https:// address, or drop the token and the user")
	errPullTimeout = failure.Errorf(failure.Unreachable, "the fetch did not finish within an hour")
)

// A DialFunc opens a connection, as [net.Dialer.DialContext] does.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Config says how to reach a repository. Only URL is required. A change to one of the files counts from the next pull.
type Config struct {
	// URL has the scheme https, http, ssh or git.
	URL *url.URL
	// Branch is empty to follow the remote's HEAD.
	Branch string

	// These are for HTTPS.
	Token     string
	TokenFile string
	Username  string
	CAFile    string

	// These files are for SSH.
	SSHKey     string
	KnownHosts string

	Dial DialFunc
}

func (c Config) hasCredentials() bool {
	return c.URL.User != nil || c.Token != "" || c.TokenFile != ""
}

// A transport reaches git-upload-pack, and asks it for version 2 of the protocol.
type transport interface {
	// open starts a session, whose reads fail once ctx ends.
	open(ctx context.Context) (session, error)
	// closeIdle closes any connection that is kept for the next session.
	closeIdle()
	// credentialFiles names the files that it authenticates with. Some may be missing or unnamed.
	credentialFiles() []string
}

// A session is one run of git-upload-pack. Reading gives first the server's
// advertisement and then, after send, the response to that request.
type session interface {
	io.ReadCloser
	send(v version, request []byte) error
}

// Local is what the caller already has.
type Local interface {
	// Tip returns the branch's tip as last pulled, or the zero hash.
	Tip() plumbing.Hash
	// Recent returns up to limit commits: the tip and its nearest ancestors.
	Recent(limit int) ([]plumbing.Hash, error)
}

// A Client pulls from one repository. The caller makes one call at a time.
type Client struct {
	// StallTimeout is how long the server may send nothing. It may be changed while no pull runs.
	StallTimeout time.Duration

	cfg       Config
	transport transport
	// madeWith has the credentials as they were before transport read them. It is zero until the first pull.
	madeWith Fingerprint
}

// NewClient checks the configuration. It does not use the network.
func NewClient(cfg Config) (*Client, error) {
	if cfg.Dial == nil {
		cfg.Dial = dial
	}
	t, err := newTransport(cfg)
	if err != nil {
		return nil, err
	}
	return &Client{StallTimeout: stallTimeout, cfg: cfg, transport: t}, nil
}

func newTransport(cfg Config) (transport, error) {
	switch scheme := cfg.URL.Scheme; {
	case scheme == "ssh":
		return newSSHTransport(cfg), nil
	case scheme != "https" && cfg.hasCredentials():
		return nil, errPlaintext
	case scheme == "git":
		return &daemonTransport{url: cfg.URL, dial: cfg.Dial}, nil
	default:
		return newHTTPTransport(cfg)
	}
}

// Pull returns the branch's tip. Unless that is have's tip, it writes a pack of
// what have lacks to w. If ctx ends first, the error is its cause.
func (c *Client) Pull(ctx context.Context, have Local, w io.Writer) (plumbing.Hash, error) {
	ctx, stop := context.WithTimeoutCause(ctx, pullTimeout, errPullTimeout)
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := c.StallTimeout
	stall := time.AfterFunc(timeout, func() {
		cancel(failure.Errorf(failure.Unreachable, "the server is unreachable or stuck: it sent nothing for %v", timeout))
	})
	defer stall.Stop()

	if err := c.renewTransport(); err != nil {
		return plumbing.ZeroHash, err
	}
	tip, err := c.pull(ctx, have, w, func() { stall.Reset(timeout) })
	if err != nil && failure.KindOf(err) != failure.NoBranch {
		// The fault may lie with the connection: a forge decides at the login whose rights it has.
		c.transport.closeIdle()
	}
	if err != nil && ctx.Err() != nil {
		return plumbing.ZeroHash, context.Cause(ctx)
	}
	return tip, err
}

func (c *Client) pull(ctx context.Context, have Local, w io.Writer, onProgress func()) (plumbing.Hash, error) {
	opened, err := c.transport.open(ctx)
	if err != nil {
		return plumbing.ZeroHash, explainNetwork(err)
	}
	defer opened.Close()
	return uploadPack(monitoredSession{session: opened, onProgress: onProgress}, c.cfg.Branch, have, w)
}

// Close closes the connection that is kept between pulls.
func (c *Client) Close() { c.transport.closeIdle() }

// A monitoredSession reports each read, and explains the transport's errors
// before go-git's decoders see them. That includes io.EOF: each good answer ends
// in a flush-pkt, and the decoders would take a cut connection for one.
type monitoredSession struct {
	session
	onProgress func()
}

func (s monitoredSession) Read(b []byte) (int, error) {
	n, err := s.session.Read(b)
	s.onProgress()
	return n, explainNetwork(err)
}

func (s monitoredSession) send(v version, request []byte) error {
	return explainNetwork(s.session.send(v, request))
}

func hostPort(u *url.URL, defaultPort string) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort))
}
