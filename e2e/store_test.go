package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"steward/internal/view"
	"steward/testenv"
)

var lastingUnits = files{"units/x-web@.service": service("Replicas=3"), "units/x-db@.service": service("Instances=one two", "Failover=manual")}

// recovers checks that a cluster whose store has lost its memory adopts what runs, and waits for resume.
func (w *world) recovers(h *testenv.Host, alive int, before map[string]string) {
	w.t.Helper()
	w.awaitStatus(h, "the loss is noticed", func(s view.Status) bool { return s.Recovering })
	w.converged(h, alive)
	w.undisturbed("x-*", before)

	w.repo.Push(files{"units/new.service": service()})
	h.MustSteward("sync")
	w.awaitStatus(h, "a new one-copy unit waits", func(s view.Status) bool { return strings.Contains(fmt.Sprint(s.Units), "stewardd resume") })
	w.runsOn("new.service", "")
	h.MustSteward("resume")
	h.MustSteward("wait", "--timeout", "1m")
	w.undisturbed("x-*", before)
}

func TestWipedStoreAdoptsWhatRuns(t *testing.T) {
	t.Parallel()
	for name, wipe := range map[string]func(*testenv.Etcd){
		"data removed": (*testenv.Etcd).Wipe,
		"keys deleted": func(etcd *testenv.Etcd) { etcd.Call("kv/deleterange", `{"key":"AA==","range_end":"AA=="}`) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lastingUnits)
			etcd := w.Etcd()
			w.external(etcd, "c") // so that a fresh plan would differ
			hosts := w.external(etcd, "a", "b")
			before := w.runs("x-*")
			wipe(etcd)
			w.recovers(hosts[0], 3, before)
		})
	}
}

func TestCompactedWatchAndFullQuota(t *testing.T) {
	w := newWorld(t, lastingUnits)
	etcd := w.Etcd()
	hosts := w.external(etcd, "a", "b")
	a, b := hosts[0], hosts[1]
	before := w.runs("x-*")

	b.StopSteward()
	w.awaitLost(a, "b")
	b.StartSteward()
	w.converged(b, 2)
	freeze(b)
	w.repo.Push(files{"units/missed.service": service("Global=true")})
	a.MustSteward("sync")
	etcd.Call("kv/compaction", fmt.Sprintf(`{"revision":%d}`, etcd.Revision()))
	etcd.Stop()
	etcd.Start()
	thaw(b)
	w.awaitOn("missed.service", "a b")

	etcd.Call("maintenance/alarm", `{"action":"ACTIVATE","alarm":"NOSPACE","memberID":1}`)
	w.contains(w.fails(a, "meta", "set", "a", "k=v"), "quota is full")
	w.awaitStatus(a, "the alarm shows", func(s view.Status) bool { return strings.Contains(s.StoreProblem, "quota is full") })
	w.repo.Push(files{"units/later.service": service("Global=true")})
	etcd.Call("maintenance/alarm", `{"action":"DEACTIVATE","alarm":"NOSPACE","memberID":1}`)
	w.awaitOn("later.service", "a b")
	w.undisturbed("x-*", before)
}

func TestSnapshotAndRestoreLeadBackFromALostQuorum(t *testing.T) {
	w := newWorld(t, lastingUnits)
	c := w.cluster("a", "b", "c")
	a := c.Host("a")
	a.MustSteward("meta", "set", "b", "kept=yes")
	a.MustSteward("snapshot", "/var/backup.db")
	from := w.where("x-db@one.service")
	a.MustSteward("move", "x-db@one", w.other(w.host(from)).Name) // the snapshot does not know of this
	a.MustSteward("wait")
	before := w.runs("x-*")

	for _, h := range c.Hosts {
		h.StopSteward()
		h.Must("rm", "-r", "/var/lib/steward/etcd")
	}
	a.MustSteward(slices.Concat([]string{"restore", "/var/backup.db"}, c.Flags)...)
	for _, h := range c.Hosts {
		h.StartSteward()
	}
	w.recovers(a, 3, before)
	if got := w.machine(a, "b").Metadata["kept"]; got != "yes" {
		t.Fatalf("the runtime value came back as %q", got)
	}
}

func TestOneMachineGrowsToThreeAndReplacesServers(t *testing.T) {
	w := newWorld(t, files{"units/x-db.service": service(), "units/x-web@.service": service("Replicas=2")})
	a := w.lone()
	a.MustSteward("meta", "set", "a", "kept=yes")
	before := w.runs("x-*")
	a.MustSteward("keygen", testenv.KeyFile)
	key, _ := a.ReadFile(testenv.KeyFile)
	serve := func(servers ...*testenv.Host) {
		var ips []string
		for _, h := range servers {
			ips = append(ips, h.IP)
		}
		for _, h := range servers {
			h.WriteFile(testenv.KeyFile, key, 0o600)
			h.StartSteward("--repo", w.repo.URL, "--key-file", testenv.KeyFile, "--servers", strings.Join(ips, ","), "--fence-delay", "1m")
		}
		for _, h := range servers {
			if s := w.converged(h, 3); s.Recovering || w.machine(h, "a").Metadata["kept"] != "yes" {
				t.Fatalf("%s is in another cluster: %+v", h.Name, s)
			}
		}
		w.undisturbed("x-*", before)
	}

	b, c := w.Boot("b"), w.Boot("c")
	serve(a, b, c)

	b.StopSteward()
	b.Must("rm", "-r", "/var/lib/steward")
	serve(b, a, c) // wiped, and listed first

	c.PowerOff()
	serve(w.Boot("d"), a, b)
}

func TestFullDiskAndReexecLoseNothing(t *testing.T) {
	w := newWorld(t, files{"units/x.service": service("Global=true"), "units/web.service": service("Global=true"), "units/db.service": service("Role=db")})
	a := w.Boot("a")
	a.Must("sh", "-c", "mkdir -p /var/lib/steward && mount -t tmpfs -o size=4m,mode=700 tmpfs /var/lib/steward")
	etcd := w.Etcd()
	a.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", etcd.URL)
	w.joined(a)
	before := w.runs("x.*")

	_, _ = a.Run("sh", "-c", "cat /dev/zero >/var/lib/steward/filler") // until it fails
	a.Must("systemctl", "daemon-reexec")
	a.MustSteward("meta", "set", "a", "role=db")
	w.awaitOn("db.service", "a")
	w.awaitLog(a, "cannot save the assignment")
	w.repo.Push(files{"units/web.service": with(service("Global=true"), "Environment=V=2")})
	w.contains(w.fails(a, "sync"), "no space left")

	a.Must("rm", "/var/lib/steward/filler")
	a.MustSteward("wait")
	w.contains(a.Must("cat", fmt.Sprintf("/proc/%d/environ", a.PID("web.service"))), "V=2")
	w.Await("the assignment is saved again", func() bool {
		text, _ := a.ReadFile("/var/lib/steward/assignment.json")
		return strings.Contains(text, w.repo.Head())
	})
	w.undisturbed("x.*", before)

	a.StopSteward()
	a.WriteFile("/var/lib/steward/assignment.json", `{"format":99}`, 0o600)
	w.contains(w.fails(a, "run", "--repo", w.repo.LocalPath, "--etcd-endpoints", etcd.URL), "has format 99")
}
