package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"steward/internal/view"
	"steward/testenv"
)

func TestSignedCommits(t *testing.T) {
	w := newWorld(t, nil)
	key := filepath.Join(t.TempDir(), "key")
	if out, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	public, _ := os.ReadFile(key + ".pub")
	w.repo.Git("config", "gpg.format", "ssh")
	w.repo.Git("config", "user.signingKey", key)
	sign := func(on string) { w.repo.Git("config", "commit.gpgSign", on) }
	sign("true")
	first := w.repo.Push(files{"units/one.service": service("Global=true")})

	etcd, a, b := w.Etcd(), w.Boot("a"), w.Boot("b")
	flags := []string{"--repo", w.repo.URL, "--etcd-endpoints", etcd.URL, "--allowed-signers", "/etc/steward/signers"}
	for _, h := range []*testenv.Host{a, b} {
		h.WriteFile("/etc/steward/signers", "ops@example.com "+string(public), 0o644)
		h.StartSteward(flags...)
		w.joined(h)
	}

	sign("false")
	unsigned := w.repo.Push(files{"units/evil.service": service("Global=true")})
	w.contains(w.fails(a, "wait", unsigned), "rejected", "not signed by an allowed key")

	// Each machine verifies for itself, so a leader that does not check gets nothing onto the others.
	a.StartSteward(flags[:4]...)
	b.StopSteward()
	w.awaitOn("evil.service", "a")
	b.StartSteward()
	w.awaitStatus(a, "b refuses the commit", func(s view.Status) bool {
		return strings.Contains(strings.Join(s.Machines[1].Sentences, ""), "not signed")
	})
	w.runsOn("evil.service", "a")
	w.runsOn("one.service", "a b")

	sign("true")
	w.repo.Git("rm", "-q", "units/evil.service")
	w.deploy(a, files{"units/two.service": service("Global=true")})
	a.StartSteward(flags...)
	w.converged(a, 2)

	// A machine whose list lacks the key takes the commit once it has it.
	b.WriteFile("/etc/steward/signers", "ops@example.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI"+strings.Repeat("A", 43)+"\n", 0o644)
	b.RestartSteward()
	w.repo.Push(files{"units/three.service": service("Global=true")})
	w.awaitOn("three.service", "a")
	b.WriteFile("/etc/steward/signers", "ops@example.com "+string(public), 0o644)
	w.awaitOn("three.service", "a b")

	w.repo.ForcePush(first, nil)
	w.contains(w.fails(a, "wait"), "held", "does not descend")
	w.runsOn("two.service", "a b")
	a.MustSteward("approve", first[:7])
	w.awaitOn("two.service", "")

	// A trailer counts only on a commit that is itself signed.
	sign("false")
	w.repo.Git("commit", "-q", "--allow-empty", "-m", "Approve the next", "-m", "Steward-Approve: removal")
	sign("true")
	w.contains(w.fails(a, "wait", w.repo.Push(files{"units/one.service": service("Global=true", "Role=none")})), "held", "nowhere to go")
	w.repo.Git("commit", "-q", "--allow-empty", "-m", "Approve the last", "-m", "Steward-Approve: removal")
	w.repo.Push(files{"README.md": "Another commit on top.\n"})
	w.awaitOn("one.service", "")
}

func TestWebhookCausesAFetch(t *testing.T) {
	w := newWorld(t, files{"units/one.service": service()})
	a := w.Boot("a")
	a.WriteFile("/etc/steward/hook", "s3cret\n", 0o600)
	a.StartSteward("--repo", w.repo.URL, "--poll", "24h", "--listen", ":9180", "--webhook-secret-file", "/etc/steward/hook")
	w.joined(a)
	post := func(path, token string) int {
		r, _ := http.NewRequest("POST", "http://"+a.IP+":9180"+path, strings.NewReader("{}"))
		r.Header.Set("X-Gitlab-Token", token)
		response, err := w.HTTPClient().Do(r)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		return response.StatusCode
	}

	w.repo.Push(files{"units/two.service": service()})
	if wrong, api := post("/webhook", "guess"), post("/v1/sync", "s3cret"); wrong != http.StatusUnauthorized || api != http.StatusNotFound {
		t.Fatalf("a wrong secret gives %d, and the socket's API %d", wrong, api)
	}
	w.runsOn("two.service", "")
	post("/webhook", "s3cret")
	w.awaitOn("two.service", "a")
}

func TestExternalEtcdWithTLSAndAPassword(t *testing.T) {
	const password = "correct-horse"
	w := newWorld(t, files{"units/one.service": service()})
	etcd, a := w.EtcdTLS(), w.Boot("a")
	etcd.RequirePassword(password)
	flags := []string{"--repo", w.repo.URL, "--etcd-endpoints", etcd.URL, "--etcd-user", "root", "--etcd-password-file", "/etc/steward/password"}
	refused := func(why string) {
		w.awaitStatus(a, "the cause is named", func(s view.Status) bool { return strings.Contains(s.Stale, why) })
	}

	a.WriteFile("/etc/steward/password", "wrong\n", 0o600)
	a.StartSteward(flags...)
	refused("certificate")
	flags = append(flags, "--etcd-ca-file", etcd.CAFile)
	a.StartSteward(flags...)
	refused("password")

	a.WriteFile("/etc/steward/password", password+"\r\n", 0o600)
	a.StartSteward(flags...)
	w.joined(a)
	etcd.Stop() // which makes it forget its tokens
	etcd.Start()
	w.deploy(a, files{"units/two.service": service()})

	shown := a.Journal(testenv.StewardUnit) + a.MustSteward("status", "--format", "json") + a.MustSteward("config") +
		w.expect(a, http.StatusOK, "GET", "/v1/state", "") + a.Must("sh", "-c", "cat /proc/[0-9]*/cmdline 2>/dev/null; true")
	if strings.Contains(shown, password) {
		t.Fatal("the password shows")
	}
}

func TestClusterKeyKeepsStrangersOutAndCanBeChanged(t *testing.T) {
	w := newWorld(t, files{"units/x.service": service("Global=true")})
	c := w.cluster("a", "b", "c")
	a, before := c.Hosts[0], w.runs("x.*")

	for _, step := range []string{"--add", "--promote", "--retire"} {
		a.MustSteward("keygen", step, testenv.KeyFile)
		key, _ := a.ReadFile(testenv.KeyFile)
		for _, h := range c.Hosts {
			h.WriteFile(testenv.KeyFile, key, 0o600)
			h.RestartSteward()
			w.converged(h, 3)
		}
	}

	stranger := c.Join("d") // with the old key
	w.awaitStatus(stranger, "the stranger is told", func(s view.Status) bool { return strings.Contains(s.Stale, "key") })
	w.converged(a, 3)
	w.undisturbed("x.*", before)
}
