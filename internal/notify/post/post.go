// Package post sends a request to a forge or a hook, and says why that has failed in words that hold no secret.
//
// A request may have a secret in its headers or anywhere in its URL, and an answer may repeat either. So a request
// never leaves its host and port, and a failure quotes neither an error nor an answer.
package post

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"steward/internal/record"
	"steward/internal/retryafter"
)

const (
	// timeout is for a request with its redirects and its answer.
	timeout      = 15 * time.Second
	maxRedirects = 3
	// maxAnswer is far above any answer that is read.
	maxAnswer = 256 << 10
)

// Severity says how soon a post that has failed is worth another attempt.
type Severity int

const (
	// Outage passes by itself, and asking does no harm.
	Outage Severity = iota
	// Refusal lasts until somebody mends it, or counts against the sender.
	Refusal
)

// Failure is a post that was not taken.
type Failure struct {
	Severity Severity
	Reason   record.Reason
	// RetryAfter is the pause that the other side has asked for, or 0.
	RetryAfter time.Duration
}

// Setting gives a setting's value as it is now, so that a file can be replaced while stewardd runs.
// An error must not quote the value.
type Setting struct {
	// Name is the flag or the key, for messages.
	Name string
	// Get is nil for a setting that is not given.
	Get func() (string, error)
}

// Read returns the value, which is empty for a setting that is not given.
func (s Setting) Read() (string, *Failure) {
	if s.Get == nil {
		return "", nil
	}
	value, err := s.Get()
	if err != nil {
		return "", s.Unusable(err)
	}
	return value, nil
}

// Unusable is the failure of a post that the setting's value has kept from being sent.
func (s Setting) Unusable(why error) *Failure {
	return &Failure{Severity: Refusal, Reason: record.Reason{Code: record.PostSettingUnusable, Value: s.Name, Detail: why.Error()}}
}

// Client sends requests, each on a connection of its own.
type Client struct {
	// Authorities are trusted beside the system's. They are in PEM.
	Authorities Setting
	// Transport, if set, takes the network's place.
	Transport http.RoundTripper
}

// Request has a body of JSON, or none.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte
}

// Answer is the response to a request, after any redirects.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// Send returns any answer but a redirect. It follows those that stay on the host, with the same method and body:
// net/http would turn most into a GET, whose success would pass for that of the post.
func (c Client) Send(ctx context.Context, r Request) (Answer, *Failure) {
	transport, failure := c.transport()
	if failure != nil {
		return Answer{}, failure
	}
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for redirects := 0; ; redirects++ {
		answer, err := exchange(ctx, client, r)
		if err != nil {
			return Answer{}, &Failure{Reason: reasonOf(err)}
		}
		if answer.Status/100 != 3 {
			return answer, nil
		}
		next, err := r.URL.Parse(answer.Header.Get("Location"))
		if err != nil || next.Scheme != r.URL.Scheme || !strings.EqualFold(next.Host, r.URL.Host) || redirects == maxRedirects {
			return Answer{}, answer.Refusal(record.Reason{Code: record.PostRedirected})
		}
		r.URL = next
	}
}

func (c Client) transport() (http.RoundTripper, *Failure) {
	if c.Transport != nil {
		return c.Transport, nil
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSHandshakeTimeout: timeout}
	pem, failure := c.Authorities.Read()
	if pem == "" {
		return transport, failure
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, c.Authorities.Unusable(err)
	}
	if !roots.AppendCertsFromPEM([]byte(pem)) {
		return nil, c.Authorities.Unusable(errors.New("it holds no PEM certificate"))
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}

func exchange(ctx context.Context, client *http.Client, r Request) (Answer, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL.String(), bytes.NewReader(r.Body))
	if err != nil {
		return Answer{}, err
	}
	request.Header = r.Header.Clone()
	request.Header.Set("User-Agent", "steward")
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return Answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	return Answer{response.StatusCode, response.Header, body}, err
}

func reasonOf(err error) record.Reason {
	if _, is := errors.AsType[*net.DNSError](err); is {
		return record.Reason{Code: record.PostNameUnknown}
	}
	if _, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return record.Reason{Code: record.PostUntrusted}
	}
	if netErr, is := errors.AsType[net.Error](err); is && netErr.Timeout() {
		return record.Reason{Code: record.PostTimedOut}
	}
	if errno, is := errors.AsType[syscall.Errno](err); is {
		return record.Reason{Code: record.PostUnanswered, Value: errno.Error()}
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return record.Reason{Code: record.PostUnanswered, Value: "that port does not speak HTTPS"}
	}
	return record.Reason{Code: record.PostUnanswered}
}

// OK reports whether the answer is a success.
func (a Answer) OK() bool { return a.Status/100 == 2 }

// Passing returns the failure that the answer stands for if it may pass by itself, and otherwise nil.
func (a Answer) Passing() *Failure {
	failure := &Failure{Reason: record.Reason{Code: record.PostFailed, Count: a.Status}, RetryAfter: retryafter.Of(a.Header, time.Now())}
	switch {
	case a.Status == http.StatusTooManyRequests, a.Status == http.StatusForbidden && failure.RetryAfter > 0:
		return a.Limited(failure.RetryAfter)
	case a.Status >= 500, a.Status == http.StatusRequestTimeout, a.Status == http.StatusConflict:
		return failure
	}
	return nil
}

// Limited is the failure of an answer that asks for fewer requests. The pause is 0 if it names none.
func (a Answer) Limited(pause time.Duration) *Failure {
	failure := a.Refusal(record.Reason{Code: record.PostLimited})
	if pause > 0 {
		failure.Severity, failure.RetryAfter = Outage, pause
	}
	return failure
}

// Refusal is the failure of an answer that will not change by itself.
func (a Answer) Refusal(why record.Reason) *Failure {
	why.Count = a.Status
	return &Failure{Severity: Refusal, Reason: why}
}
