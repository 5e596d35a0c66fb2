package e2e

import (
	"strings"
	"syscall"
	"testing"

	"steward/internal/view"
	"steward/testenv"
)

func TestPushAddsEditsMovesAndRemoves(t *testing.T) {
	w := newWorld(t, files{
		"machines/a.yaml":        "roles: [web]\nmetadata: {db: yes}\n",
		"units/frontend.service": service("Global=true", "Role=web"),
	})
	c := w.cluster("a", "b", "c")
	a, b := c.Host("a"), c.Host("b")
	w.runsOn("frontend.service", "a")

	db := recorded("MachineMetadata=db=yes")
	w.deploy(b, files{"units/db.service": db})
	w.runsOn("db.service", "a")

	w.deploy(b, files{"units/db.service": with(db, "Environment=V=2")})
	w.contains(a.Must("systemctl", "show", "db.service"), "Environment=V=2")

	w.deploy(b, files{"machines/a.yaml": "roles: [web]\n", "machines/b.yaml": "metadata: {db: yes}\n"})
	w.runsOn("db.service", "b")
	if got, want := w.history(a, "db.service"), "start a, stop a, start a, stop a, start b"; got != want {
		t.Fatalf("db.service did %q, want %q", got, want)
	}

	b.MustSteward("wait", w.repo.Remove("units/db.service"))
	if unit := b.Unit("db.service"); unit.Load != "not-found" || unit.Active != "inactive" {
		t.Fatalf("the removed unit is still there: %+v", unit)
	}

	c.Join("d", "--metadata", "role=web")
	w.awaitOn("frontend.service", "a d")
	w.contains(b.MustSteward("status"), "frontend.service", "4 alive")
}

func TestPollingNeedsNoSync(t *testing.T) {
	w := newWorld(t, files{"units/one.service": service()})
	w.lone("--poll", "200ms")
	w.repo.Push(files{"units/two.service": service()})
	w.awaitOn("two.service", "a")
}

func TestNothingRestartsWithoutCause(t *testing.T) {
	tree := files{
		"units/x-global.service": service("Global=true"),
		"units/x-one.service":    service(),
		"units/x-web@.service":   service("Replicas=3"),
		"units/once.service":     "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo ran >>/shared/once.service'\n",
	}
	w := newWorld(t, tree)
	c := w.cluster("a", "b", "c")
	before := w.runs("x-*")

	for _, h := range c.Hosts {
		h.RestartSteward()
		w.converged(h, 3)
	}
	w.undisturbed("x-*", before)

	crashed := w.host(w.where("x-one.service"))
	pid := crashed.PID(testenv.StewardUnit)
	crashed.Signal(testenv.StewardUnit, syscall.SIGKILL)
	w.Await("systemd has restarted stewardd", func() bool { p := crashed.PID(testenv.StewardUnit); return p != 0 && p != pid })
	w.converged(crashed, 3)
	w.undisturbed("x-*", before)

	for path, text := range tree {
		tree[path] = "# A comment.\n" + strings.ReplaceAll(text, "\n", "\r\n")
	}
	w.deploy(c.Hosts[0], tree)
	w.undisturbed("x-*", before)

	w.deploy(c.Hosts[0], files{"units/x-web@.service": service("Replicas=4")})
	added := "x-web@4.service on " + w.where("x-web@4.service")
	before[added] = w.runs("x-*")[added]
	w.undisturbed("x-*", before)
	if got := w.history(c.Hosts[0], "once.service"); got != "ran" {
		t.Fatalf("the oneshot did %q, want one run", got)
	}
}

func TestBadCommitIsRejectedWhole(t *testing.T) {
	w := newWorld(t, files{"units/x-old.service": service()})
	a := w.lone()
	good, before := w.repo.Head(), w.runs("x-*")

	bad := w.repo.Push(files{
		"units/x-new.service": service(),
		"units/x-old.service": service("Globl=true"),
		"machines/a.yaml":     "metadata:\n  zone: a\nstat: drained\n",
	})
	problems := []string{"units/x-old.service:5:", "machines/a.yaml:3:"}
	w.contains(w.fails(a, "wait", bad), append(problems, "rejected")...)
	w.contains(w.fails(a, "sync"), problems...)
	w.contains(a.MustSteward("status"), append(problems, "still running "+good[:7])...)
	for _, problem := range problems {
		w.awaitLog(a, problem)
	}
	a.RestartSteward()
	w.awaitStatus(a, "the last good commit is still live", func(s view.Status) bool { return s.Converged && s.Commit == good })
	w.undisturbed("x-*", before)

	w.deploy(a, files{"units/x-old.service": service(), "machines/a.yaml": ""})
	w.runsOn("x-new.service", "a")
}

func TestWaitFailsWithTheUnitThatFailed(t *testing.T) {
	w := newWorld(t, files{"units/good.service": service()})
	a := w.lone()
	broken := w.repo.Push(files{"units/bad.service": "[Service]\nType=exec\nExecStart=/no/such/program\n"})
	w.contains(w.fails(a, "wait", broken), "bad.service on a is failed", "exit-code")

	w.contains(a.MustSteward("wait", w.repo.Push(files{"units/more.service": service()})), "is applied", "bad.service on a is failed")
	w.contains(w.fails(a, "wait", "--timeout", "1s", "abcdef12"), "has it been pushed?")
}

func TestForcePushAndDamagedClone(t *testing.T) {
	w := newWorld(t, files{"units/base.service": service()})
	a := w.lone()
	base := w.repo.Head()
	w.deploy(a, files{"units/dropped.service": service()})

	a.MustSteward("wait", w.repo.ForcePush(base, files{"units/instead.service": service()}))
	w.runsOn("dropped.service", "")
	w.runsOn("instead.service", "a")

	a.StopSteward()
	a.Must("find", "/var/lib/steward/git", "-type", "f", "-size", "+100c", "-exec", "truncate", "-s", "50", "{}", "+")
	a.StartSteward()
	w.deploy(a, files{"units/after.service": service()})
	w.runsOn("after.service", "a")
}

func TestHostsOwnUnitIsReportedNotInstalled(t *testing.T) {
	w := newWorld(t, files{"units/ssh.service": service()})
	a := w.Boot("a")
	a.WriteFile("/lib/systemd/system/ssh.service", "[Service]\nExecStart=/bin/sleep 12345\n", 0o644)
	a.Must("systemctl", "start", "ssh.service")
	own := a.Unit("ssh.service")

	a.StartSteward("--repo", w.repo.URL)
	s := w.awaitStatus(a, "ssh.service is unplaced", func(s view.Status) bool { return s.Verdict == view.NotAllPlaced && len(s.Unplaced) == 1 })
	w.contains(s.Unplaced[0].Reason, "TakeOver")
	if got := a.Unit("ssh.service"); got != own {
		t.Fatalf("the host's own unit changed from %+v to %+v", own, got)
	}

	w.deploy(a, files{"units/ssh.service": service("TakeOver=yes")})
	w.contains(a.Must("systemctl", "show", "-p", "ExecStart", "ssh.service"), "infinity")

	w.deploy(a, files{"units/ssh.service": service("State=inactive")})
	w.Await("the host's own unit runs again", func() bool { u := a.Unit("ssh.service"); return u.Path == own.Path && u.Active == "active" })
}

func TestDriftIsRepaired(t *testing.T) {
	w := newWorld(t, files{"units/web.service": service()})
	a := w.lone()
	before := a.Unit("web.service")
	a.Must("systemctl", "stop", "web.service")
	w.Await("web.service runs again", func() bool {
		u := a.Unit("web.service")
		return u.Active == "active" && u.Invocation != before.Invocation
	})
	w.awaitLog(a, "it was stopped, and not by steward")

	a.Must("rm", before.Path)
	w.Await("its file is back", func() bool { text, _ := a.ReadFile(before.Path); return text == service() })
}
