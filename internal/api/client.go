package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
)

// ErrNoDaemon means that nothing answers on the socket.
var ErrNoDaemon = errors.New("stewardd is not running on this host")

// Client calls the API on a socket.
type Client struct{ Socket string }

// Open makes a request and returns the body of a successful answer. Any other is an *Error.
func (c Client) Open(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://steward"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: c.dial}}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err
	}
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	answer := errorBody{&Error{response.StatusCode, response.Status}}
	_ = json.NewDecoder(response.Body).Decode(&answer) // The status says enough without it.
	return nil, answer.Error
}

func (c Client) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", c.Socket)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("you may not use %s; run this with sudo, or join the group that --socket-group names", c.Socket)
	case err != nil:
		return nil, fmt.Errorf("%w (nothing answers on %s); `systemctl status stewardd` says why, or give --socket", ErrNoDaemon, c.Socket)
	}
	return conn, nil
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
