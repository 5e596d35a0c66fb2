package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"steward/internal/words"
	"steward/testenv"
)

func TestStatusPage(t *testing.T) {
	const token, password = "open-sesame", "hunter2"
	w := newWorld(t, files{"units/web.service": with(service(), "Environment=PASSWORD="+password)})
	a := w.lone("--listen", ":9180")
	w.contains(w.page(a, "/", "", http.StatusForbidden), "--page-token-file")
	w.contains(overLoopback(a, "/status.json"), "200 OK", `"verdict"`)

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

func TestEveryHostsPageTellsWhatHappened(t *testing.T) {
	const private = "hunter2"
	app := service("Replicas=2", "Failover=immediate")
	w := newWorld(t, files{"units/app@.service": talker(private, "Replicas=2", "Failover=immediate")})
	w.repo.Stop()
	c := w.ClusterWith([]string{"--repo", w.repo.URL, "--listen", "127.0.0.1:9180"}, "a")
	leader, other := c.Hosts[0], c.Join("b")
	w.joined(leader, other)
	good := words.Short(w.repo.Head())

	// After a rollback and a later push, the page names the commit that runs and the one at fault.
	bad := w.repo.Push(files{"units/app@.service": with(app, "ExecStartPre=/bin/false")})
	w.fails(leader, "wait", bad)
	w.deploy(leader, files{"README.md": "Mend a typo"})
	fallback := fmt.Sprintf("app@.service runs %s, because %s failed", good, words.Short(bad))
	w.awaitFeed(leader, "/status.json", fallback, `{"text":"rolled back","tone":"warning","count":2}`, words.Short(w.repo.Head()))
	w.awaitFeed(leader, "/history.json", "rolled back after", words.Short(bad))
	w.awaitFeed(leader, "/events.json", "rollout rolled back")
	w.lacks("the unit's view", w.awaitFeed(leader, "/unit.json?name=app@.service", `"copies":2`, `"restarts":"`, "belongs on "+other.Name), private)
	w.contains(overLoopback(leader, "/v1/logs?unit=app@.service"), "404 Not Found")

	// A host that cannot get a commit says so.
	other.DropTo(testenv.HubIP)
	w.repo.Push(files{"units/app@.service": talker(private, "Replicas=2", "Failover=immediate"), "units/gpu.service": service("MachineMetadata=gpu=yes")})
	w.fails(leader, "wait")
	w.awaitFeed(leader, "/status.json", "Some units are not placed", "gpu.service")
	w.awaitFeed(other, "/status.json", "This host cannot tell", "ask another host")

	moved := other.ActiveUnits("app@*")[0]
	other.PowerOff()
	w.awaitFeed(leader, "/status.json", fmt.Sprintf(`"had":[{"unit":%q,"fate":"now on %s"}]`, moved, leader.Name), other.Name+" is lost")
}

// awaitFeed waits until one answer from a path of a host's page has all of some texts, and returns it.
func (w *world) awaitFeed(h *testenv.Host, path string, parts ...string) (body string) {
	w.t.Helper()
	w.Eventually(h.Name+"'s "+path+" has "+strings.Join(parts, " and "), func() error {
		body = overLoopback(h, path)
		if slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(body, part) }) {
			return errors.New(body)
		}
		return nil
	})
	return body
}

// overLoopback gets a path of --listen on the host itself, and returns the whole answer.
func overLoopback(h *testenv.Host, path string) string {
	const script = `exec 3<>/dev/tcp/127.0.0.1/9180; printf 'GET %s HTTP/1.0\r\nHost: localhost\r\n\r\n' "$1" >&3; cat <&3`
	return h.Must("bash", "-c", script, "bash", path)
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
