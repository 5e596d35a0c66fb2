package e2e

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"filippo.io/age"
)

func encrypt(t *testing.T, plaintext string, to ...age.Recipient) string {
	var out bytes.Buffer
	w, err := age.Encrypt(&out, to...)
	if err == nil {
		_, err = io.WriteString(w, plaintext)
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestSecretsAndFilesReachTheUnitAndNowhereElse(t *testing.T) {
	const first, second = "plaintext-number-one", "plaintext-number-two"
	ours, _ := age.GenerateHybridIdentity()
	stranger, _ := age.GenerateHybridIdentity()
	unit := service("Global=true", "Secrets=secrets/token.age", "Files=files/motd.tmpl:/etc/motd:0640")
	w := newWorld(t, files{"units/x.service": unit, "secrets/token.age": encrypt(t, first, ours.Recipient()), "files/motd.tmpl": "{{.Machine}} in {{.Metadata.zone}}\n"})
	a := w.Boot("a")
	a.WriteFile("/etc/steward/age.key", ours.String()+"\n", 0o600)
	a.WriteFile("/etc/motd", "the host's own\n", 0o644)
	a.StartSteward("--repo", w.repo.URL, "--age-identity", "/etc/steward/age.key", "--metadata", "zone=north")
	w.joined(a)
	holds := func(path, want string) {
		t.Helper()
		if got, err := a.Run("sh", "-c", `nsenter -m -t "$(systemctl show -P MainPID x.service)" cat `+path); got != want {
			t.Fatalf("%s holds %q (%v), want %q", path, got, err, want)
		}
	}
	const credential = "/run/credentials/x.service/token"
	holds(credential, first)
	holds("/etc/motd", "a in north")
	// Test hosts have no memory controller, so only the setting can be seen.
	w.contains(a.Must("systemctl", "show", "-p", "MemorySwapMax", "stewardd.service"), "MemorySwapMax=0")

	before := w.runs("x.*")
	w.contains(w.fails(a, "wait", w.repo.Push(files{"secrets/token.age": encrypt(t, second, stranger.Recipient())})), "x.service on a is blocked", "secrets/token.age")
	w.undisturbed("x.*", before)

	rotated := files{"secrets/token.age": encrypt(t, second, ours.Recipient()), "units/x.service": unit, "files/motd.tmpl": w.repo.Read("files/motd.tmpl")}
	shown := a.MustSteward("plan", workTree(a, rotated, nil), "--live")
	w.contains(shown, "restart", "secrets/token.age")
	w.deploy(a, rotated)
	holds(credential, second)

	before = w.runs("x.*")
	a.MustSteward("meta", "unset", "a", "zone")
	w.Await("the template's failure shows", func() bool { return strings.Contains(a.MustSteward("status"), "files/motd.tmpl") })
	holds("/etc/motd", "a in north")
	w.undisturbed("x.*", before)

	a.MustSteward("snapshot", "/var/snapshot.db")
	shown += a.Must("journalctl", "--all", "-o", "export") + a.MustSteward("status", "--format", "json") + w.expect(a, 200, "GET", "/v1/state", "")
	found, _ := a.Run("grep", "-rlaF", "plaintext-number", "/var", "/etc/steward", "/tmp", "/run/steward", "/run/systemd/system")
	if found != "" || strings.Contains(shown, "plaintext-number") {
		t.Fatalf("plaintext is in the output, or in: %s", found)
	}

	a.Reboot()
	a.MustSteward("wait", w.repo.Push(files{"units/x.service": service("Global=true")}))
	holds("/etc/motd", "the host's own")
	if found, _ := a.Run("grep", "-rlaF", "-D", "skip", "plaintext-number", "/run"); found != "" {
		t.Fatalf("plaintext is left in: %s", found)
	}
}
