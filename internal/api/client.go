package api

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"

	"steward/internal/enrol"
	"steward/internal/token"
)

// ErrNoDaemon means that nothing answers on the socket.
var ErrNoDaemon = errors.New("stewardd is not running on this host")

// Client calls the API: at the servers of its host or of its token if it has either, and otherwise on a socket.
type Client struct {
	Host   *HostCredentials
	Token  *token.Token
	Socket string
	// User is who runs the command. A token speaks for itself.
	User string
	// Advice says what to do if nothing answers on the socket.
	Advice string
}

// HostCredentials are those of a host that joins by token.
type HostCredentials struct {
	Servers token.Servers
	// Prove gives the value of [enrol.ProofHeader] for one server.
	Prove func(serverCertificate []byte) string
}

// Open makes a request and returns the body of a successful answer. Any other is an *Error.
func (c Client) Open(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	if c.Host != nil || c.Token != nil {
		return c.openAtServers(ctx, method, path, body)
	}
	conn, err := c.dialSocket(ctx)
	if err != nil {
		return nil, err
	}
	return exchange(ctx, conn, method, path, http.Header{userHeader: {url.PathEscape(c.User)}}, body)
}

func (c Client) dialSocket(ctx context.Context) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", c.Socket)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("you may not use %s; run this with sudo, or join the group that --socket-group names", c.Socket)
	case err != nil:
		return nil, fmt.Errorf("%w (nothing answers on %s); %s", ErrNoDaemon, c.Socket, c.Advice)
	}
	return conn, nil
}

// openAtServers goes on to another server only while it is certain that none has changed anything for the request.
func (c Client) openAtServers(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	var lastFailure error
	for untried := c.servers(); len(untried.Endpoints) > 0; {
		conn, others, err := untried.Dial(ctx)
		if err != nil {
			return nil, cmp.Or(lastFailure, err)
		}
		untried = others
		answer, err := exchange(ctx, conn, method, path, c.credentials(conn), body)
		refused, isRefusal := errors.AsType[*Error](err)
		switch {
		case isRefusal && refused.Code == http.StatusMisdirectedRequest:
			lastFailure = &Error{http.StatusServiceUnavailable, refused.Message}
		case isRefusal, err == nil, ctx.Err() != nil:
			return answer, err
		case method == http.MethodGet, path == enrol.Path:
			lastFailure = fmt.Errorf("%s has not answered: %w", conn.RemoteAddr(), err)
		default:
			return nil, fmt.Errorf("%s has not answered, so see `stewardd events` for whether it has done this: %w", conn.RemoteAddr(), err)
		}
	}
	return nil, cmp.Or(lastFailure, token.ErrNoServer)
}

func (c Client) servers() token.Servers {
	if c.Host != nil {
		return c.Host.Servers
	}
	return c.Token.Servers
}

// credentials returns the headers for the server at the other end of a connection.
func (c Client) credentials(conn net.Conn) http.Header {
	header := http.Header{}
	if c.Token != nil {
		header.Set("Authorization", "Bearer "+c.Token.Text())
	}
	if c.Host != nil {
		header.Set(enrol.ProofHeader, c.Host.Prove(conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Raw))
		header.Set(userHeader, url.PathEscape(c.User))
	}
	return header
}

// exchange makes one request on a connection, which is closed with the answer's body. It follows no redirect.
func exchange(ctx context.Context, conn net.Conn, method, path string, header http.Header, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://steward"+path, bytes.NewReader(body))
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	request.Header = header
	transport := http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	response, err := transport.RoundTrip(request)
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	answer := errorBody{&Error{response.StatusCode, response.Status}}
	_ = json.NewDecoder(response.Body).Decode(&answer) // The status says enough without it.
	return nil, answer.Error
}

// Call makes a request and decodes the answer, if it has a body.
func Call[T any](ctx context.Context, c Client, method, path string, body []byte) (result T, err error) {
	answer, err := c.Open(ctx, method, path, body)
	if err != nil {
		return result, err
	}
	defer answer.Close()
	if err := json.NewDecoder(answer).Decode(&result); err != nil && !errors.Is(err, io.EOF) {
		return result, fmt.Errorf("cannot read stewardd's answer: %w", err)
	}
	return result, nil
}
