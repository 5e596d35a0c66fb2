package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"steward/internal/view"
)

func TestLapsedSigningKeyBlocksNewCommitsOnly(t *testing.T) {
	w := newWorld(t, nil)
	home := t.TempDir()
	run := func(program string, args ...string) string {
		command := exec.Command(program, append([]string{"--homedir", home}, args...)...)
		out, err := command.Output()
		if err != nil {
			t.Fatalf("%s: %v", command, err)
		}
		return string(out)
	}
	t.Cleanup(func() { run("gpgconf", "--kill", "gpg-agent") }) // only the agent of this home
	// The key and its signatures date from two days ago, so that it can be made to have expired since.
	clockAt := func(ago time.Duration) string {
		return "--faked-system-time=" + time.Now().Add(-ago).UTC().Format("20060102T150405")
	}
	newKey := func(name, lifetime string) string {
		run("gpg", clockAt(48*time.Hour), "--batch", "--passphrase=", "--quick-generate-key", name, "ed25519", "sign", lifetime)
		return run("gpg", "--armor", "--export", name)
	}
	first, second := newKey("first@example.com", "7d"), newKey("second@example.com", "never")
	program := filepath.Join(home, "sign")
	if err := os.WriteFile(program, []byte("#!/bin/sh\nexec gpg --homedir "+home+" "+clockAt(47*time.Hour)+" \"$@\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	w.repo.Git("config", "gpg.program", program)
	w.repo.Git("config", "user.signingKey", "first@example.com")
	w.repo.Git("config", "commit.gpgSign", "true")
	w.repo.Push(files{"units/web@.service": service("Replicas=1")})

	etcd := w.Etcd()
	join := func(name, keys string) {
		h := w.Boot(name)
		h.WriteFile("/etc/steward/signers", keys, 0o644)
		h.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", etcd.URL, "--allowed-signers", "/etc/steward/signers")
		w.joined(h)
	}
	join("a", first)
	a := w.host("a")
	w.contains(a.MustSteward("status"), "The latest commit is live", "is valid only until")

	fingerprint := strings.Split(strings.Split(run("gpg", "--with-colons", "--list-keys", "first@example.com"), "\nfpr:")[1], ":")[8]
	run("gpg", clockAt(46*time.Hour), "--batch", "--quick-set-expire", fingerprint, "1d")
	expired := run("gpg", "--armor", "--export", "first@example.com")
	a.WriteFile("/etc/steward/signers", expired, 0o644)
	a.RestartSteward()
	join("b", expired)
	b := w.host("b")
	w.contains(b.MustSteward("status"), "has expired or is no longer allowed")
	w.contains(w.fails(b, "wait", w.repo.Push(files{"units/new.service": service()})), "rejected", "has expired")

	// Failover goes on, even once the key has been removed.
	b.WriteFile("/etc/steward/signers", second, 0o644)
	b.RestartSteward()
	a.PowerOff()
	w.awaitOn("web@1.service", "b")
	w.awaitStatus(b, "b leads, and has accepted nothing new", func(s view.Status) bool { return s.Leader == "b" && s.Verdict == view.Rejected })
	w.runsOn("new.service", "")

	w.repo.Git("config", "user.signingKey", "second@example.com")
	w.deploy(b, files{"README": "signed with the second key"})
	if status := b.MustSteward("status"); strings.Contains(status, "key") {
		t.Fatalf("the warning stays:\n%s", status)
	}
}
