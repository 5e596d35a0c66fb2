package e2e

import (
	"strconv"
	"strings"
	"testing"

	"steward/internal/view"
)

// crowd has a machine be the last that a new unit would choose.
func crowd(machine string) files {
	return files{"units/crowd@.service": service("Replicas=2", "MachineID="+machine)}
}

func TestAUnitComesBackToItsData(t *testing.T) {
	// Each run adds a line to the unit's data.
	db := func(options ...string) string {
		return with(service(options...), "StateDirectory=db", `ExecStartPre=/bin/sh -c 'echo %N >>/var/lib/db/runs'`)
	}
	w := newWorld(t, files{"units/db.service": db()})
	etcd := w.Etcd()
	w.external(etcd, "a", "b")
	a, b := w.host("a"), w.host("b")
	w.runsOn("db.service", "a")

	w.deploy(b, files{"units/db.service": db("State=inactive")})
	w.deploy(b, crowd("a"))
	w.repo.Git("checkout", "HEAD~2", "--", "units/db.service")
	w.contains(b.MustSteward("plan", w.checkOut(b), "--live"), "its data is on a")
	w.deploy(b, nil)
	w.runsOn("db.service", "a")

	b.MustSteward("wait", w.repo.Remove("units/db.service"))
	w.deploy(b, files{"units/pg.service": db(), "units/aide.service": service()})
	w.runsOn("pg.service", "a")
	w.runsOn("aide.service", "b")
	w.deploy(b, files{"units/aide.service": service("MachineOf=pg.service")})
	w.runsOn("aide.service", "a")
	if got := a.Must("cat", "/var/lib/db/runs"); strings.Join(strings.Fields(got), " ") != "db db pg" {
		t.Fatalf("the data is %q", got)
	}
	w.contains(w.fails(b, "move", "pg", "b"), "/var/lib/db on a", "--force")

	// The machine remembers its data for a store that has lost everything.
	w.deploy(b, files{"units/pg.service": db("State=inactive")})
	etcd.Wipe()
	w.awaitStatus(b, "the loss is noticed", func(s view.Status) bool { return s.Recovering })
	w.converged(b, 2)
	b.MustSteward("resume")
	w.awaitStatus(b, "the recovery has ended", func(s view.Status) bool { return !s.Recovering })

	a.Shutdown()
	w.awaitLost(b, "a")
	w.contains(w.fails(b, "wait", w.repo.Push(files{"units/pg.service": db()})), "its data is on a, which is away")
	w.contains(b.MustSteward("plan", w.checkOut(b), "--live"), "its data is on a, which is away")
	w.contains(b.MustSteward("why", "pg"), "its data is on a, which is away")
	w.runsOn("pg.service", "")
	w.contains(w.fails(b, "move", "pg", "b"), "--force")
	b.MustSteward("move", "pg", "b", "--force")
	w.awaitOn("pg.service", "b")

	// The old directory is out of date by now, so the way back needs force too.
	a.PowerOn()
	w.converged(b, 2)
	w.runsOn("pg.service", "b")
	w.awaitOn("aide.service", "b")
	w.contains(w.fails(b, "move", "pg", "a"), "no current copy on a")
	b.MustSteward("move", "pg", "a", "--force")
	w.awaitOn("pg.service", "a")

	w.deploy(b, files{"units/pg.service": db("State=inactive")})
	a.Shutdown()
	w.awaitLost(b, "a")
	b.MustSteward("forget", "a")
	w.repo.Push(files{"units/pg.service": db()})
	w.awaitOn("pg.service", "b")
}

func TestDataOfTheReleaseIsLearntAndOutlastsItsMachinesAbsence(t *testing.T) {
	const quick = "TimeoutStopSec=1"
	tree := func(options ...string) files {
		return files{
			"steward.yaml":        "",
			"units/db.service":    with(service(options...), "StateDirectory=db"),
			"units/cache.service": with(service(append(options, "Failover=fenced")...), "StateDirectory=cache", quick),
		}
	}
	w := newWorld(t, tree())
	w.Release = release
	w.etcd = w.Etcd()
	flags := []string{"--repo", w.repo.URL, "--etcd-endpoints", w.etcd.URL, "--forget-after", "1s"}
	a := w.Boot("a")
	a.StartSteward(flags...)
	w.awaitOn("db.service", "a")
	w.awaitOn("cache.service", "a")
	a.InstallUpgrade()
	a.RestartSteward()
	w.Release = ""
	b := w.Boot("b")
	b.StartSteward(flags...)
	w.converged(b, 2)

	b.MustSteward("wait", w.repo.Remove("units/db.service", "units/cache.service"))
	w.deploy(b, crowd("a"))
	w.deploy(b, tree())
	w.runsOn("db.service", "a")
	w.runsOn("cache.service", "a")

	// A machine that holds nothing is forgotten, although it went later.
	b.MustSteward("wait", w.repo.Remove("units/crowd@.service"))
	w.deploy(b, tree("State=inactive"))
	c := w.Boot("c")
	c.StartSteward(flags...)
	w.converged(b, 3)
	a.Shutdown()
	c.Shutdown()
	w.awaitStatus(b, "only c is forgotten", func(s view.Status) bool { return len(s.Machines) == 2 && s.Machines[0].Name == "a" })
	w.contains(w.fails(b, "wait", w.repo.Push(tree())), "its data is on a, which is away")
	w.awaitOn("cache.service", "b")
	w.runsOn("db.service", "")
	w.deploy(b, tree("MachineID=b"))
	w.runsOn("db.service", "b")
}

func TestReplicasWithStateWaitForAHostThatReboots(t *testing.T) {
	w := newWorld(t, files{"units/kv@.service": with(recorded("Replicas=2"), "StateDirectory=kv/%i")})
	w.external(w.Etcd(), "a", "b")
	a, b := w.host("a"), w.host("b")
	w.runsOn("kv@1.service", "a")

	a.Shutdown()
	w.awaitLost(b, "a")
	w.contains(b.MustSteward("why", "kv@1"), "Failover=manual")
	a.PowerOn()
	w.awaitOn("kv@1.service", "a")
	if got, want := w.history(b, "kv@1.service"), "start a, stop a, start a"; got != want {
		t.Fatalf("kv@1.service did %q, want %q", got, want)
	}
}

func TestARenamedUnitStartsOnlyOnceItsOldNameHasStopped(t *testing.T) {
	// Each unit has one thing in common with its old name, and nothing with another unit.
	tree := func(name, machine string, seconds int) files {
		slow := func(log string, options ...string) string {
			note := func(event string) string { return "/bin/sh -c 'echo " + event + " " + name + " >>/shared/" + log + "'" }
			return with(service(append(options, "MachineID="+machine, "Failover=fenced")...),
				"ExecStartPre="+note("start"), "ExecStop=/bin/sleep 3", "ExecStopPost="+note("stop"))
		}
		sleeping := func(unit string, seconds int) string {
			return strings.Replace(unit, "infinity", strconv.Itoa(seconds), 1)
		}
		return files{
			"units/" + name + "-command.service": slow("command"),
			"units/" + name + "-state.service":   with(sleeping(slow("state"), seconds), "StateDirectory=db"),
			"units/" + name + "-port.service":    sleeping(slow("port", "Port=8080"), seconds+1),
		}
	}
	old := tree("old", "a", 1000)
	w := newWorld(t, old)
	w.external(w.Etcd(), "a", "b")
	b := w.host("b")

	for path := range old {
		w.repo.Git("rm", path)
	}
	w.repo.Git("commit", "-qm", "Rename the units", "-m", "Steward-Approve: removal")
	w.deploy(b, tree("new", "b", 2000))
	for _, shared := range []string{"command", "state", "port"} {
		if got, want := w.history(b, shared), "start old, stop old, start new"; got != want {
			t.Errorf("the unit that kept its %s did %q, want %q", shared, got, want)
		}
	}
}
