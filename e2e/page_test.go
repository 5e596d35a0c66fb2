package e2e

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"steward/testenv"
)

func TestStatusPage(t *testing.T) {
	const token, password = "open-sesame", "hunter2"
	w := newWorld(t, files{"units/web.service": with(service(), "Environment=PASSWORD="+password)})
	a := w.lone("--listen", ":9180")
	w.contains(w.page(a, "/", "", http.StatusForbidden), "--page-token-file")
	overLoopback := `exec 3<>/dev/tcp/127.0.0.1/9180; printf 'GET /status.json HTTP/1.0\r\nHost: localhost\r\n\r\n' >&3; cat <&3`
	w.contains(a.Must("bash", "-c", overLoopback), "200 OK", `"verdict"`)

	a.WriteFile("/etc/steward/page-token", token+"\n", 0o600)
	a.StartSteward("--repo", w.repo.URL, "--listen", ":9180", "--page-token-file", "/etc/steward/page-token")
	w.page(a, "/status.json", "", http.StatusUnauthorized)
	w.page(a, "/status.json", "wrong", http.StatusUnauthorized)
	w.page(a, "/v1/status", token, http.StatusNotFound)
	w.contains(w.page(a, "/", token, http.StatusOK), "<title>steward</title>")

	shows := func(parts ...string) {
		t.Helper()
		w.Eventually("the page shows "+strings.Join(parts, " and "), func() error {
			body := w.page(a, "/status.json", token, http.StatusOK)
			if strings.Contains(body, password) {
				t.Fatalf("the page quotes a unit: %s", body)
			}
			for _, part := range parts {
				if !strings.Contains(body, part) {
					return errors.New(body)
				}
			}
			return nil
		})
	}
	w.repo.Git("commit", "--allow-empty", "-m", "Serve the spring catalogue")
	w.repo.Git("push")
	a.MustSteward("wait") // Unlike sync, it gives a stewardd that has just started the time to join.
	shows("The latest commit is live", "Serve the spring catalogue", "web.service")

	w.repo.Push(files{"units/web.service": service("Global=" + password)})
	w.contains(w.fails(a, "sync"), password)
	shows("The latest commit is rejected", "units/web.service:5", "Serve the spring catalogue")
	if strings.Contains(a.Journal(testenv.StewardUnit), token) {
		t.Error("the token is in the log")
	}
}

// page gets a path of --listen from another address, and requires a status code.
func (w *world) page(h *testenv.Host, path, token string, code int) string {
	w.t.Helper()
	request, err := http.NewRequest(http.MethodGet, "http://"+h.IP+":9180"+path, nil)
	if err != nil {
		w.t.Fatal(err)
	}
	if token != "" {
		request.SetBasicAuth("anyone", token)
	}
	response, err := w.HTTPClient().Do(request)
	if err != nil {
		w.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != code {
		w.t.Fatalf("GET %s: got %d %s (%v), want %d", path, response.StatusCode, body, err, code)
	}
	return string(body)
}
