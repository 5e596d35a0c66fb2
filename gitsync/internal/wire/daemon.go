package wire

import (
	"context"
	"net/url"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
)

// daemonTransport is the git:// transport, which has a connection for each session.
type daemonTransport struct {
	url  *url.URL
	dial DialFunc
}

func (t *daemonTransport) open(ctx context.Context) (session, error) {
	conn, err := t.dial(ctx, "tcp", hostPort(t.url, "9418"))
	if err != nil {
		return nil, err
	}
	opened := newStreamSession(ctx, conn, conn)
	greeting := packp.GitProtoRequest{RequestCommand: "git-upload-pack", Pathname: t.url.Path, Host: t.url.Host, ExtraParams: []string{askForVersion2}}
	if err := greeting.Encode(conn); err != nil {
		_ = opened.Close()
		return nil, err
	}
	return opened, nil
}

func (*daemonTransport) closeIdle() {}

func (*daemonTransport) credentialFiles() []string { return nil }
