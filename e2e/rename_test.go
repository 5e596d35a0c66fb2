package e2e

import (
	"strings"
	"testing"

	"steward/testenv"
)

func TestARenamedMachineKeepsItsUnitsAndItsData(t *testing.T) {
	stateful := func(dir string, options ...string) string { return with(recorded(options...), "StateDirectory="+dir) }
	w := newWorld(t, files{
		"machines/b.yaml":      "roles: [db]\n",
		"units/x-db.service":   stateful("db", "Role=db"),
		"units/x-lock.service": recorded("MachineID=b", "Failover=fenced"),
		"units/old.service":    stateful("old", "Role=db"),
		"units/each@.service":  service("Global=true"),
	})
	c := w.cluster("a", "b", "c")
	a, b := c.Host("a"), c.Host("b")
	a.MustSteward("meta", "set", "b", "kept=yes")
	w.deploy(a, files{"units/old.service": stateful("old", "State=inactive")})
	before := w.runs("x-*")
	startAs := func(h *testenv.Host, name string) { h.StartSteward(append([]string{"--name", name}, c.Flags...)...) }
	staysB := func(name, why string) {
		t.Helper()
		startAs(b, name)
		w.converged(b, 3)
		w.contains(strings.Join(w.machine(a, "b").Sentences, "\n"), `"`+name+`"`, why)
		w.undisturbed("x-*", before)
	}

	staysB("a", "another machine")
	staysB("db-1", "machines/b.yaml")
	w.deploy(a, files{"machines/db-1.yaml": "roles: [db]\n"})
	staysB("db-1", "x-lock.service")
	w.deploy(a, files{"units/x-lock.service": recorded("MachineID="+strings.TrimSpace(b.Must("cat", "/etc/machine-id")), "Failover=fenced")})

	// After a kill its lease is still there, and its fence has not been made longer.
	b.InstallSteward(append([]string{"--name", "db-1"}, c.Flags...)...)
	b.Must("sh", "-c", "systemctl daemon-reload && systemctl kill --signal=KILL "+testenv.StewardUnit)
	w.awaitOn("each@db-1.service", "b")
	w.awaitOn("each@b.service", "")
	s := w.converged(a, 3)
	if renamed := w.machine(a, "db-1"); len(s.Machines) != 3 || renamed.Metadata["kept"] != "yes" || len(renamed.Sentences) > 0 {
		t.Fatalf("after the rename: %+v", s.Machines)
	}
	w.undisturbed("x-*", before)

	// A crash after the store's records have moved leaves the old name on disk, and a note of the attempt.
	b.StopSteward()
	b.Must("sed", "-i", `s/"name":"db-1"/"name":"b"/`, "/var/lib/steward/assignment.json")
	b.WriteFile("/var/lib/steward/renaming.json", `{"format":1,"state":"db-1"}`, 0o600)

	// The name lasts without the setting, and the data of a unit that was off has gone with it.
	b.StartSteward(c.Flags...)
	w.deploy(a, files{"units/old.service": stateful("old")})
	w.runsOn("old.service", "b")
	w.contains(a.MustSteward("why", "old"), "db-1")
	w.undisturbed("x-*", before)
}

func TestALoneMachineIsRenamed(t *testing.T) {
	w := newWorld(t, files{"units/x-db.service": with(service(), "StateDirectory=db")})
	a := w.lone()
	before := w.runs("x-*")
	a.MustSteward("snapshot", "/var/backup.db")
	a.WriteFile("/etc/steward/stewardd.yaml", "name: db-1\n", 0o600)
	a.RestartSteward()
	if s := w.converged(a, 1); len(s.Machines) != 1 || s.Leader != "db-1" || s.Recovering {
		t.Fatalf("after the rename: %+v", s)
	}
	w.undisturbed("x-*", before)

	// A snapshot from before has the old name, as a machine that is away.
	a.StopSteward()
	a.MustSteward("restore", "/var/backup.db")
	a.StartSteward()
	w.awaitLost(a, "a")
	a.MustSteward("forget", "a")
	w.converged(a, 1)
	w.undisturbed("x-*", before)
}
