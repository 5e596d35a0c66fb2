package gitsync

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"steward/gitsync/internal/failure"
)

const (
	refsPath     = "/info/refs"
	maxRedirects = 5
)

// smartHTTP is the http:// and https:// transport.
type smartHTTP struct {
	url    url.URL // without the user
	user   *url.Userinfo
	cfg    Config
	client *http.Client
}

func newHTTP(u *url.URL, cfg Config) (*smartHTTP, error) {
	if u.Scheme != "https" && hasCredentials(u, cfg) {
		return nil, errPlaintext
	}
	if cfg.Token != "" && cfg.TokenFile != "" {
		return nil, errors.New("both STEWARD_GIT_TOKEN and --git-token-file are set: keep one")
	}
	roots, err := authorities(cfg.CAFile)
	if err != nil {
		return nil, err
	}
	h := &smartHTTP{url: *u, user: u.User, cfg: cfg}
	h.url.User = nil
	h.client = &http.Client{
		CheckRedirect: h.checkRedirect,
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         cfg.dial,
			TLSClientConfig:     &tls.Config{RootCAs: roots, ClientSessionCache: tls.NewLRUClientSessionCache(1)},
			TLSHandshakeTimeout: 2 * patience, // a handshake outlives the fetch that gave up on it
			IdleConnTimeout:     idleTimeout,
		},
	}
	return h, nil
}

// authorities returns nil, which stands for the system's, if there is no file.
func authorities(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	pem, err := readText(file)
	if err != nil {
		return nil, fmt.Errorf("--git-ca-file: %w", err)
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !pool.AppendCertsFromPEM([]byte(pem)) {
		return nil, fmt.Errorf("--git-ca-file %q holds no PEM certificate", file)
	}
	return pool, nil
}

// credentials returns nil if there are none.
func (h *smartHTTP) credentials() (_ *url.Userinfo, err error) {
	token := h.cfg.Token
	if h.cfg.TokenFile != "" {
		if token, err = readText(h.cfg.TokenFile); err != nil {
			return nil, failure.Errorf(failure.Settings, "--git-token-file: %w", err)
		}
		if strings.TrimSpace(token) == "" {
			return nil, failure.Errorf(failure.Settings, "--git-token-file %q is empty", h.cfg.TokenFile)
		}
	}
	token = strings.TrimSpace(token)
	if strings.ContainsFunc(token, unicode.IsControl) {
		return nil, failure.Errorf(failure.Settings, "the token has several lines or control characters: give the token alone, in UTF-8")
	}
	if token == "" {
		return h.user, nil
	}
	return url.UserPassword(cmp.Or(h.cfg.Username, h.user.Username(), "x-access-token"), token), nil
}

// owns reports whether u is on the server that the credentials are meant for.
func (h *smartHTTP) owns(u *url.URL) bool {
	return u.Scheme == "https" && strings.EqualFold(hostPort(u, "443"), hostPort(&h.url, "443"))
}

func (h *smartHTTP) checkRedirect(req *http.Request, via []*http.Request) error {
	if via[len(via)-1].URL.Scheme == "https" && req.URL.Scheme != "https" {
		return failure.Errorf(failure.TLS, "the server redirects to an unencrypted address, which is refused: check --repo")
	}
	if len(via) > maxRedirects {
		return failure.Errorf(failure.Protocol, "the server redirects too often: check --repo")
	}
	if !h.owns(req.URL) {
		req.Header.Del("Authorization")
	}
	return nil
}

func (h *smartHTTP) open(ctx context.Context) (conversation, error) {
	user, err := h.credentials()
	if err != nil {
		return nil, err
	}
	refs := h.url.JoinPath(refsPath)
	refs.RawQuery = "service=git-upload-pack"
	resp, err := h.do(ctx, user, http.MethodGet, refs, nil) //nolint:bodyclose // the conversation closes it
	if err != nil {
		return nil, err
	}
	// After a redirect, the request goes where the references came from.
	service := *resp.Request.URL
	service.Path, service.RawQuery = strings.TrimSuffix(service.Path, refsPath)+"/git-upload-pack", ""
	service.RawPath = strings.TrimSuffix(service.RawPath, refsPath) + "/git-upload-pack"
	return &exchange{body: resp.Body, post: func(body []byte) (*http.Response, error) {
		return h.do(ctx, user, http.MethodPost, &service, body)
	}}, nil
}

func (h *smartHTTP) do(ctx context.Context, user *url.Userinfo, method string, u *url.URL, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "git/steward") // some servers speak Git only to this prefix
	if method == http.MethodPost {
		req.Header.Set("Content-Type", "application/x-git-upload-pack-request")
		req.Header.Set("Accept", "application/x-git-upload-pack-result")
		req.Header["Idempotency-Key"] = nil // not sent; allows a retry if a kept connection has closed
	}
	if user != nil && h.owns(u) {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	resp, err := h.client.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err) // the wrapper quotes the address, and a redirect's may hold a secret
	}
	if err := h.checkResponse(resp, user != nil); err != nil {
		_ = resp.Body.Close()
		return nil, err
	}
	return resp, nil
}

func (h *smartHTTP) checkResponse(resp *http.Response, authenticated bool) error {
	code := resp.StatusCode
	denied := code == http.StatusUnauthorized || code == http.StatusForbidden
	switch {
	case denied && !authenticated:
		return failure.Errorf(failure.Authentication, "the server wants credentials (HTTP %d): set --git-token-file or STEWARD_GIT_TOKEN", code)
	case denied && !h.owns(resp.Request.URL):
		return failure.Errorf(failure.Authentication, "the server redirects to %s, which is not given the token: put the new address in --repo", resp.Request.URL.Host)
	case denied:
		return failure.Errorf(failure.Authentication, "the server refused the credentials (HTTP %d): check the token, its right to read, and --git-username", code)
	case code == http.StatusNotFound:
		return failure.Errorf(failure.NoRepository, "the repository was not found (HTTP 404): check --repo and, if it is private, the token")
	case code != http.StatusOK:
		return failure.Errorf(failure.Refused, "the server answered HTTP %d %s", code, http.StatusText(code))
	case !strings.HasPrefix(resp.Header.Get("Content-Type"), "application/x-git-upload-pack-"):
		return errNotGit
	}
	return nil
}

func (h *smartHTTP) close() { h.client.CloseIdleConnections() }

// An exchange is a conversation made of a GET and a POST.
type exchange struct {
	body io.ReadCloser
	post func([]byte) (*http.Response, error)
}

func (e *exchange) Read(b []byte) (int, error) { return e.body.Read(b) }

func (e *exchange) request(body []byte) error {
	_ = e.Close()
	resp, err := e.post(body) //nolint:bodyclose // Close does
	if err == nil {
		e.body = resp.Body
	}
	return err
}

func (e *exchange) Close() error {
	_, _ = io.CopyN(io.Discard, e.body, 4096) // only a body read to its end frees the connection for reuse
	return e.body.Close()
}
