package gitsync

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

var errPlaintext = errors.New("credentials are never sent unencrypted: use an https:// address, or drop the token and the user")

// daemon is the git:// transport.
type daemon struct {
	url  *url.URL
	dial dialFunc
}

func newDaemon(u *url.URL, cfg Config) (*daemon, error) {
	if hasCredentials(u, cfg) {
		return nil, errPlaintext
	}
	return &daemon{u, cfg.dial}, nil
}

func (d *daemon) open(ctx context.Context) (conversation, error) {
	conn, err := d.dial(ctx, "tcp", hostPort(d.url, "9418"))
	if err != nil {
		return nil, err
	}
	s := newStream(ctx, conn, conn, conn, conn)
	if err := pktline.NewEncoder(conn).Encodef("git-upload-pack %s\x00host=%s\x00", d.url.Path, d.url.Host); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (*daemon) close() {}

// A stream is a conversation over one two-way connection.
type stream struct {
	io.Reader
	w       io.Writer
	closer  io.Closer
	release func() bool
	asked   bool
}

// newStream returns a stream that ends by closing closer, or abort if ctx ends first.
func newStream(ctx context.Context, r io.Reader, w io.Writer, closer, abort io.Closer) *stream {
	return &stream{Reader: r, w: w, closer: closer, release: context.AfterFunc(ctx, func() { _ = abort.Close() })}
}

func (s *stream) request(body []byte) error {
	s.asked = true
	_, err := s.w.Write(body)
	return err
}

func (s *stream) Close() error {
	defer s.release()
	if !s.asked {
		_ = s.request(pktline.FlushPkt) // or the server logs an error for each poll
	}
	return s.closer.Close()
}
