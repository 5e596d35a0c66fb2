package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"
	"testing"

	"filippo.io/age"

	"steward/testenv"
)

// downloads is an HTTPS server of artifacts. Those under /private/ need its token.
type downloads struct {
	*testenv.GitHTTPS
	mu    sync.Mutex
	files map[string][]byte
	// served counts the whole downloads, by path and client.
	served map[string]map[string]int
	// gate, if set, holds up every answer until it is closed.
	gate chan struct{}
}

func (w *world) downloads() *downloads {
	d := &downloads{GitHTTPS: w.repo.HTTPS(), files: map[string][]byte{}, served: map[string]map[string]int{}}
	d.SetFront(d.serve)
	return d
}

func (d *downloads) serve(out http.ResponseWriter, r *http.Request) bool {
	d.mu.Lock()
	data, gate := d.files[r.URL.Path], d.gate
	d.mu.Unlock()
	if gate != nil {
		select {
		case <-gate:
		case <-r.Context().Done():
			return true
		}
	}
	switch {
	case strings.HasPrefix(r.URL.Path, "/private/") && r.Header.Get("Authorization") != "Bearer "+d.Token:
		out.WriteHeader(http.StatusUnauthorized)
	case data == nil:
		out.WriteHeader(http.StatusNotFound)
	default:
		client, _, _ := net.SplitHostPort(r.RemoteAddr)
		d.mu.Lock()
		d.served[r.URL.Path][client]++
		d.mu.Unlock()
		_, _ = out.Write(data)
	}
	return true
}

func (d *downloads) address(name string) string {
	return strings.TrimSuffix(d.URL, "/"+path.Base(d.URL)) + name
}

func (d *downloads) publish(name string, data []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.files[name], d.served[name] = data, map[string]int{}
}

// hold has the server answer nothing until open is called.
func (d *downloads) hold() (open func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	gate := make(chan struct{})
	d.gate = gate
	return func() { close(gate) }
}

func (d *downloads) servedTo(name string, h *testenv.Host) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.served[name][h.IP]
}

// bootTrusting boots a host that trusts the server's certificate.
func (d *downloads) bootTrusting(w *world, name string) *testenv.Host {
	h := w.Boot(name)
	h.Must("install", "-D", "-m644", d.CAFile, "/etc/ssl/certs/downloads.pem")
	return h
}

// appArchive is an archive whose check notes the version that it sees, and passes if that is well.
func appArchive(t *testing.T, version string, well bool) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, f := range [][2]string{
		{"bin/app", "#!/bin/sh\nexec sleep infinity\n"},
		{"bin/check", fmt.Sprintf("#!/bin/sh\ncat /opt/app/version >>/shared/checked\n%t\n", well)},
		{"version", version},
	} {
		err := archive.WriteHeader(&tar.Header{Name: f[0], Mode: 0o4700, Size: int64(len(f[1]))})
		if _, writeErr := archive.Write([]byte(f[1])); err != nil || writeErr != nil {
			t.Fatal(err, writeErr)
		}
	}
	if archive.Close() != nil || zipped.Close() != nil {
		t.Fatal("cannot write the archive")
	}
	return out.Bytes()
}

func artifactLine(address, destination string, data []byte) string {
	return fmt.Sprintf("Artifact=%s %s sha256=%x", address, destination, sha256.Sum256(data))
}

// asUnit runs a shell's command where a unit's process is, and returns its output.
func asUnit(h *testenv.Host, unit, command string) string {
	out, _ := h.Run("sh", "-c", `nsenter -m -t "$(systemctl show -P MainPID `+unit+`)" `+command+" 2>&1")
	return out
}

func TestArtifactsAreReleasedAndBadOnesTouchNothing(t *testing.T) {
	w := newWorld(t, nil)
	d := w.downloads()
	version := func(name string, data []byte, options ...string) files {
		line := artifactLine(d.address("/app-"+name+".tar.gz"), "/opt/app", data)
		unit := service(append(options, "Replicas=2", line, "HealthCheck=/opt/app/bin/check")...)
		return files{"units/app@.service": with(strings.Replace(unit, "/bin/sleep infinity", "/opt/app/bin/app", 1), "DynamicUser=yes")}
	}
	one, two, sick := appArchive(t, "one", true), appArchive(t, "two", true), appArchive(t, "sick", false)
	d.publish("/app-1.tar.gz", one)
	w.repo.Push(version("1", one))
	a := d.bootTrusting(w, "a")
	a.WriteFile("/opt/app/own", "the host's\n", 0o644)
	a.StartSteward("--repo", w.repo.URL)
	w.joined(a)
	sees := func(want string) {
		t.Helper()
		if got := asUnit(a, "app@1.service", "cat /opt/app/version") + " " + asUnit(a, "app@2.service", "cat /opt/app/version"); got != want {
			t.Fatalf("the replicas see %q, want %q", got, want)
		}
	}
	sees("one one")
	w.contains(asUnit(a, "app@1.service", "touch /opt/app/new"), "Read-only file system")
	w.contains(asUnit(a, "app@1.service", "stat -c mode=%a. /opt/app/bin/app"), "mode=755.")
	if own := a.Must("ls", "/opt/app"); own != "own" || d.servedTo("/app-1.tar.gz", a) != 1 {
		t.Fatalf("the host has %q, after %d downloads", own, d.servedTo("/app-1.tar.gz", a))
	}

	before := w.runs("app@*")
	missing := w.repo.Push(version("2", two))
	w.contains(w.fails(a, "wait", missing), d.address("/app-2.tar.gz"), "404 Not Found", missing[:7]+" failed")
	d.publish("/app-2b.tar.gz", two)
	w.contains(w.fails(a, "wait", w.repo.Push(version("2b", one))), d.address("/app-2b.tar.gz"), fmt.Sprintf("its SHA-256 is %x", sha256.Sum256(two)))
	w.contains(w.fails(a, "wait", missing), "stayed unfetched")
	asFile := files{"units/app@.service": service("Replicas=2", artifactLine(d.address("/app"), "/opt/app", two))}
	w.contains(w.fails(a, "wait", w.repo.Push(asFile)), "while app@1.service has one at /opt/app")
	w.undisturbed("app@*", before)

	open := d.hold()
	slow := w.repo.Push(version("2b", two))
	a.MustSteward("sync")
	w.Await("status shows the download", func() bool { return strings.Contains(a.MustSteward("status"), "fetching its artifact for /opt/app") })
	w.undisturbed("app@*", before)
	open()
	a.MustSteward("wait", slow)
	sees("two two")

	// Only the check of the new version fails, and the way back needs no server.
	d.publish("/app-3.tar.gz", sick)
	d.publish("/app-2b.tar.gz", nil)
	before = w.runs("app@2*")
	w.contains(w.fails(a, "wait", w.repo.Push(version("3", sick, "HealthDeadline=5s"))), "rolled back")
	w.contains(a.Must("cat", "/shared/checked"), "sick")
	w.undisturbed("app@2*", before)
	sees("two two")

	w.deploy(a, version("2b", two))
	d.Stop()
	a.PowerOff()
	a.PowerOn()
	w.converged(a, 1)
	sees("two two")
}

func TestFailoverNeedsNoDownloadServer(t *testing.T) {
	w := newWorld(t, nil)
	d := w.downloads()
	program := []byte("#!/bin/sh\nexec sleep infinity\n")
	d.publish("/private/worker", program)
	key, _ := age.GenerateHybridIdentity()
	etcd := w.Etcd()
	var hosts []*testenv.Host
	for _, name := range []string{"a", "b", "c"} {
		h := d.bootTrusting(w, name)
		h.WriteFile("/etc/steward/age.key", key.String()+"\n", 0o600)
		hosts = append(hosts, h)
	}
	a, b, c := hosts[0], hosts[1], hosts[2]

	// The digest is written by pin, as an operator's would be.
	unit := service("Failover=immediate", "Artifact="+d.address("/private/worker")+" /usr/local/bin/worker token=secrets/ci.age")
	tree := files{"units/worker.service": strings.Replace(unit, "/bin/sleep infinity", "/usr/local/bin/worker", 1), "secrets/ci.age": encrypt(t, d.Token+"\n", key.Recipient())}
	dir := workTree(a, tree, nil)
	w.contains(w.fails(a, "check", dir), "run `stewardd pin`")
	a.MustSteward("pin", dir, "--age-identity", "/etc/steward/age.key")
	tree["units/worker.service"] = a.Must("cat", dir+"/units/worker.service")
	w.repo.Push(tree)

	w.repo.Stop()
	for _, h := range hosts {
		h.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", etcd.URL, "--age-identity", "/etc/steward/age.key")
	}
	w.joined(hosts...)
	w.runsOn("worker.service", "a")
	fetched := regexp.MustCompile(`"label":"\w+"}`)
	w.Await("the standby reports that it has fetched it too", func() bool { return len(fetched.FindAllString(fmt.Sprintf("%s", etcd.Values()), -1)) == 2 })

	// Without the artifact, c would now be chosen, for having less to do.
	w.deploy(b, files{"units/other.service": service("MachineID=b")})
	if n := d.servedTo("/private/worker", c); n != 0 {
		t.Fatalf("c has downloaded it %d times", n)
	}
	d.Stop()
	a.Shutdown()
	w.awaitOn("worker.service", "b")
	if log := b.Journal("stewardd.service"); strings.Contains(log, d.Token) {
		t.Fatalf("the token is in the log:\n%s", log)
	}
}

func TestNoMigrationRunsForAMissingDownload(t *testing.T) {
	w := newWorld(t, nil)
	server := w.FileServer()
	program := []byte("#!/bin/sh\nexec sleep infinity\n")
	version := func(n string) files {
		return files{
			"units/migrate.service": "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo " + n + " >>/shared/migrate.service'\n",
			"units/web.service":     service("WaitFor=migrate.service", artifactLine(server.URL("web-"+n), "/opt/web", program)),
		}
	}
	server.Publish("web-1", program)
	w.repo.Push(version("1"))
	a := w.lone()
	before := w.runs("web.service")

	commit := w.repo.Push(version("2"))
	w.contains(w.fails(a, "wait", "--timeout", "2m", commit), commit[:7]+" failed", server.URL("web-2"), "404 Not Found",
		"it does not run, because no machine can get the artifacts of web.service")
	if got := w.history(a, "migrate.service"); got != "1" {
		t.Fatalf("the migrations that have run are %s", got)
	}
	w.undisturbed("web.service", before)

	server.Publish("web-2", program)
	w.converged(a, 1)
	a.MustSteward("wait", "--timeout", "2m", commit)
	if got := w.history(a, "migrate.service"); got != "1, 2" {
		t.Fatalf("the migrations that have run are %s", got)
	}
}

func TestAFailoverDuringAMissingReleaseKeepsTheOldOne(t *testing.T) {
	w := newWorld(t, nil)
	d := w.downloads()
	one := appArchive(t, "one", true)
	version := func(name string) files {
		return files{"units/app.service": service(artifactLine(d.address("/app-"+name+".tar.gz"), "/opt/app", one))}
	}
	d.publish("/app-1.tar.gz", one)
	w.repo.Push(version("1"))
	etcd := w.Etcd()
	a, b := d.bootTrusting(w, "a"), d.bootTrusting(w, "b")
	a.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", etcd.URL)
	w.joined(a)
	w.contains(w.fails(a, "wait", w.repo.Push(version("2"))), "404 Not Found")

	// The standby has never been told of the first release as the accepted one.
	b.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", etcd.URL)
	w.awaitLog(b, "fetched artifact")
	d.publish("/app-1.tar.gz", nil)
	a.Shutdown()
	w.awaitOn("app.service", "b")
	w.contains(asUnit(b, "app.service", "cat /opt/app/version"), "one")
	w.contains(w.fails(b, "wait"), "404 Not Found")
}

func TestAnUpdateWaitsForTheArtifactsOfWhatItComesToRequire(t *testing.T) {
	w := newWorld(t, files{"units/app.service": service()})
	server := w.FileServer()
	a := w.lone()
	before := w.runs("app.service")
	program := []byte("#!/bin/sh\n")
	commit := w.repo.Push(files{
		"units/app.service":   "[Unit]\nRequires=proxy.service\n" + service(),
		"units/proxy.service": service(artifactLine(server.URL("proxy"), "/opt/proxy", program)),
	})
	w.contains(w.fails(a, "wait", "--timeout", "2m", commit), commit[:7]+" failed", "404 Not Found")
	w.undisturbed("app.service", before)

	server.Publish("proxy", program)
	w.converged(a, 1)
	a.MustSteward("wait", "--timeout", "2m", commit)
}
