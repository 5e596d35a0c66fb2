package e2e

import (
	"strings"
	"testing"
	"time"

	"steward/testenv"
)

// cloneOf boots a host with another's machine ID and state directory, but a host name of its own.
func (w *world) cloneOf(original *testenv.Host, name string) *testenv.Host {
	clone := w.copyDisk(original, name)
	w.startExternal(clone)
	return clone
}

func (w *world) startExternal(h *testenv.Host) {
	h.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", w.etcd.URL)
}

func (w *world) copyDisk(original *testenv.Host, name string) *testenv.Host {
	original.Must("sh", "-c", "mkdir /shared/disk && cp -a /etc/machine-id /var/lib/steward /shared/disk")
	clone := w.Boot(name)
	clone.Must("sh", "-c", "cp /shared/disk/machine-id /etc && mv /shared/disk/steward /var/lib && rm -r /shared/disk")
	return clone
}

// giveHardware has a host's firmware name it, for the rest of its boot. Test hosts otherwise share one computer's.
func (w *world) giveHardware(h *testenv.Host, uuid string) {
	w.shell(h, "mount -t tmpfs tmpfs /sys/class; mkdir -p /sys/class/dmi/id; echo "+uuid+" >/sys/class/dmi/id/product_uuid")
}

func (w *world) awaitRefusal(h *testenv.Host, text string) {
	w.t.Helper()
	w.Await(h.Name+" says "+text, func() bool {
		out, _ := h.Steward("status")
		return strings.Contains(out, text)
	})
}

func TestCloneStartsNothingThatItsOriginalRuns(t *testing.T) {
	w := newWorld(t, files{
		"units/x-lock.service": recorded("MachineMetadata=hostname=b"),
		"units/x-db.service":   with(recorded("MachineMetadata=hostname=b"), "StateDirectory=db"),
		"units/all.service":    service("Global=true"),
	})
	hosts := w.external(w.Etcd(), "a", "b")
	a, b, before := hosts[0], hosts[1], w.runs("x-*")

	clone := w.cloneOf(b, "twin")
	w.awaitRefusal(clone, `the name "b" is in use`)
	w.contains(w.fails(clone, "reclaim"), "not waiting for another boot", "is in use")
	w.contains(w.fails(b, "reclaim"), "already has the name")
	b.StopSteward()
	w.awaitRefusal(clone, "may still be running x-db.service")
	w.awaitOn("all.service", "a b twin")
	w.Consistently("the clone starts no one-copy unit", 3*time.Second, func() bool { return len(clone.ActiveUnits("x-*")) == 0 })
	b.StartSteward()
	w.converged(a, 2)
	w.undisturbed("x-*", before)
	clone.PowerOff()

	// The store hears nothing of this shutdown, but the disk does.
	b.StopSteward()
	b.Reboot()
	w.converged(b, 2)

	// Nothing tells this one from a clone.
	b.StopSteward()
	b.PowerOff()
	b.PowerOn()
	w.awaitRefusal(b, "run `stewardd reclaim` on this host")
	w.runsOn("x-db.service", "")
	b.MustSteward("reclaim")
	w.awaitOn("x-db.service", "b")
	w.awaitOn("x-lock.service", "b")
}

func TestCloneWaitsOutItsOriginalsFence(t *testing.T) {
	w := newWorld(t, files{"units/db.service": exclusiveService})
	b := w.external(w.Etcd(), "b")[0]
	b.CutOff()
	clone := w.cloneOf(b, "twin")
	w.awaitRefusal(clone, "waiting out the lease and the fence of another boot")
	w.Await("the clone has run db.service", func() bool { return strings.Contains(w.history(clone, "db.service"), "twin") })
	if got := w.history(clone, "db.service"); strings.Contains(got, "overlap") {
		t.Fatalf("db.service did %q", got)
	}
}

// With one server, the fence is five minutes.
func TestManualUnitIsBackAfterAPowerCutBeforeTheFenceHasPassed(t *testing.T) {
	const onB = "MachineMetadata=hostname=b"
	w := newWorld(t, files{"units/lock.service": service(onB), "units/db.service": with(service(onB), "StateDirectory=db")})
	b := w.cluster("a").Join("b")
	w.awaitOn("db.service", "b")
	w.awaitOn("lock.service", "b")
	w.converged(b, 2)

	b.PowerOff()
	b.PowerOn()
	w.awaitOn("db.service", "b")
	w.runsOn("lock.service", "")
	before := w.runs("db.service")
	b.MustSteward("reclaim")
	w.awaitOn("lock.service", "b")
	w.undisturbed("db.service", before)
}

func TestCloneInOtherHardwareStartsNoManualUnit(t *testing.T) {
	w := newWorld(t, files{"units/db.service": with(service(), "StateDirectory=db"), "units/all.service": service("Global=true")})
	w.etcd = w.Etcd()
	b := w.Boot("b")
	w.giveHardware(b, "1")
	w.startExternal(b)
	w.joined(b)

	clone := w.copyDisk(b, "twin")
	w.giveHardware(clone, "2")
	clone.CutOff()
	b.CutOff()
	w.startExternal(clone)
	w.awaitOn("all.service", "b twin")
	w.awaitLog(clone, "may be a clone")
	w.Consistently("db.service runs once", time.Second, func() bool { return w.where("db.service") == "b" })

	// The clone has never seen its original renew a lease.
	clone.Reconnect()
	w.awaitRefusal(clone, "may still be running db.service")
	w.runsOn("db.service", "b")
	b.PowerOff()
	clone.MustSteward("reclaim")
	w.awaitOn("db.service", "twin")
}
