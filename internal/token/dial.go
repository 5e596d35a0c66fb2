package token

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"steward/internal/clusterkey"
	"steward/internal/record"
)

const (
	dialTimeout = 5 * time.Second
	// headStart is how long a server has to answer before the next is tried as well.
	headStart = 250 * time.Millisecond
)

// dialer notices within some seconds that a server has lost its power in the middle of a stream.
var dialer = net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 3 * time.Second, Interval: time.Second, Count: 4}}

// ErrNoServer means that no server could be reached and verified. Nothing has been sent to any.
var ErrNoServer = errors.New("no server answers")

var errOtherCertificate = errors.New("its certificate has another key than when the token was made, and this computer does not trust its issuer")

// Dial connects to the first server that answers, verifies it, and returns the others.
func (s Servers) Dial(ctx context.Context) (conn net.Conn, others Servers, err error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout+time.Duration(len(s.Endpoints))*headStart)
	defer cancel()
	conns, errs := make([]net.Conn, len(s.Endpoints)), make([]error, len(s.Endpoints))
	var attempts sync.WaitGroup
	for i, e := range s.Endpoints {
		ended := make(chan struct{})
		attempts.Go(func() {
			defer close(ended)
			conns[i], errs[i] = (&tls.Dialer{NetDialer: &dialer, Config: s.settings(e)}).DialContext(ctx, "tcp", e.Address)
			if errs[i] == nil {
				cancel()
			}
		})
		select {
		case <-ended:
		case <-time.After(headStart):
		}
		if ctx.Err() != nil {
			break
		}
	}
	attempts.Wait()

	first := slices.IndexFunc(conns, func(c net.Conn) bool { return c != nil })
	if first < 0 {
		return nil, Servers{}, s.unreachable(errs)
	}
	for _, spare := range conns[first+1:] {
		if spare != nil {
			_ = spare.Close()
		}
	}
	s.Endpoints = slices.Delete(slices.Clone(s.Endpoints), first, first+1)
	return conns[first], s, nil
}

// unreachable gives each endpoint's error on a line.
func (s Servers) unreachable(errs []error) error {
	var lines []string
	for i, err := range errs {
		if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "remote error" {
			err = errors.New("it takes no token: its stewardd is too old, or it is something else")
		} else if errors.Is(err, context.DeadlineExceeded) {
			err = errors.New("no answer in time")
		} else if ok {
			err = failed.Err
		}
		if err != nil {
			lines = append(lines, fmt.Sprintf("\n  %s: %v", s.Endpoints[i].Address, err))
		}
	}
	return fmt.Errorf("%w:%s", ErrNoServer, strings.Join(slices.Compact(lines), ""))
}

func (s Servers) settings(e record.Endpoint) *tls.Config {
	if e.Pin == "" && s.TrustsSuccessors {
		return clusterkey.EndorsedAPIClientTLS(s.Authorities)
	}
	if e.Pin == "" {
		return clusterkey.APIClientTLS(s.Authorities)
	}
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		ServerName:         e.Name,
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection verifies
		VerifyConnection:   func(state tls.ConnectionState) error { return verifyListener(e, state.PeerCertificates) },
	}
}

func verifyListener(e record.Endpoint, chain []*x509.Certificate) error {
	if pinOf(chain[0]) == e.Pin {
		return nil
	}
	intermediates := x509.NewCertPool()
	for _, c := range chain[1:] {
		intermediates.AddCert(c)
	}
	if _, err := chain[0].Verify(x509.VerifyOptions{DNSName: e.Name, Intermediates: intermediates}); err != nil || e.Name == "" {
		return errOtherCertificate
	}
	return nil
}

func pinOf(c *x509.Certificate) string {
	return fmt.Sprintf("%x", sha256.Sum256(c.RawSubjectPublicKeyInfo))
}

// ListenerAt is the endpoint of a --listen that has a certificate.
func ListenerAt(address string, c *x509.Certificate) record.Endpoint {
	e := record.Endpoint{Address: address, Pin: pinOf(c)}
	if len(c.DNSNames) > 0 {
		e.Name = strings.Replace(c.DNSNames[0], "*", "steward", 1) // Any name will do that a wildcard covers.
	} else if len(c.IPAddresses) > 0 {
		e.Name = c.IPAddresses[0].String()
	}
	return e
}
