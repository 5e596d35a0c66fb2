package gitsync

import (
	"context"
	"errors"
	"net"
	"net/url"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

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
