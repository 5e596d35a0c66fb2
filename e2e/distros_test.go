package e2e

import (
	"slices"
	"strings"
	"testing"

	"steward/internal/record"
	"steward/internal/view"
	"steward/testenv"
)

func TestMachinesOfTwoSystemds(t *testing.T) {
	if testenv.DefaultDistro() != testenv.Bullseye {
		t.Skip("`make test-distros` runs this once, as it needs both trees")
	}
	// The first by name is the first choice.
	const old, recent = "a", "b"
	notifying := strings.Replace(with(service("Failover=immediate"), "Type=notify-reload", "NotifyAccess=all"),
		"/bin/sleep infinity", `/bin/sh -c 'trap "" HUP; systemd-notify --ready; exec sleep infinity'`, 1)
	w := newWorld(t, files{
		"units/tuned.service":  with(service("Global=true"), "RestartSteps=3"),
		"units/chosen.service": service("Global=true", "MachineMetadata=systemd>=253"),
	})
	w.Distros = map[string]testenv.Distro{recent: testenv.Trixie}
	w.external(w.Etcd(), old, recent)
	a := w.host(old)
	for name, want := range map[string]string{old: "247", recent: "257"} {
		if got := w.machine(a, name).Metadata["systemd"]; got != want {
			t.Errorf("the fact systemd of %s is %q, want %q", name, got, want)
		}
	}
	w.runsOn("chosen.service", recent)
	w.runsOn("tuned.service", "a b")
	w.contains(a.MustSteward("status"), "(converged)", "it runs without RestartSteps=: that needs systemd 254, and the machine has 247")

	const tooOld = "it needs systemd 253, not 247, for Type=notify-reload"
	w.deploy(a, files{"units/web.service": notifying})
	w.runsOn("web.service", recent)
	w.contains(a.MustSteward("why", "web.service"), tooOld)

	commit := w.repo.Push(files{"units/everywhere.service": strings.Replace(notifying, "Failover=immediate", "Global=true", 1)})
	w.contains(w.fails(a, "wait", "--timeout", "2m", commit), "everywhere.service on a is blocked: "+tooOld)
	if load := a.Unit("everywhere.service").Load; load != "not-found" {
		t.Errorf("everywhere.service is %s on the machine that is too old for it", load)
	}
}

// passForRelease has the host's own systemd give another number for its release, as if it had been replaced.
func (w *world) passForRelease(h *testenv.Host, number string) {
	w.t.Helper()
	version := h.Must("systemctl", "show", "--value", "-p", "Version")
	w.shell(h, "shopt -s nullglob; LC_ALL=C sed -i 's/"+version+"/"+number+version[len(number):]+"/g' "+
		"/lib/systemd/systemd /usr/lib/*/systemd/libsystemd-core-*.so; systemctl daemon-reexec")
}

func TestFactFollowsSystemdAndTheMinimumIsEnforced(t *testing.T) {
	w := newWorld(t, files{"units/hello.service": service()})
	h := w.lone()
	before, pid := w.runs("hello.service"), h.PID(testenv.StewardUnit)
	w.passForRelease(h, "300")
	w.Await("the fact has changed", func() bool { return w.machine(h, "a").Metadata["systemd"] == "300" })
	if now := h.PID(testenv.StewardUnit); now != pid {
		t.Errorf("stewardd's PID went from %d to %d", pid, now)
	}

	h.StopSteward()
	w.passForRelease(h, "246")
	w.shell(h, "! systemctl start stewardd")
	w.contains(h.Must("systemctl", "show", "-p", "ActiveState,ExecMainStatus,StatusText", testenv.StewardUnit),
		"ActiveState=failed", "ExecMainStatus=78", "this host runs systemd 246, and steward needs 247 or later")
	w.undisturbed("hello.service", before)
}

// The release ran a unit whatever systemd made of it. No host is new enough for this one, unless it has systemd 258.
func TestUpgradeKeepsAUnitThatSystemdIsTooOldFor(t *testing.T) {
	w := newWorld(t, files{"units/db.service": service("Failover=immediate") + "[Unit]\nConditionVersion=systemd >= 247\n"})
	w.Release = release
	etcd := w.Etcd()
	a := w.Boot("a")
	a.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", etcd.URL)
	a.MustSteward("wait", "--timeout", "2m")
	before := w.runs("db.service")

	a.InstallUpgrade()
	a.RestartSteward()
	b := w.Boot("b")
	b.InstallUpgrade()
	b.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", etcd.URL)
	w.converged(a, 2)
	if w.machine(a, "a").Metadata["systemd"] >= "258" {
		t.Skip("the hosts' systemd lacks nothing that steward knows of")
	}
	isNoted := func(s view.Status) bool {
		return s.Converged && slices.ContainsFunc(s.Units, func(c view.Copy) bool { return c.Code == record.SystemdIgnores })
	}
	w.awaitStatus(a, "the status says what systemd ignores", isNoted)
	w.undisturbed("db.service", before)

	// It fails over as it did before, to a machine that would refuse it if it were new.
	a.Shutdown()
	w.awaitOn("db.service", "b")
}
