package wire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// reuseTimeout is how long a kept connection has to show that it is alive.
const reuseTimeout = 2 * time.Second

// sshTransport is the ssh:// transport. It keeps one connection between
// sessions, because a handshake takes longer than all the rest of a poll.
type sshTransport struct {
	auth    sshAuth
	command string
	dial    DialFunc

	mu     sync.Mutex
	idle   *ssh.Client // nil if none is kept
	expiry *time.Timer // closes idle
}

func newSSHTransport(cfg Config) *sshTransport {
	quotedPath := "'" + strings.ReplaceAll(cfg.URL.Path, "'", `'\''`) + "'"
	return &sshTransport{
		auth: sshAuth{
			address:    hostPort(cfg.URL, "22"),
			user:       cmp.Or(cfg.URL.User.Username(), "git"),
			keyFile:    cfg.SSHKey,
			knownHosts: cfg.KnownHosts,
		},
		command: "git-upload-pack " + quotedPath,
		dial:    cfg.Dial,
	}
}

func (t *sshTransport) open(ctx context.Context) (session, error) {
	kept := t.swapIdle(nil)
	if kept != nil {
		timeout := time.AfterFunc(reuseTimeout, func() { _ = kept.Close() })
		opened, err := t.startSession(ctx, kept)
		timeout.Stop()
		if err == nil {
			return opened, nil
		}
	}
	client, err := t.connect(ctx)
	if err != nil {
		return nil, err
	}
	return t.startSession(ctx, client)
}

func (t *sshTransport) connect(ctx context.Context) (*ssh.Client, error) {
	config, err := t.auth.clientConfig()
	if err != nil {
		return nil, err
	}
	conn, err := t.dial(ctx, "tcp", t.auth.address)
	if err != nil {
		return nil, err
	}
	stop := closeWhenDone(ctx, conn)
	defer stop()
	sshConn, channels, requests, err := ssh.NewClientConn(conn, t.auth.address, config)
	if err != nil {
		return nil, t.auth.explainHandshake(err)
	}
	return ssh.NewClient(sshConn, channels, requests), nil
}

// startSession runs git-upload-pack. It takes over the client: a failure closes
// it, and the end of the session keeps it for the next.
func (t *sshTransport) startSession(ctx context.Context, client *ssh.Client) (session, error) {
	stop := closeWhenDone(ctx, client)
	defer stop()
	command, err := startCommand(client, t.command)
	if err != nil {
		_ = client.Close()
		return nil, err
	}
	command.onClose = func() { t.keep(client) }
	return newStreamSession(ctx, command, client), nil
}

// swapIdle keeps client, which may be nil, and returns the one kept before.
func (t *sshTransport) swapIdle(client *ssh.Client) *ssh.Client {
	t.mu.Lock()
	defer t.mu.Unlock()
	previous := t.idle
	if previous != nil {
		t.expiry.Stop()
	}
	t.idle = client
	if client != nil {
		t.expiry = time.AfterFunc(idleTimeout, t.closeIdle)
	}
	return previous
}

// keep keeps client, which may be nil, and closes the one kept before.
func (t *sshTransport) keep(client *ssh.Client) {
	previous := t.swapIdle(client)
	if previous != nil {
		_ = previous.Close()
	}
}

func (t *sshTransport) closeIdle() { t.keep(nil) }

func (t *sshTransport) credentialFiles() []string {
	return append(t.auth.keyFiles(), t.auth.knownHostsFiles()...)
}

// A remoteCommand is the input and output of a command that runs on the server.
type remoteCommand struct {
	session *ssh.Session
	stdin   io.Writer
	stdout  io.Reader
	stderr  io.Reader
	onClose func()
}

func startCommand(client *ssh.Client, command string) (*remoteCommand, error) {
	sshSession, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	stdin, err := sshSession.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := sshSession.StdoutPipe()
	if err != nil {
		return nil, err
	}
	stderr, err := sshSession.StderrPipe()
	if err != nil {
		return nil, err
	}
	// No answer is awaited, as in OpenSSH. A server that ignores the variable speaks version 0.
	variable := struct{ Name, Value string }{"GIT_PROTOCOL", askForVersion2}
	if _, err := sshSession.SendRequest("env", false, ssh.Marshal(variable)); err != nil {
		return nil, err
	}
	if err := sshSession.Start(command); err != nil {
		return nil, err
	}
	return &remoteCommand{session: sshSession, stdin: stdin, stdout: stdout, stderr: stderr}, nil
}

// Read is never called past the end of a good answer, so at the end of the
// output it returns the command's error message, if there is one.
func (c *remoteCommand) Read(b []byte) (int, error) {
	n, err := c.stdout.Read(b)
	if errors.Is(err, io.EOF) {
		message, _ := io.ReadAll(io.LimitReader(c.stderr, 4096))
		if len(bytes.TrimSpace(message)) > 0 {
			return n, serverRefused(string(message))
		}
	}
	return n, err
}

func (c *remoteCommand) Write(b []byte) (int, error) { return c.stdin.Write(b) }

func (c *remoteCommand) Close() error {
	defer c.onClose()
	return c.session.Close()
}
