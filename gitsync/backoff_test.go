package gitsync

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"steward/gitsync/internal/failure"
	"steward/gitsync/internal/wire"
	"steward/testenv"
)

// attemptsWithin returns the seconds at which a caller that asks every second reaches a server that keeps failing.
func attemptsWithin(period time.Duration, random float64, failures ...*FetchError) (seconds []int) {
	var b backoff
	start := time.Unix(1000, 0)
	for elapsed := time.Duration(0); elapsed < period; elapsed += time.Second {
		if now := start.Add(elapsed); !b.holds(now, wire.Fingerprint{}) {
			b = b.after(attempt{err: failures[len(seconds)%len(failures)], ended: now}, random)
			seconds = append(seconds, int(elapsed.Seconds()))
		}
	}
	return seconds
}

func TestPausesAfterFailures(t *testing.T) {
	of := func(kind FetchKind, retryAfter time.Duration) []*FetchError {
		return []*FetchError{{Kind: kind, Cause: failure.WithRetryAfter(errors.New("no"), retryAfter)}}
	}
	refused := []int{0, 60, 180, 420, 900, 1500}
	for name, c := range map[string]struct {
		failures []*FetchError
		period   time.Duration
		random   float64
		want     []int
	}{
		"an outage":                  {of(FetchUnreachable, 0), 2 * time.Minute, 0, []int{0, 1, 2, 4, 8, 16, 32, 62, 92}},
		"an expired token":           {of(FetchAuthentication, 0), 30 * time.Minute, 0, refused},
		"a hidden repository":        {of(FetchNoRepository, 0), 30 * time.Minute, 0, refused},
		"an unknown host":            {of(FetchHostKey, 0), 30 * time.Minute, 0, refused},
		"too many requests":          {of(FetchRateLimited, time.Second), 30 * time.Minute, 0, refused},
		"the most jitter":            {of(FetchAuthentication, 0), 5 * time.Minute, 1, []int{0, 75, 225}},
		"Retry-After":                {of(FetchRefused, 90*time.Second), 4 * time.Minute, 0, []int{0, 90, 180}},
		"Retry-After a year":         {of(FetchRefused, 365*24*time.Hour), 2 * time.Hour, 0, []int{0, 3600}},
		"a branch that is to come":   {of(FetchNoBranch, 0), 4 * time.Second, 0, []int{0, 1, 2, 3}},
		"a missing key":              {of(FetchSettings, 0), 4 * time.Second, 0, []int{0, 1, 2, 3}},
		"outages between refusals":   {append(of(FetchAuthentication, 0), of(FetchUnreachable, 0)...), 8 * time.Minute, 0, []int{0, 60, 61, 181, 182, 422, 424}},
		"a fetch that was cut short": {of(FetchCanceled, 0), 4 * time.Second, 0, []int{0, 1, 2, 3}},
	} {
		if got := attemptsWithin(c.period, c.random, c.failures...); !slices.Equal(got, c.want) {
			t.Errorf("%s: tries at %v, want %v", name, got, c.want)
		}
	}
}

func TestPauseEndsByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dials := 0
		refuse := func(context.Context, string, string) (net.Conn, error) {
			dials++
			return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
		}
		s := open(t, Config{URL: "git://example.com/repo", dial: refuse})
		for range 600 {
			_, err := s.Fetch(t.Context())
			wantError(t, err, "connection refused")
			time.Sleep(time.Second)
		}
		if dials < 20 || dials > 26 {
			t.Errorf("%d connections in ten minutes", dials)
		}
	})
}

// wantLeftAlone checks that polls repeat a failure without a connection or a request.
func (f *fixture) wantLeftAlone(t *testing.T, s *Source, words string) {
	t.Helper()
	dials := f.dials.Load()
	received := f.bytesDuring(func() {
		for range 5 {
			_, err := s.Fetch(t.Context())
			wantError(t, err, words)
		}
	})
	if received > 0 || f.dials.Load() > dials {
		t.Fatalf("the server was asked again after %q", words)
	}
}

func TestRefusedCredentialsAreNotRetriedUntilTheyChange(t *testing.T) {
	eachTransport(t, []string{"https", "ssh"}, func(t *testing.T, f *fixture) {
		tip := f.commit(nil)
		w := &workTree{t: t, dir: t.TempDir()}
		file := f.cfg.TokenFile + f.cfg.SSHKey
		w.run("", "cp", file, "right")
		w.run("", "ssh-keygen", "-t", "ed25519", "-N", "", "-f", "wrong")
		if file == f.cfg.TokenFile {
			write(t, w.dir+"/wrong", "expired")
		}
		w.run("", "cp", "wrong", file)
		s := open(t, f.cfg)
		wantFetchError(t, s, FetchAuthentication, "`stewardd sync`")
		w.run("", "cp", "wrong", file) // A tool that writes the same again changes nothing.
		f.wantLeftAlone(t, s, "refused the")

		w.run("", "cp", "right", file)
		if got, err := s.Fetch(t.Context()); got != tip {
			t.Fatalf("with the right credentials: %v", err)
		}
	})
}

func TestRetryAfterIsKeptTo(t *testing.T) {
	t.Parallel()
	f := serve(t, "https")
	tip := f.commit(nil)
	server := f.server.(*testenv.GitHTTPS)
	for _, c := range []struct {
		method string
		code   int
		expected
	}{
		{http.MethodGet, http.StatusTooManyRequests, expected{FetchRateLimited, "fewer requests (HTTP 429)"}},
		{http.MethodGet, http.StatusForbidden, expected{FetchRateLimited, "fewer requests (HTTP 403)"}},
		{http.MethodPost, http.StatusServiceUnavailable, expected{FetchRefused, "HTTP 503"}},
	} {
		server.SetFront(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method != c.method {
				return false
			}
			w.Header().Set("Retry-After", "3000")
			w.WriteHeader(c.code)
			return true
		})
		cfg := f.cfg
		cfg.Dir, cfg.TokenFile = "", tempFile(t, server.Token)
		s := open(t, cfg)
		wantFetchError(t, s, c.kind, c.words)
		server.SetFront(nil)
		write(t, cfg.TokenFile, server.Token+"\n") // The server's pause outlasts a change of the file.
		f.wantLeftAlone(t, s, c.words)
		if pause := time.Until(s.backoff.serverUntil); pause < 40*time.Minute {
			t.Errorf("HTTP %d: the pause is %v", c.code, pause)
		}

		wantTip(t, s, tip)
		if got, err := s.Fetch(t.Context()); got != tip {
			t.Fatalf("the pause outlasts a success: %v", err)
		}
	}
}
