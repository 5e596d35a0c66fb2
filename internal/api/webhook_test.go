package api

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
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
