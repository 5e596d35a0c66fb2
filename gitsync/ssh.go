package gitsync

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// reuseTimeout is how long a kept connection has to show that it is alive.
const reuseTimeout = 2 * time.Second

// secureShell is the ssh:// transport. It keeps its connection between fetches,
// because a handshake takes longer than all the rest.
type secureShell struct {
	address, user, command string
	cfg                    Config

	mu     sync.Mutex
	idle   *ssh.Client
	expiry *time.Timer
}

func newSSH(u *url.URL, cfg Config) *secureShell {
	return &secureShell{
		address: hostPort(u, "22"),
		user:    cmp.Or(u.User.Username(), "git"),
		command: "git-upload-pack '" + strings.ReplaceAll(u.Path, "'", `'\''`) + "'",
		cfg:     cfg,
	}
}

func (t *secureShell) open(ctx context.Context) (conversation, error) {
	if client := t.swapIdle(nil); client != nil {
		timeout := time.AfterFunc(reuseTimeout, func() { _ = client.Close() })
		c, err := t.start(ctx, client)
		timeout.Stop()
		if err == nil {
			return c, nil
		}
	}
	client, err := t.dial(ctx)
	if err != nil {
		return nil, err
	}
	return t.start(ctx, client)
}

func (t *secureShell) dial(ctx context.Context) (*ssh.Client, error) {
	config, err := t.clientConfig()
	if err != nil {
		return nil, err
	}
	conn, err := t.cfg.dial(ctx, "tcp", t.address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	c, channels, requests, err := ssh.NewClientConn(conn, t.address, config)
	if err != nil {
		return nil, t.explain(err)
	}
	return ssh.NewClient(c, channels, requests), nil
}

// start runs git-upload-pack. It takes over the client.
func (t *secureShell) start(ctx context.Context, client *ssh.Client) (_ conversation, err error) {
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	defer func() {
		if err != nil {
			_ = client.Close()
		}
	}()
	session, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	c := &command{transport: t, client: client, session: session}
	stdin, err := session.StdinPipe()
	if err != nil {
		return nil, err
	}
	if c.stdout, err = session.StdoutPipe(); err != nil {
		return nil, err
	}
	if c.stderr, err = session.StderrPipe(); err != nil {
		return nil, err
	}
	if err := session.Start(t.command); err != nil {
		return nil, err
	}
	return newStream(ctx, c, stdin, c, client), nil
}

// swapIdle keeps client, which may be nil, and returns the one kept before.
func (t *secureShell) swapIdle(client *ssh.Client) *ssh.Client {
	t.mu.Lock()
	defer t.mu.Unlock()
	old := t.idle
	if old != nil {
		t.expiry.Stop()
	}
	if t.idle = client; client != nil {
		t.expiry = time.AfterFunc(idleTimeout, t.close)
	}
	return old
}

func (t *secureShell) keep(client *ssh.Client) {
	if old := t.swapIdle(client); old != nil {
		_ = old.Close()
	}
}

func (t *secureShell) close() { t.keep(nil) }

// A command is git-upload-pack running on the server.
type command struct {
	transport      *secureShell
	client         *ssh.Client
	session        *ssh.Session
	stdout, stderr io.Reader
}

// Read is never called past the end of a good answer, so at the end it looks
// for the command's complaint.
func (c *command) Read(b []byte) (int, error) {
	n, err := c.stdout.Read(b)
	if errors.Is(err, io.EOF) {
		if text, _ := io.ReadAll(io.LimitReader(c.stderr, 4096)); len(bytes.TrimSpace(text)) > 0 {
			err = serverSays(string(text))
		}
	}
	return n, err
}

func (c *command) Close() error {
	defer c.transport.keep(c.client)
	return c.session.Close()
}
