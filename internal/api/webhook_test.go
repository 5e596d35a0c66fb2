package api

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"steward/internal/cluster"
	"steward/internal/record"
)

func TestWebhookNeedsItsSecret(t *testing.T) {
	const body = `{"ref":"refs/heads/main"}`
	sign := func(secret, text string) string {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(text))
		return hex.EncodeToString(mac.Sum(nil))
	}
	for _, c := range []struct {
		secret, header, value string
		want                  int
	}{
		{"s", "X-Hub-Signature-256", "sha256=" + sign("s", body), http.StatusAccepted},
		{"s", "X-Gitea-Signature", sign("s", body), http.StatusAccepted},
		{"s", "X-Hub-Signature", "sha256=" + sign("s", body), http.StatusAccepted},
		{"s", "X-Hub-Signature", "sha256=" + sign("other", body), http.StatusUnauthorized},
		{"s", "X-Hub-Signature", "sha1=" + sign("s", body)[:40], http.StatusUnauthorized},
		{"s", "X-Gitlab-Token", "s", http.StatusAccepted},
		{"s", "X-Hub-Signature-256", "sha256=" + sign("other", body), http.StatusUnauthorized},
		{"s", "X-Gitea-Signature", sign("s", "another body"), http.StatusUnauthorized},
		{"s", "X-Gitlab-Token", "ss", http.StatusUnauthorized},
		{"s", "X-Other", "s", http.StatusUnauthorized},
		{"", "X-Gitlab-Token", "", http.StatusForbidden},
		{"", "X-Gitea-Signature", sign("", body), http.StatusForbidden},
	} {
		hook, answer := NewWebhook(c.secret), httptest.NewRecorder()
		request := httptest.NewRequest("POST", "/webhook", strings.NewReader(body))
		request.Header.Set(c.header, c.value)
		hook.ServeHTTP(answer, request)
		if fetches := len(hook.pushed) == 1; answer.Code != c.want || fetches != (c.want == http.StatusAccepted) {
			t.Errorf("%+v: got %d, and a fetch: %v", c, answer.Code, fetches)
		}
	}
}

func TestWebhookTakesTheStrongerOfGitHubsSignatures(t *testing.T) {
	mac := hmac.New(sha256.New, []byte("s"))
	request, answer := httptest.NewRequest("POST", "/webhook", nil), httptest.NewRecorder()
	request.Header.Set("X-Hub-Signature", "sha1="+strings.Repeat("0", 40))
	request.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	NewWebhook("s").ServeHTTP(answer, request)
	if answer.Code != http.StatusAccepted {
		t.Errorf("got %d", answer.Code)
	}
}

// failingLeader is a store whose head has a fetch error until mended is closed.
type failingLeader struct {
	Store
	mended   chan struct{}
	requests atomic.Int64
}

func (s *failingLeader) Await(_ context.Context, _ cluster.Scope, done func(*record.State) (bool, error)) error {
	state := record.NewState()
	state.Head.FetchError = record.Reason{Code: record.FetchFailed}
	if isDone, err := done(state); isDone {
		return err
	}
	<-s.mended
	isDone, err := done(record.NewState())
	if !isDone {
		return errors.New("still waiting")
	}
	return err
}

func (s *failingLeader) RequestSync(context.Context) (int64, error) { return s.requests.Add(1), nil }

func TestWebhookCausesAtMostFourFetchesASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hook, store := NewWebhook("s"), &failingLeader{mended: make(chan struct{})}
		close(store.mended)
		go hook.Run(t.Context(), store, slog.New(slog.DiscardHandler))
		delivery := httptest.NewRequest("POST", "/webhook", nil)
		delivery.Header.Set("X-Gitlab-Token", "s")
		for range 999 {
			hook.ServeHTTP(httptest.NewRecorder(), delivery)
			time.Sleep(10 * time.Millisecond)
		}
		if n := store.requests.Load(); n != 40 {
			t.Errorf("%d requests to fetch in ten seconds, want 40", n)
		}
	})
}

func TestWebhookWaitsWhileTheLeaderCannotFetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hook, store := NewWebhook("s"), &failingLeader{mended: make(chan struct{})}
		go hook.Run(t.Context(), store, slog.New(slog.DiscardHandler))
		hook.pushed.Notify()
		time.Sleep(time.Hour)
		if n := store.requests.Load(); n != 0 {
			t.Errorf("%d requests while fetches fail", n)
		}
		close(store.mended)
		time.Sleep(time.Hour)
		if n := store.requests.Load(); n != 1 {
			t.Errorf("%d requests afterwards, want 1", n)
		}
	})
}
