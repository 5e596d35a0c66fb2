package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"steward/internal/fence"
	"steward/testenv"
)

const settingsFile = "/etc/steward/stewardd.yaml"

// outside runs a program on the test's own machine.
func (w *world) outside(args ...string) string {
	w.t.Helper()
	out, err := exec.Command(args[0], args[1:]...).CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

// shell runs a script as root would in a terminal, and returns all that it printed.
func (w *world) shell(h *testenv.Host, script string) string {
	w.t.Helper()
	out, err := h.Run("env", "HOME=/root", "bash", "-ec", "exec 2>&1; cd\n"+script)
	if err != nil {
		w.t.Fatalf("on %s:\n%s\n%v\n%s", h.Name, script, err, out)
	}
	return out
}

// offerPackage packages the stewardd under test, and makes it the only .deb in each host's /root.
func (w *world) offerPackage(version string) {
	w.t.Helper()
	binary := cmp.Or(os.Getenv("STEWARD_TEST_BINARY"), "bin/stewardd")
	w.outside("make", "-C", "..", "package", "ARCHES="+runtime.GOARCH, "FORMATS=deb", "SYSTEMS=", "VERSION="+version,
		"STEWARDD="+binary, "PACKAGED="+binary, "DIST="+filepath.Join(w.Shared, version))
	for _, h := range w.Hosts() {
		w.shell(h, "rm -f *.deb; ln -s /shared/"+version+"/*.deb .")
	}
}

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// follow runs the commands of a section of the manual, on the hosts that each block's first line
// names, with the test's addresses and repository. It calls between after each block.
func (w *world) follow(page, heading string, between ...func(script string)) (printed string) {
	w.t.Helper()
	text, err := os.ReadFile(filepath.Join("../docs", page))
	_, section, _ := strings.Cut(string(text), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	blocks := shellBlock.FindAllStringSubmatch(section, -1)
	if len(blocks) == 0 {
		w.t.Fatalf("%s has no commands under %q (%v)", page, heading, err)
	}
	pairs := []string{"https://git.example.com/infra.git", w.repo.URL}
	for i, h := range w.Hosts() {
		pairs = append(pairs, fmt.Sprint("10.0.0.", i+1), h.IP)
	}
	for _, block := range blocks {
		script := strings.NewReplacer(pairs...).Replace(block[1])
		on, _, _ := strings.Cut(script, "\n")
		hosts := slices.DeleteFunc(slices.Clone(w.Hosts()), func(h *testenv.Host) bool {
			return on != "# On every host" && !slices.Contains(strings.Fields(strings.ReplaceAll(on, ",", "")), h.IP)
		})
		if len(hosts) == 0 {
			w.t.Fatalf("%s: %q names no host", page, on)
		}
		for _, h := range hosts {
			printed += w.shell(h, script) + "\n"
		}
		for _, f := range between {
			f(script)
		}
	}
	return printed
}

func TestPackageFromGettingStartedToRemoval(t *testing.T) {
	w := newWorld(t, nil)
	if _, err := exec.LookPath("dpkg"); err != nil {
		testenv.Unavailable(t, "hosts have this machine's programs, and it has no dpkg")
	}
	a, b, c, d := w.Boot("a"), w.Boot("b"), w.Boot("c"), w.Boot("d")
	for _, h := range w.Hosts() {
		w.shell(h, "mkdir -p /var/lib/dpkg/{info,updates}; touch /var/lib/dpkg/status; rm -f /etc/dpkg/dpkg.cfg.d/*")
	}
	w.shell(a, "git config --global user.name test; git config --global user.email test@example.com")
	w.outside("git", "-C", strings.TrimSpace(w.repo.Git("remote", "get-url", "origin")), "config", "daemon.receivepack", "true")

	w.offerPackage("1.0.0")
	w.contains(w.follow("getting-started.md", "Install"), "Nothing is started yet")
	w.runsOn(testenv.StewardUnit, "")
	w.contains(w.shell(a, "stat -c %a "+settingsFile+"; ls /usr/share/man/man1/stewardd.1.gz /usr/share/*/*/*stewardd*"), "600", "bash", "zsh", "fish")

	w.follow("getting-started.md", "One host")
	w.Await("hello.service has said hello", func() bool { return strings.Contains(w.shell(a, "journalctl -u hello.service"), "hello from a") })
	w.follow("getting-started.md", "Three hosts", func(script string) {
		if strings.Contains(script, "keygen") {
			key := a.Must("cat", testenv.KeyFile) + "\n"
			b.WriteFile(testenv.KeyFile, key, 0o600)
			c.WriteFile(testenv.KeyFile, key, 0o600)
		}
	})
	w.converged(c, 3)
	w.runsOn("agent.service", "a b c")
	for _, h := range []*testenv.Host{a, b, c} {
		if replicas := h.ActiveUnits("app@*"); len(replicas) != 1 {
			t.Fatalf("%s runs %v, want one replica", h.Name, replicas)
		}
	}
	w.follow("getting-started.md", "More hosts", func(script string) {
		if strings.Contains(script, "token create") {
			d.WriteFile(testenv.JoinTokenFile, a.Must("cat", testenv.JoinTokenFile), 0o600)
		}
	})
	w.awaitOn("agent.service", "a b c d")
	w.contains(w.follow("getting-started.md", "Monitoring"), "\nsteward_")
	w.converged(c, 4)

	// This fenced unit hangs when it is stopped, so a removal that did not wait for it would show.
	w.shell(a, `cd infra; cat >units/stubborn.service <<END
`+with(service("MachineID=a", "Failover=fenced"), "KillSignal=SIGCONT", "ExecStop=/bin/sleep infinity", "ExecStopPost=/bin/sleep infinity", "TimeoutStopSec=2")+`END
git add .; git commit -m Stubborn; git push; stewardd wait`)
	w.contains(a.Must("systemctl", "show", "-p", "BindsTo", "stubborn.service"), fence.Unit)
	w.upgradePackage()

	w.shell(a, `printf host >/etc/shipped.conf; cd infra; mkdir -p files; printf ours >files/conf; cat >units/shipper.service <<END
`+service("MachineID=a", "Files=files/conf:/etc/shipped.conf files/conf:/etc/new.conf")+`END
git add .; git commit -m Shipper; git push; stewardd wait; grep ours /etc/shipped.conf`)

	others := w.runs("a[gp]*.service")
	w.contains(w.follow("operating.md", "Remove the package"), "Stopping the fenced units", "stubborn.service", "keep running")
	w.undisturbed("a[gp]*.service", others)
	if unit := a.Unit("stubborn.service"); unit.Active != "inactive" && unit.Active != "failed" {
		t.Errorf("stubborn.service is %s after the removal", unit.Active)
	}
	for _, unit := range []string{"stubborn.service", fence.Unit, testenv.StewardUnit} {
		if _, err := a.Run("systemctl", "start", unit); err == nil || a.PID(unit) != 0 {
			t.Errorf("%s can run after the removal", unit)
		}
	}
	w.shell(a, "test ! -e /usr/bin/stewardd; test ! -L /etc/systemd/system/multi-user.target.wants/stewardd.service; grep servers "+settingsFile)
	w.contains(w.shell(a, "dpkg -P steward >/dev/null; cat /etc/shipped.conf /etc/new.conf"), "hostours")
	b.Must("stewardd", "forget", "--force", "a")
	w.Await("hello.service runs on another host", func() bool {
		return slices.Contains([]string{"b", "c", "d"}, strings.TrimPrefix(w.where("hello.service"), "a "))
	})
}

// upgradePackage requires that an upgrade restarts each stewardd and nothing else, and keeps the settings.
func (w *world) upgradePackage() {
	w.t.Helper()
	a := w.host("a")
	globs := []string{"agent.service", "app@*", "hello.service", "stubborn.service", "cleanup.timer", fence.Unit}
	before := map[string]map[string]string{}
	for _, glob := range globs {
		before[glob] = w.runs(glob)
	}
	daemons, settings := w.runs(testenv.StewardUnit), a.Must("cat", settingsFile)

	w.offerPackage("1.0.1")
	w.follow("operating.md", "Upgrade")
	w.converged(a, 4)
	w.needrestart(a, "-r", "a")
	for _, glob := range globs {
		w.undisturbed(glob, before[glob])
	}
	for name, run := range w.runs(testenv.StewardUnit) {
		if run == daemons[name] {
			w.t.Errorf("%s was not restarted", name)
		}
	}
	w.contains(a.Must("dpkg-query", "-W", "steward"), "1.0.1")
	if after := a.Must("cat", settingsFile); after != settings {
		w.t.Errorf("the settings became:\n%s", after)
	}
}

func TestInstallFromAClone(t *testing.T) {
	w := newWorld(t, files{"units/hello.service": service()})
	checkout, _ := filepath.Abs("..")
	work := strings.TrimSpace(w.outside("mktemp", "-d"))
	t.Cleanup(func() { _ = os.RemoveAll(work) })
	// Hosts have no Go caches, so the clone is compiled outside, by the user whose caches are warm.
	user := cmp.Or(os.Getenv("SUDO_USER"), "root")
	w.outside("chown", user, work)
	w.outside("setpriv", "--reuid", user, "sh", "-ec", `export HOME=$(getent passwd "$1" | cut -d: -f6)
		git clone -q "file://$2" "$3/steward"; make -C "$3/steward" install DESTDIR="$3/root" PREFIX=/usr`, "sh", user, checkout, work)
	w.contains(w.outside(filepath.Join(work, "root/usr/bin/stewardd"), "version"), "stewardd ")
	w.outside("make", "-C", filepath.Join(work, "steward"), "uninstall", "DESTDIR="+filepath.Join(work, "root"), "PREFIX=/usr")
	if left := w.outside("find", filepath.Join(work, "root"), "-type", "f", "-printf", "/%P"); left != settingsFile {
		t.Errorf("uninstalling left %s", left)
	}

	w.outside("cp", "-r", filepath.Join(work, "steward"), w.Shared)
	h := w.Boot("any-name")
	const inClone = "make -s -C /shared/steward -o bin/stewardd "
	w.contains(w.shell(h, inClone+"install"), "Nothing is started yet")

	// Unconfigured, it fails once and says why.
	w.contains(w.shell(h, "! systemctl start stewardd"), "failed")
	w.contains(h.Must("systemctl", "show", "-p", "ActiveState,NRestarts,StatusText", testenv.StewardUnit), "ActiveState=failed", "NRestarts=0", "set repo in "+settingsFile)

	w.shell(h, "echo 'repo: "+w.repo.URL+"' >>"+settingsFile+"; systemctl enable --now stewardd; /usr/local/bin/stewardd wait")
	before := w.runs("hello.service")
	w.contains(w.shell(h, inClone+"install; /usr/local/bin/stewardd wait"), "Restarting stewardd")
	w.contains(w.shell(h, inClone+"uninstall"), "keep running")
	w.runsOn(testenv.StewardUnit, "")
	w.undisturbed("hello.service", before)
}
