package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"steward/testenv"
)

// talker is a service that prints a line and then stays, with lines for its [X-Steward] section.
func talker(line string, options ...string) string {
	return strings.Replace(service(options...), "/bin/sleep infinity", fmt.Sprintf(`/bin/sh -c 'printf "%s\\n"; exec sleep infinity'`, line), 1)
}

// client makes a token on a host, and returns a computer that has it.
func (w *world) client(h *testenv.Host, name, role string) *testenv.Client {
	w.t.Helper()
	return w.Client(h.MustSteward("token", "create", name, "--role", role))
}

// refused runs a command with a token, requires a failure, and returns all that it printed.
func (w *world) refused(c *testenv.Client, args ...string) string {
	w.t.Helper()
	out, err := c.Steward(args...)
	if err == nil {
		w.t.Fatalf("stewardd %s succeeded: %s", strings.Join(args, " "), out)
	}
	return out + "\n" + err.Error()
}

func (w *world) omits(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			w.t.Fatalf("%q is in:\n%s", part, text)
		}
	}
}

func (w *world) awaitOutput(r *testenv.Running, text string) {
	w.t.Helper()
	w.Eventually("the command has printed "+text, func() error {
		if out := r.Output(); !strings.Contains(out, text) {
			return fmt.Errorf("it has printed:\n%s", out)
		}
		return nil
	})
}

// awaitLines waits until a command for logs gives some texts, since the journal takes a moment to write a line.
func (w *world) awaitLines(run func(...string) (string, error), args []string, texts ...string) (out string) {
	w.t.Helper()
	w.Eventually(fmt.Sprintf("logs %q has %q", args, texts), func() (err error) {
		out, err = run(append([]string{"logs"}, args...)...)
		for _, text := range texts {
			if err != nil || !strings.Contains(out, text) {
				return fmt.Errorf("it gives (%v):\n%s", err, out)
			}
		}
		return nil
	})
	return out
}

func TestTokensWorkFromOutsideAndOutliveAServer(t *testing.T) {
	w := newWorld(t, files{"units/web@.service": service("Replicas=3")})
	c := w.cluster("a", "b", "c")
	a, b := c.Hosts[0], c.Hosts[1]
	reader, operator := w.client(a, "dashboard", "read"), w.client(b, "ci", "operate")
	w.contains(w.fails(a, "token", "create", "ci", "--role", "read"), "already")

	w.contains(reader.MustSteward("status"), "3 running")
	w.contains(w.refused(reader, "restart", "web@"), `"dashboard" has the role read`)
	w.contains(w.refused(reader, "wait"), "name the commit")
	w.contains(reader.MustSteward("wait", w.repo.Push(files{"units/more.service": service()})), "is live")
	w.contains(w.refused(operator, "meta", "set", "self", "a=b"), "name the machine")
	w.contains(operator.MustSteward("pause", "--reason", "freeze"), "paused by token ci")
	operator.MustSteward("resume")

	tree := t.TempDir()
	if err := os.CopyFS(tree, os.DirFS(filepath.Join("..", "examples", "load"))); err != nil {
		t.Fatal(err)
	}
	w.contains(reader.MustSteward("plan", tree, "--live"), "4 to stop")

	following := reader.Start("logs", "-f", "stewardd")
	w.awaitOutput(following, "stewardd is running")
	a.PowerOff()
	w.Eventually("another server answers", func() error { _, err := operator.Steward("token", "list"); return err })
	w.awaitOutput(following, "cannot read the journal of a")
	w.omits(operator.MustSteward("token", "list", "--format", "json"), "hash")
	operator.MustSteward("token", "revoke", "dashboard")
	w.Await("the stream has ended", following.Ended)
	w.contains(following.Output(), "has been revoked")
}

func TestLogsOfEveryCopyAndOfNothingElse(t *testing.T) {
	w := newWorld(t, files{
		"units/web@.service": talker(`hello from %i \\033[2Jon %H`, "Replicas=4"),
		"units/db.service":   talker("db on %H", "MachineID=c"),
	})
	c := w.Cluster(w.repo, "a", "b", "c", "d")
	w.joined(c.Hosts...)
	a, d := c.Hosts[0], c.Hosts[3]
	reader := w.client(d, "dev", "read")
	w.converged(a, 4)

	// A host that is no server has no port, and is answered through one.
	for _, run := range []func(...string) (string, error){reader.Steward, d.Steward} {
		w.omits(w.awaitLines(run, []string{"web@"}, `hello from 1 \x1b[2Jon`, "hello from 2", "hello from 3", "hello from 4"), "\x1b", "db on")
	}
	if out := reader.MustSteward("logs", "-n", "2", "*"); strings.Count(out, "\n") != 1 {
		t.Errorf("the last two lines are:\n%s", out)
	}
	w.contains(w.refused(reader, "logs", "systemd-journald"), "steward runs no unit")
	w.contains(w.refused(reader, "logs", "weeb"), `did you mean "web"`)
	w.omits(d.MustSteward("token", "list"), "logs-")

	following := reader.Start("logs", "-f", "db")
	w.awaitOutput(following, "db on c")
	w.deploy(a, files{"units/db.service": talker("db on %H", "MachineID=d")})
	w.awaitOutput(following, "db on d")
	w.awaitLines(a.Steward, []string{"db"}, "db on c", "db on d")

	// The lines are those of the version that failed, although the last good one has run since.
	broken := with(service("Replicas=4", "HealthyAfter=2s"), "ExecStart=", `ExecStart=/bin/sh -c 'echo no such table; exit 7'`)
	broken = strings.Replace(broken, "ExecStart=/bin/sleep infinity\n", "", 1)
	commit := w.repo.Push(files{"units/web@.service": broken})
	w.fails(a, "wait", commit)
	for _, out := range []string{w.refused(reader, "wait", commit), reader.MustSteward("why", "web@")} {
		w.contains(out, "the last lines of web@", "| no such table", "status=7")
		w.omits(out, "hello from")
	}
	w.contains(reader.MustSteward("status"), "exit status 7")

	d.PowerOff()
	w.contains(w.refused(reader, "logs", "db"), "db on c", "cannot read the journal of d")
}

func TestTokensAndLogsOverListenWithAnExternalEtcd(t *testing.T) {
	w := newWorld(t, files{"units/agent.service": talker("agent on %H", "Global=true")})
	hosts := w.external(w.Etcd(), "a", "b")
	a, b := hosts[0], hosts[1]
	w.contains(w.fails(a, "token", "create", "ci", "--role", "read"), "--listen-cert-file")
	w.contains(w.fails(b, "logs", "agent"), "cannot read the journal of a", "--listen")

	flags := []string{"--repo", w.repo.URL, "--etcd-endpoints", w.etcd.URL, "--listen", ":8443", "--listen-cert-file", "/etc/steward/cert", "--listen-key-file", "/etc/steward/key"}
	a.WriteCertificate("/etc/steward/cert", "/etc/steward/key")
	a.StartSteward(flags...)
	w.converged(a, 2)
	reader := w.client(b, "ci", "read")
	w.contains(reader.MustSteward("status"), "2 running")
	for _, run := range []func(...string) (string, error){reader.Steward, b.Steward} {
		w.awaitLines(run, []string{"agent"}, "agent on a", "agent on b")
	}

	// The host's own unit is not for the cluster to read, before or after steward stands in for it.
	b.WriteFile("/etc/systemd/system/own.service", "[Service]\nExecStart=/bin/sh -c 'while echo private; do sleep 0.02; done'\n", 0o644)
	b.Must("systemctl", "start", "own")
	w.deploy(a, files{"units/own.service": talker("public", "MachineID=b", "TakeOver=yes")})
	a.MustSteward("wait", w.repo.Remove("units/own.service"))
	w.Await("the host's unit is back", func() bool {
		_, after, _ := strings.Cut(b.Journal("own.service"), "public")
		return strings.Contains(after, "private")
	})
	w.omits(w.awaitLines(reader.Steward, []string{"own"}, "public"), "private")

	// Nor is one that has displaced a copy.
	b.Must("cp", "/etc/systemd/system/own.service", "/etc/systemd/system/agent.service")
	w.Await("the host's unit runs", func() bool {
		_, _ = b.Run("sh", "-c", "systemctl daemon-reload && systemctl restart agent") // It is barred while the copy leaves.
		return strings.Contains(b.Journal("agent.service"), "private")
	})
	w.omits(w.awaitLines(reader.Steward, []string{"agent"}, "agent on b"), "private")

	a.WriteCertificate("/etc/steward/cert", "/etc/steward/key")
	w.contains(w.refused(reader, "status"), "its certificate has another key")

	b.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", w.etcd.URL, "--listen", ":8080")
	response, err := w.HTTPClient().Get("http://" + b.IP + ":8080/v1/status")
	if err != nil || response.StatusCode != http.StatusNotFound {
		t.Fatalf("without TLS, the API answers %v, %v", response, err)
	}
	response.Body.Close()
}
