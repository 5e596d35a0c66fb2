package artifact

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"steward/manifest"
)

const (
	maxDownload  = 32 << 30
	maxRedirects = 10
	// stallTimeout is how long a server may send nothing. A download that moves may take any time.
	stallTimeout = 30 * time.Second
)

var errStalled = fmt.Errorf("the server has sent nothing for %v", stallTimeout)

// Proxies come from the usual variables. Compression is off, since the digest is that of the bytes as they are stored.
var client = &http.Client{
	Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, DisableKeepAlives: true},
	CheckRedirect: checkRedirect,
}

// checkRedirect keeps the token to the origin that it is for. Go would also pass it to subdomains and other ports.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("the server redirects more than %d times", maxRedirects)
	}
	next.Header.Del("Referer") // It would repeat a signed query.
	for _, hop := range via {
		if hop.URL.Scheme != next.URL.Scheme || !strings.EqualFold(hop.URL.Host, next.URL.Host) {
			next.Header.Del("Authorization")
		}
	}
	return nil
}

// statusError is an HTTP status other than 200. It has none of the server's own words.
type statusError int

func (s statusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("the server answered %d %s", int(s), http.StatusText(int(s))))
	if s == http.StatusUnauthorized || s == http.StatusForbidden {
		return text + "; check token="
	}
	return text
}

// mayPass reports whether the server is only busy or broken.
func (s statusError) mayPass() bool {
	return s >= http.StatusInternalServerError || s == http.StatusRequestTimeout || s == http.StatusTooManyRequests
}

// stream is the body of a download. It ends with an error if it stalls or passes the limit.
type stream struct {
	// size is what the server announces, or -1.
	size int64

	ctx      context.Context
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
	body     io.ReadCloser
	received int64
}

// open begins a download. A token with a colon is a user and a password, and any other a bearer token.
func open(ctx context.Context, address, token string) (*stream, error) {
	s := &stream{body: http.NoBody}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.watchdog = time.AfterFunc(stallTimeout, func() { s.cancel(errStalled) })
	if err := s.request(address, strings.TrimSpace(token)); err != nil {
		err = s.explain(err)
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *stream) request(address, token string) error {
	request, err := http.NewRequestWithContext(s.ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "stewardd")
	if user, password, isLogin := strings.Cut(token, ":"); isLogin {
		request.SetBasicAuth(user, password)
	} else if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if token != "" {
		request.Header.Set("Accept", "application/octet-stream") // Without it, GitHub's API describes an asset.
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	s.body, s.size = response.Body, response.ContentLength
	switch {
	case response.StatusCode != http.StatusOK:
		return statusError(response.StatusCode)
	case s.size > maxDownload:
		return errTooLarge
	}
	return nil
}

var errTooLarge = contentError{fmt.Errorf("it is larger than the limit of %d GiB", maxDownload>>30)}

func (s *stream) Read(p []byte) (int, error) {
	s.watchdog.Reset(stallTimeout)
	n, err := s.body.Read(p)
	s.watchdog.Stop() // A slow disk is not the server's fault.
	s.received += int64(n)
	switch {
	case s.received > maxDownload:
		return n, errTooLarge
	case err != nil && err != io.EOF:
		return n, s.explain(err)
	}
	return n, err
}

func (s *stream) Close() {
	s.watchdog.Stop()
	s.cancel(nil)
	_ = s.body.Close() // Nothing was written.
}

// explain leaves out of an error the address that it was for, which after a redirect may be signed.
func (s *stream) explain(err error) error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the connection closed before the end")
	}
	if wrapped, is := errors.AsType[*url.Error](err); is {
		return wrapped.Err
	}
	return err
}

// copyHashed copies a download, and returns its digest if that succeeds.
func copyHashed(to io.Writer, from io.Reader) (string, error) {
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, hash), from); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// Digest downloads an artifact, keeps nothing of it, and returns its SHA-256. It refuses what is
// plainly something else, such as the page with which a server asks for a login.
func Digest(ctx context.Context, a manifest.Artifact, token string) (string, error) {
	s, err := open(ctx, a.URL, token)
	if err != nil {
		return "", err
	}
	defer s.Close()
	r := bufio.NewReader(s)
	head, err := r.Peek(headSize)
	switch {
	case err != nil && err != io.EOF:
		return "", err
	case len(head) == 0:
		return "", errors.New("the server answered with an empty file")
	case a.Archive && formatOf(head) == notArchive:
		return "", errNotArchive
	case !a.Archive && formatOf(head) != notArchive && path.Ext(a.Path) == "":
		return "", fmt.Errorf("it is packed, and would not run as it is; to unpack a tar or zip, write %s/ as the destination, or else give that the file's ending", a.Path)
	case strings.HasPrefix(http.DetectContentType(head), "text/html") && !strings.Contains(a.URL, ".htm"):
		return "", errors.New("the server answered with a web page")
	}
	return copyHashed(io.Discard, r)
}

// Shown is an artifact's URL without its query, which may be signed, or an image's name.
func Shown(a manifest.Artifact) string {
	if a.Image != nil {
		return a.Image.Name
	}
	address, _, _ := strings.Cut(a.URL, "?")
	return address
}
