package e2e

import (
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"steward/internal/record"
	"steward/internal/view"
)

// awaitCopy waits until a host's status shows a copy that meets a condition.
func (w *world) awaitCopy(observer, unit, machine string, meets func(view.Copy) bool) {
	w.t.Helper()
	w.awaitStatus(w.host(observer), unit+" on "+machine+" is as expected", func(s view.Status) bool {
		return slices.ContainsFunc(s.Units, func(c view.Copy) bool { return c.Unit == unit && c.Machine == machine && meets(c) })
	})
}

func TestUnitsPassOverAMachineThatCannotDecrypt(t *testing.T) {
	const keyFile = "/etc/steward/age.key"
	ours, _ := age.GenerateHybridIdentity()
	stranger, _ := age.GenerateHybridIdentity()
	w := newWorld(t, files{
		"units/db.service":  recorded("Secrets=secrets/token.age", "Failover=immediate"),
		"secrets/token.age": encrypt(t, "token", ours.Recipient()),
		"machines/d.yaml":   "state: cordoned\n",
	})
	etcd := w.Etcd()
	w.repo.Stop()
	for _, name := range []string{"a", "b", "c", "d"} {
		h := w.Boot(name)
		h.WriteFile(keyFile, stranger.String()+"\n", 0o600)
		if name == "a" || name == "d" {
			h.WriteFile(keyFile, ours.String()+"\n", 0o600)
		}
		h.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", etcd.URL, "--age-identity", keyFile)
	}
	w.joined(w.Hosts()...)
	a, c, d := w.host("a"), w.host("c"), w.host("d")
	w.runsOn("db.service", "a")

	// While no machine is ready, the drained copy runs on.
	before := w.runs("db.*")
	w.repo.Push(files{"machines/a.yaml": "state: drained\n"})
	d.MustSteward("sync")
	w.awaitCopy("d", "db.service", "c", func(c view.Copy) bool { return c.State == record.Missing })
	w.contains(d.MustSteward("status"), "cannot decrypt secrets/token.age")
	w.contains(d.MustSteward("why", "db.service"), "cannot prepare it: cannot decrypt secrets/token.age")
	w.undisturbed("db.*", before)

	c.WriteFile(keyFile, ours.String()+"\n", 0o600)
	w.awaitOn("db.service", "c")
	w.converged(d, 4)

	// A failover tries b, which is the first by name, and goes on to d. Other content has lifted b's exclusion.
	w.deploy(d, files{"machines/d.yaml": "state: active\n", "secrets/token.age": encrypt(t, "other", ours.Recipient())})
	c.PowerOff()
	w.awaitOn("db.service", "d")
	w.converged(d, 3)
	w.contains(d.MustSteward("why", "db.service"), "cannot prepare it: cannot decrypt secrets/token.age")
	if got, want := w.history(a, "db.service"), "start a, stop a, start c, stop c, start c, start d"; got != want {
		t.Fatalf("the history is %q, want %q", got, want)
	}
}

func TestReplicasLeaveAMachineThatFailsOrSkipsThem(t *testing.T) {
	picky := "[Unit]\nConditionHost=!b\n" + recorded("Replicas=1")
	w := newWorld(t, files{
		"units/web@.service":   with(service("Replicas=2"), "ExecStartPre=/bin/test ! -e /etc/broken"),
		"units/picky@.service": picky,
		"machines/c.yaml":      "state: cordoned\n",
	})
	hosts := w.external(w.Etcd(), "a", "b", "c")
	a, b := hosts[0], hosts[1]
	w.runsOn("picky@1.service", "a")
	failing := b.ActiveUnits("web@*")[0]

	b.WriteFile("/etc/broken", "", 0o644)
	b.Must("systemctl", "stop", failing)
	w.awaitOn(failing, "a")
	w.converged(a, 3)
	w.contains(a.MustSteward("why", failing), "it keeps failing there, and is healthy on other machines")

	b.Must("rm", "/etc/broken")
	before := w.runs("picky@*")
	w.repo.Push(files{"machines/a.yaml": "state: drained\n"})
	a.MustSteward("sync")
	w.awaitCopy("a", "picky@1.service", "a", func(c view.Copy) bool { return c.Code == record.SuccessorSkipped })
	w.undisturbed("picky@*", before)

	w.repo.Push(files{"machines/c.yaml": "state: active\n"})
	a.MustSteward("sync")
	w.awaitOn("picky@1.service", "c")
	w.converged(a, 3)
	if got, want := w.history(a, "picky@1.service"), "start a, start c, stop a"; got != want {
		t.Fatalf("the history is %q, want %q", got, want)
	}
}

func TestReplicaOutlastsAShortLoss(t *testing.T) {
	// A replica starts only while the gate is open.
	gated := with(recorded("Replicas=2", "Spread=zone"), "ExecStartPre=/bin/sh -c 'while test -e /shared/closed; do sleep 0.1; done'", "TimeoutStartSec=infinity")
	w := newWorld(t, inTwoZones(gated))
	hosts := w.external(w.Etcd(), "a", "b")
	a, b := hosts[0], hosts[1]
	w.runsOn("web@1.service", "a")
	before := w.runs("web@*")

	b.WriteFile("/shared/closed", "", 0o644)
	a.CutOff()
	w.Await("the successor is starting", func() bool { return b.Unit("web@1.service").Active == "activating" })
	a.Reconnect()
	w.awaitStatus(b, "a is back, and still has its replica", func(s view.Status) bool {
		return slices.ContainsFunc(s.Units, func(c view.Copy) bool { return c.Machine == "a" && c.State == record.Running })
	})
	w.undisturbed("web@*", before)
	b.Must("rm", "/shared/closed")
	w.Await("the old copy stops after the new one has started", func() bool {
		return strings.HasPrefix(w.history(a, "web@1.service"), "start a, start b, stop a")
	})
}

func TestRebootingInTurnLeavesAReplicaRunning(t *testing.T) {
	w := newWorld(t, inTwoZones(recorded("Replicas=2", "Spread=zone")))
	hosts := w.external(w.Etcd(), "a", "b")
	a, b := hosts[0], hosts[1]

	a.Reboot()
	w.awaitStatus(a, "a has joined", func(s view.Status) bool { return s.Stale == "" && s.Machines[0].Alive })
	a.MustSteward("wait", "--timeout", "2m")
	if got, want := w.history(a, "web@1.service"), "start a, start b, stop a"; !strings.HasPrefix(got, want) || !strings.HasSuffix(got, "start a, stop b") {
		t.Fatalf("the history is %q, want it to begin with %q and to end with a return, new before old", got, want)
	}
	b.PowerOff()
	w.runsOn("web@1.service", "a")
}

func inTwoZones(unit string) files {
	return files{"units/web@.service": unit, "machines/a.yaml": "metadata: {zone: north}\n", "machines/b.yaml": "metadata: {zone: south}\n"}
}

func TestReplicaGoesToAMachineThatHoldsItsVersion(t *testing.T) {
	w := newWorld(t, files{"README": "the first commit\n"})
	base := w.repo.Head()
	w.repo.Push(files{"units/web@.service": service("Replicas=2")})
	a := w.external(w.Etcd(), "a")[0]

	bad := w.repo.ForcePush(base, files{"units/web@.service": with(service("Replicas=2"), "ExecStartPre=/bin/false")})
	w.contains(w.fails(a, "wait", "--timeout", "2m", bad), "rolled back")
	b := w.Boot("b")
	b.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", w.etcd.URL)
	w.awaitStatus(b, "b has joined", func(s view.Status) bool { return s.Stale == "" && s.Commit == bad })

	// After a power cut its replicas linger there. After a shutdown they are withdrawn, and only its clone has their version.
	for _, leave := range []func(){a.PowerOff, a.Shutdown} {
		leave()
		for _, unit := range []string{"web@1.service", "web@2.service"} {
			w.awaitCopy("b", unit, "b", func(c view.Copy) bool { return c.State == record.Missing })
		}
		a.PowerOn()
		w.awaitStatus(b, "both replicas are healthy on a, and b has none", func(s view.Status) bool {
			amiss := func(c view.Copy) bool { return c.Machine != "a" || c.Health != record.Healthy }
			return len(s.Units) == 2 && !slices.ContainsFunc(s.Units, amiss)
		})
		w.runsOn("web@1.service", "a")
		w.runsOn("web@2.service", "a")
	}
}
