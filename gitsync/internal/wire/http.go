package wire

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"steward/gitsync/internal/failure"
	"steward/internal/retryafter"
)

const (
	refsPath     = "/info/refs"
	servicePath  = "/git-upload-pack"
	maxRedirects = 5
)

// httpTransport is Git's smart HTTP protocol, for http:// and https://.
type httpTransport struct {
	cfg    Config
	client *http.Client
}

func newHTTPTransport(cfg Config) (transport, error) {
	if cfg.Token != "" && cfg.TokenFile != "" {
		return nil, errors.New("both STEWARD_GIT_TOKEN and --git-token-file are set: keep one")
	}
	roots, err := rootCAs(cfg.CAFile)
	if err != nil {
		return nil, err
	}
	t := &httpTransport{cfg: cfg}
	t.client = &http.Client{
		CheckRedirect: t.checkRedirect,
		Transport: &http.Transport{
			Proxy:           http.ProxyFromEnvironment,
			DialContext:     cfg.Dial,
			TLSClientConfig: &tls.Config{RootCAs: roots, ClientSessionCache: tls.NewLRUClientSessionCache(1)},
			// A handshake outlives the pull that gave up on it, so it needs a limit of its own.
			TLSHandshakeTimeout: 2 * stallTimeout,
			IdleConnTimeout:     idleTimeout,
		},
	}
	return t, nil
}

func (t *httpTransport) open(ctx context.Context) (session, error) {
	user, err := basicAuth(t.cfg)
	if err != nil {
		return nil, err
	}
	refs := t.cfg.URL.JoinPath(refsPath)
	refs.User = nil
	refs.RawQuery = "service=git-upload-pack"
	response, err := t.do(ctx, user, http.MethodGet, refs, version2, nil)
	if err != nil {
		return nil, err
	}
	// After a redirect, the request goes to where the references came from.
	service := serviceURL(*response.Request.URL)
	post := func(v version, request []byte) (*http.Response, error) {
		return t.do(ctx, user, http.MethodPost, service, v, request)
	}
	return &httpSession{body: response.Body, post: post}, nil
}

func (t *httpTransport) closeIdle() { t.client.CloseIdleConnections() }

func (t *httpTransport) credentialFiles() []string { return []string{t.cfg.TokenFile, t.cfg.CAFile} }

// serviceURL turns the address of the references into that of git-upload-pack.
func serviceURL(u url.URL) *url.URL {
	u.Path = strings.TrimSuffix(u.Path, refsPath) + servicePath
	u.RawPath = strings.TrimSuffix(u.RawPath, refsPath) + servicePath
	u.RawQuery = ""
	return &u
}

// do returns a response only if it is a good one from a Git server. user may be nil.
func (t *httpTransport) do(ctx context.Context, user *url.Userinfo, method string, u *url.URL, v version, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return nil, withoutURL(err)
	}
	request.Header.Set("User-Agent", "git/steward") // Some servers speak Git only to this prefix.
	if v == version2 {
		request.Header.Set("Git-Protocol", askForVersion2)
	}
	if method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-git-upload-pack-request")
		request.Header.Set("Accept", "application/x-git-upload-pack-result")
		// This header is not sent. It lets net/http retry if a kept connection has closed.
		request.Header["Idempotency-Key"] = nil
	}
	if user != nil && t.mayReceiveCredentials(u) {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	response, err := t.client.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	if err := t.checkResponse(response, user); err != nil {
		_ = response.Body.Close()
		return nil, failure.WithRetryAfter(err, retryafter.Of(response.Header, time.Now()))
	}
	return response, nil
}

// withoutURL drops the address from an error, because that of a redirect may hold a secret.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

// mayReceiveCredentials reports whether u is on the configured host and port, over TLS.
func (t *httpTransport) mayReceiveCredentials(u *url.URL) bool {
	return u.Scheme == "https" && strings.EqualFold(hostPort(u, "443"), hostPort(t.cfg.URL, "443"))
}

func (t *httpTransport) checkRedirect(next *http.Request, via []*http.Request) error {
	if via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return failure.Errorf(failure.TLS, "the server redirects to an unencrypted address, which is refused: check --repo")
	}
	if len(via) > maxRedirects {
		return failure.Errorf(failure.Protocol, "the server redirects too often: check --repo")
	}
	if !t.mayReceiveCredentials(next.URL) {
		next.Header.Del("Authorization")
	}
	return nil
}

// checkResponse never quotes the body, in which a server may repeat the credentials.
func (t *httpTransport) checkResponse(response *http.Response, user *url.Userinfo) error {
	code := response.StatusCode
	denied := code == http.StatusUnauthorized || code == http.StatusForbidden
	switch {
	// GitHub also gives 403 for too many requests.
	case code == http.StatusTooManyRequests, code == http.StatusForbidden && response.Header.Get("Retry-After") != "":
		return failure.Errorf(failure.RateLimited, "the server asks for fewer requests (HTTP %d): raise its limit, or lengthen --poll and use the webhook", code)
	case denied && user == nil:
		return failure.Errorf(failure.Authentication, "the server wants credentials (HTTP %d): set --git-token-file or STEWARD_GIT_TOKEN", code)
	case denied && !t.mayReceiveCredentials(response.Request.URL):
		return failure.Errorf(failure.Authentication, "the server redirects to %s, which is not given the token: put the new address in --repo", response.Request.URL.Host)
	case denied:
		return failure.Errorf(failure.Authentication, "the server refused the credentials (HTTP %d): check the token, its right to read, and --git-username", code)
	case code == http.StatusNotFound:
		return failure.Errorf(failure.NoRepository, "the repository was not found (HTTP 404): check --repo and, if it is private, the token")
	case code != http.StatusOK:
		return failure.Errorf(failure.Refused, "the server answered HTTP %d %s", code, http.StatusText(code))
	case !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-git-upload-pack-"):
		return errNotGit
	default:
		return nil
	}
}

// An httpSession is a GET for the advertisement, and then a POST for each request.
type httpSession struct {
	body io.ReadCloser // of the latest response
	post func(v version, request []byte) (*http.Response, error)
}

func (s *httpSession) Read(b []byte) (int, error) { return s.body.Read(b) }

func (s *httpSession) send(v version, request []byte) error {
	_ = s.Close() // All that matters of the last response has been read.
	response, err := s.post(v, request)
	if err != nil {
		return err
	}
	s.body = response.Body
	return nil
}

func (s *httpSession) Close() error {
	// Only a body that was read to its end frees the connection for reuse.
	_, _ = io.CopyN(io.Discard, s.body, 4096)
	return s.body.Close()
}
