package e2e

import (
	"slices"
	"strings"
	"testing"

	"steward/internal/record"
	"steward/internal/view"
	"steward/testenv"
)

func (w *world) awaitReplicas(glob string, n int) {
	w.t.Helper()
	w.Await("every replica runs", func() bool { return len(w.runs(glob)) == n })
}

func TestReplicasFailOverAndThoseWithStateStayThere(t *testing.T) {
	t.Parallel()
	for name, pick := range map[string]func(w *world, leader *testenv.Host) *testenv.Host{
		"leader":   func(_ *world, leader *testenv.Host) *testenv.Host { return leader },
		"follower": func(w *world, leader *testenv.Host) *testenv.Host { return w.other(leader) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, files{"units/web@.service": with(service("Replicas=6", "Failover=immediate"), "StateDirectory=web"), "units/agent.service": service("Global=true")})
			c := w.cluster("a", "b", "c")
			victim := pick(w, c.Host(w.status(c.Hosts[0]).Leader))
			if n := len(victim.ActiveUnits("web@*")); n != 2 {
				t.Fatalf("%s runs %d of 6 replicas, want 2", victim.Name, n)
			}

			victim.PowerOff()
			w.awaitReplicas("web@*", 6)
			s := w.converged(w.other(), 2)
			if slices.ContainsFunc(s.Units, func(c view.Copy) bool { return c.Machine == victim.Name && c.Active == "active" }) {
				t.Fatalf("status shows units as running on a dead host: %+v", s.Units)
			}
			after := w.runs("web@*")

			victim.PowerOn()
			w.converged(victim, 3)
			w.runsOn("agent.service", "a b c")
			w.undisturbed("web@*", after)
		})
	}
}

func TestFailoverWithoutGit(t *testing.T) {
	w := newWorld(t, files{"units/web@.service": service("Replicas=3")})
	c := w.cluster("a", "b", "c")
	before := w.runs("web@*")

	w.repo.Stop()
	w.contains(w.fails(c.Hosts[0], "sync"), "cannot fetch")
	for _, h := range c.Hosts { // so that the commit must come from disk
		h.RestartSteward()
		w.converged(h, 3)
	}
	w.undisturbed("web@*", before)

	w.repo.Start()
	w.repo.Freeze()
	c.Host(w.status(c.Hosts[0]).Leader).PowerOff()
	w.awaitReplicas("web@*", 3)

	w.repo.Thaw()
	w.deploy(w.other(), files{"units/new.service": service()})
}

func TestOneCopyUnitWaitsForAConfirmedStop(t *testing.T) {
	w := newWorld(t, files{"units/db.service": recorded("MachineID=a")})
	c := w.cluster("a", "b", "c")
	a, b := c.Host("a"), c.Host("b")

	a.CutOff()
	w.awaitLost(b, "a")
	w.repo.Push(files{"units/db.service": recorded("MachineID=b")})
	w.awaitStatus(b, "db.service waits for a", func(s view.Status) bool {
		return slices.ContainsFunc(s.Units, func(c view.Copy) bool { return c.Machine == "b" && c.State == record.Waiting })
	})
	w.contains(b.MustSteward("status"), "a is lost and may still be running it")
	w.runsOn("db.service", "a")
	w.contains(b.MustSteward("wait", w.repo.Push(files{"units/other.service": service()})), "is applied", "db.service on b is waiting")

	a.Reconnect()
	w.awaitOn("db.service", "b")
	if got, want := w.history(b, "db.service"), "start a, stop a, start b"; got != want {
		t.Fatalf("db.service did %q, want %q", got, want)
	}
}

func TestMachineWithoutGitKeepsItsOldVersionOverAReboot(t *testing.T) {
	w := newWorld(t, files{"units/web.service": service("Global=true")})
	c := w.cluster("a")
	a, b := c.Hosts[0], c.Join("b")
	w.converged(b, 2)

	b.DropTo(testenv.HubIP)
	w.repo.Push(files{"units/web.service": with(service("Global=true"), "Nice=1")})
	a.MustSteward("sync")
	w.Await("b is told to update", func() bool {
		text, _ := b.ReadFile("/var/lib/steward/assignment.json")
		return strings.Contains(text, `"unit":"web.service","commit":"`+w.repo.Head())
	})
	b.PowerOff()
	b.PowerOn()
	w.awaitOn("web.service", "a b")

	b.Reconnect()
	a.MustSteward("wait")
	w.contains(b.Must("systemctl", "show", "-p", "Nice", "web.service"), "Nice=1")
}
