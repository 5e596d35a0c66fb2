package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
	"testing"
	"time"

	"steward/internal/view"
)

func TestRefusingGitServerIsLeftAlone(t *testing.T) {
	w := newWorld(t, files{"units/one.service": service()})
	server, a := w.repo.HTTPS(), w.Boot("a")
	const tokenFile = "/etc/steward/token"
	a.WriteFile(tokenFile, "expired\n", 0o600)
	a.WriteFile("/etc/steward/hook", "s3cret\n", 0o600)
	a.StartSteward("--repo", server.URL, "--git-ca-file", server.CAFile, "--git-token-file", tokenFile,
		"--poll", "100ms", "--listen", ":9180", "--webhook-secret-file", "/etc/steward/hook")
	w.awaitStatus(a, "a has joined", func(s view.Status) bool { return s.Stale == "" })

	deliverAsBitbucket := func() {
		mac := hmac.New(sha256.New, []byte("s3cret"))
		mac.Write([]byte("{}"))
		r, _ := http.NewRequest("POST", "http://"+a.IP+":9180/webhook", strings.NewReader("{}"))
		r.Header.Set("X-Hub-Signature", "sha256="+hex.EncodeToString(mac.Sum(nil)))
		response, err := w.HTTPClient().Do(r)
		if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusAccepted {
			t.Fatalf("the delivery got %v, %v", response, err)
		}
	}
	// Each sync is one attempt, and the polls and deliveries after it are none.
	syncFails := func(why string) {
		t.Helper()
		before := server.Requests()
		w.contains(w.fails(a, "sync"), why)
		after := server.Requests()
		deliverAsBitbucket()
		time.Sleep(time.Second)
		if after == before || server.Requests() != after {
			t.Fatalf("sync made %d requests, and %d followed", after-before, server.Requests()-after)
		}
	}
	syncFails("refused the credentials")
	syncFails("refused the credentials")

	a.WriteFile(tokenFile, server.Token, 0o600)
	w.awaitOn("one.service", "a")

	server.SetFront(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Retry-After", "3000")
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	w.Await("status shows the failure", func() bool { return strings.Contains(a.MustSteward("status"), "HTTP 503") })
	syncFails("HTTP 503")
	server.SetFront(nil)
	w.deploy(a, files{"units/two.service": service()})
}
