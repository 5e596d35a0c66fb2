package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"steward/internal/view"
	"steward/testenv"
)

// exclusiveService holds a lock that all hosts share for as long as any of its processes lives, and
// records "overlap" if another host has it. It ignores SIGTERM and its ExecStop= hangs.
const exclusiveService = `[Service]
ExecStart=/bin/sh -c 'trap "" TERM; exec 9>/shared/%n.lock; flock -n 9 || echo overlap >>/shared/%n; \
  echo %H $$STEWARD_FENCING_TOKEN >>/shared/%n; exec sleep infinity'
ExecStop=/bin/sleep infinity
ExecStop=/bin/sleep infinity
`

func freeze(h *testenv.Host) {
	h.Must("systemctl", "kill", "--kill-who=main", "--signal=STOP", testenv.StewardUnit)
}

func thaw(h *testenv.Host) {
	_, _ = h.Run("systemctl", "kill", "--kill-who=main", "--signal=CONT", testenv.StewardUnit) // the watchdog may have been quicker
}

// killForGood kills stewardd and keeps systemd from starting it again.
func killForGood(h *testenv.Host) {
	h.WriteFile("/run/systemd/system/stewardd.service.d/dead.conf", "[Service]\nRestart=no\n", 0o644)
	h.Must("systemctl", "daemon-reload")
	h.Signal(testenv.StewardUnit, syscall.SIGKILL)
}

func TestFencedUnitIsDeadBeforeItsSuccessorStarts(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct{ begin, end func(*testenv.Host) }{
		"cut off":         {(*testenv.Host).CutOff, (*testenv.Host).Reconnect},
		"stewardd killed": {killForGood, (*testenv.Host).RestartSteward},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, files{
				"units/db.service":   exclusiveService,
				"units/tick.timer":   "[Timer]\nOnActiveSec=1h\n[X-Steward]\nMachineOf=db.service\n",
				"units/tick.service": "[Service]\nType=oneshot\nExecStart=/bin/true\n",
				"units/x.service":    service("Global=true"),
			})
			w.external(w.Etcd(), "a", "b")
			old, globals := w.host(w.where("db.service")), w.runs("x.*")
			next := w.other(old)
			w.contains(next.MustSteward("plan", workTree(next, files{"units/db.service": exclusiveService}, nil), "--live", "--without-etcd"), "1 to stop")

			fault.begin(old)
			w.awaitLost(next, old.Name)
			w.contains(next.MustSteward("status"), "waiting out its fence for another")
			w.contains(next.MustSteward("why", "db.service"), "waiting out its fence for another")
			w.awaitOn("db.service", next.Name)
			w.awaitOn("tick.timer", next.Name)
			for _, unit := range []string{"db.service", "tick.service"} {
				if _, err := old.Run("systemctl", "start", unit); err == nil {
					t.Fatalf("%s could be started by hand on the lost machine", unit)
				}
			}

			fault.end(old)
			w.converged(old, 2)
			w.undisturbed("x.*", globals)
			runs := regexp.MustCompile(fmt.Sprintf(`^%s (\d+), %s (\d+)$`, old.Name, next.Name)).FindStringSubmatch(w.history(next, "db.service"))
			if runs == nil {
				t.Fatalf("db.service did %q", w.history(next, "db.service"))
			}
			first, _ := strconv.ParseInt(runs[1], 10, 64)
			if second, _ := strconv.ParseInt(runs[2], 10, 64); second <= first {
				t.Fatalf("the fencing token went from %d to %d", first, second)
			}
		})
	}
}

var mixedUnits = files{
	"units/x-global.service": service("Global=true"),
	"units/x-web@.service":   service("Replicas=6"),
	"units/x-data.service":   with(service("MachineOf=x-apps.slice"), "StateDirectory=data", "Slice=x-apps.slice"),
	"units/x-apps.slice":     "[Slice]\nTasksMax=100\n[X-Steward]\nHealthyAfter=0\nMachineMetadata=hostname=b\n",
	"units/fenced@.service":  service("Instances=one two three"),
}

func TestEtcdOutageStopsOnlyFencedUnitsAndMovesNothing(t *testing.T) {
	w := newWorld(t, mixedUnits)
	etcd := w.Etcd()
	hosts := w.external(etcd, "a", "b", "c")
	places := func() []string { return happened(nil, w.runs("[xf][-e]*")) }
	before, placed := w.runs("x-*"), places()

	etcd.Freeze()
	w.Await("the fenced units have stopped", func() bool { return len(w.runs("fenced@*")) == 0 })
	w.undisturbed("x-*", before)

	rebooted := w.host(w.where("x-data.service"))
	rebooted.PowerOff()
	rebooted.PowerOn()
	repaired := w.other(rebooted)
	repaired.Must("systemctl", "stop", "x-global.service")
	w.Await("all else is back without etcd", func() bool { return len(w.runs("x-*")) == len(before) })
	w.contains(rebooted.MustSteward("status"), "stale", "fenced: this machine holds no lease")
	before = w.runs("x-*")

	late := w.other(rebooted, repaired)
	freeze(late)
	etcd.Thaw()
	w.awaitLost(rebooted, late.Name)
	thaw(late)
	w.converged(hosts[0], 3)
	w.undisturbed("x-*", before)
	if after := places(); !slices.Equal(after, placed) {
		t.Fatalf("units moved:\nbefore %q\nafter  %q", placed, after)
	}
}

func TestLosingOneServerStopsNothingElsewhere(t *testing.T) {
	w := newWorld(t, files{"units/x@.service": service("Instances=1 2 3 4", "Failover=fenced", "Conflicts=x@*")})
	c := w.cluster("a", "b", "c")
	d := c.Join("d")
	w.converged(d, 4)
	for _, victim := range c.Hosts[:3] { // one of them leads etcd
		before := w.runs("x@*")
		delete(before, victim.ActiveUnits("x@*")[0]+" on "+victim.Name)
		victim.PowerOff()
		w.awaitLost(d, victim.Name)
		victim.PowerOn()
		w.converged(victim, 4)
		if after := happened(before, w.runs("x@*")); len(after) != 1 || !strings.HasPrefix(after[0], "start") {
			t.Fatalf("losing %s caused %q", victim.Name, after)
		}
	}
}

func TestRebootingTheOnlyServerStopsNothingElsewhere(t *testing.T) {
	w := newWorld(t, files{"units/x.service": service("MachineMetadata=hostname=b"), "units/web@.service": service("Replicas=2")})
	c := w.cluster("a")
	a, b := c.Hosts[0], c.Join("b")
	w.awaitOn("x.service", "b")
	before := w.runs("x.*")

	a.Shutdown()
	w.Consistently("x.service outlives the usual fence delay", 12*time.Second, func() bool { return b.Active("x.service") })
	a.PowerOn()
	w.converged(b, 2)
	w.undisturbed("x.*", before)
	w.runsOn("web@1.service", "a")
}

func TestPlannedStopKeepsUnitsAndShutdownHandsThemOver(t *testing.T) {
	w := newWorld(t, files{"units/x-db.service": recorded(), "units/x-web@.service": service("Replicas=2")})
	w.external(w.Etcd(), "a", "b")
	old, before := w.host(w.where("x-db.service")), w.runs("x-*")
	next := w.other(old)

	old.StopSteward()
	w.awaitLost(next, old.Name)
	w.contains(next.MustSteward("status"), "stewardd is stopped on "+old.Name)
	w.contains(w.fails(next, "forget", old.Name), "x-db.service may still be running")
	w.Consistently("x-db.service outlives the fence delay", 12*time.Second, func() bool { return old.Active("x-db.service") })
	old.StartSteward()
	w.converged(next, 2)
	w.undisturbed("x-*", before)

	old.Shutdown()
	s := w.converged(next, 1)
	w.runsOn("x-db.service", next.Name)
	if !slices.ContainsFunc(s.Machines, func(m view.Machine) bool { return m.Presence == view.Left }) || strings.Contains(next.Journal(testenv.StewardUnit), "machine lost") {
		t.Fatalf("the shutdown passed for a loss: %+v", s.Machines)
	}
}

func TestManualUnitMovesOnlyWhenTold(t *testing.T) {
	w := newWorld(t, files{"units/db.service": with(recorded(), "StateDirectory=db")})
	w.external(w.Etcd(), "a", "b")
	a, b := w.host("a"), w.host("b")
	w.runsOn("db.service", "a")

	w.deploy(b, files{"machines/a.yaml": "state: drained\n"})
	w.runsOn("db.service", "a")
	w.contains(b.MustSteward("status"), "Failover=manual")

	b.MustSteward("move", "db", "b", "--force")
	b.MustSteward("wait")
	w.contains(w.fails(b, "move", "db.service", "a"), "drained")

	// A machine that was forgotten must not start, from its disk, what has gone elsewhere.
	w.deploy(b, files{"machines/a.yaml": ""})
	b.PowerOff()
	w.awaitLost(a, "b")
	a.MustSteward("forget", "b")
	w.awaitOn("db.service", "a")
	b.PowerOn()
	w.converged(b, 2)
	if got, want := w.history(a, "db.service"), "start a, stop a, start b, start a"; got != want {
		t.Fatalf("db.service did %q, want %q", got, want)
	}
}

func TestMassLossIsWaitedOut(t *testing.T) {
	w := newWorld(t, files{"units/web@.service": service("Replicas=3")})
	hosts := w.external(w.Etcd(), "a", "b", "c")
	leader, before := w.host(w.status(hosts[0]).Leader), w.runs("web@*")
	cut := slices.DeleteFunc(hosts, func(h *testenv.Host) bool { return h == leader })
	for _, h := range cut {
		h.CutOff()
	}
	for _, h := range cut {
		w.awaitLost(leader, h.Name)
	}
	w.awaitStatus(leader, "the loss is put down to the network", func(s view.Status) bool { return strings.Contains(fmt.Sprint(s.Units), "more likely the network") })
	w.Heal()
	w.converged(leader, 3)
	w.undisturbed("web@*", before)
}

func TestReplacedOrRenamedHostRunsNothingTwice(t *testing.T) {
	w := newWorld(t, files{"units/db.service": service("MachineID=b"), "units/x.service": service("Global=true")})
	etcd := w.Etcd()
	hosts := w.external(etcd, "a", "b")
	a, b := hosts[0], hosts[1]
	flags, before := []string{"--repo", w.repo.URL, "--etcd-endpoints", etcd.URL}, w.runs("db.*")

	b.StopSteward()
	b.Must("hostname", "renamed")
	b.StartSteward()
	w.converged(b, 2)
	w.undisturbed("db.*", before)

	b.PowerOff()
	w.awaitLost(a, "b")
	a.MustSteward("forget", "b")
	w.Boot("c").StartSteward(append(flags, "--name", "b")...)
	w.awaitOn("db.service", "c")
	b.PowerOn()
	w.awaitOn("x.service", "a b c") // from its saved assignment
	w.runsOn("db.service", "c")
}
