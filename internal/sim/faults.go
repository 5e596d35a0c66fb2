package sim

import (
	"maps"
	"slices"
	"time"

	"steward/internal/agent"
	"steward/internal/cluster/txn"
	"steward/internal/fence"
	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/sim/history"
)

// action is a fault or a command. It does nothing if the world gives it nothing to act on.
type action func(*world)

// stormActions are all that a storm draws from.
var stormActions = []action{
	cutPower, reboot, killDaemon, stopDaemon, freezeDaemon, replaceHost, upgradeHost, breakDisk, fillRun, crashUnit, stopByHand,
	cutOff, cutOffMany, deafen, lag, stopStore, wipeStore, restoreStore, damageRecord, damageSharedRecord, stopGit, cutOffGit,
	delayPlans, returnAtTheLastMoment, returnSlowly, moveOffBrokenDisk, endQuorum, loseHostInGrace, flap, cloneHost,
	pushEdit, pushBadEdit, pushPlacement, pushPlacement, pushAddition, pushRemoval, pushDrain, pushInvalid, pushFuture,
	pushAnything, pushAnything, pushRevert, pushRename, pushSwitch, loseKey, fireTrigger, fireTrigger, moveTimers, moveTimers,
	setLoad, setPool, setTier, moveUnit, moveUnit, restartUnit, pause, resume, approve, promote, drainHost, stopUnit, endMaintenance,
}

// breezeActions must stop, move and restart nothing, provided that each is over before the next.
var breezeActions = []action{
	restartDaemon, restartDaemon, stopQuorum, crashDaemon, blinkStore, wipeStore, damageRecord, stopGit, cutOffGit, stopByHand, pushComment, pushComment, pushInvalid, pause, pause,
	clashRoles, clashRoles,
}

// fault counts a fault, and notes it.
func (w *world) fault(format string, args ...any) {
	w.faults++
	w.logf("FAULT", format, args...)
}

// lasting draws how long a fault lasts: less than a lease, about as long as a fence, or longer.
func (w *world) lasting() time.Duration {
	return w.between(0, pick(w, 4*time.Second, 12*time.Second, 30*time.Second, 45*time.Second, 90*time.Second))
}

// until calls end after a time, and keeps the round from ending before that.
func (w *world) until(d time.Duration, end func()) {
	w.faultsEnd = max(w.faultsEnd, w.elapsed+d)
	w.after(d, end)
}

// raise adds one to a count of the faults in force, for a time.
func (w *world) raise(count *int, d time.Duration) {
	*count++
	w.store.checkQuorum()
	w.until(d, func() {
		*count--
		w.store.checkQuorum()
	})
}

// victim draws a host, with a taste for those that matter: the leader, and the one that was struck last.
func (w *world) victim() *host {
	leader := slices.IndexFunc(w.hosts, func(h *host) bool { return h.name == w.store.state.Leader() })
	switch {
	case w.lastVictim != nil && w.chance(40):
	case leader >= 0 && w.chance(25):
		w.lastVictim = w.hosts[leader]
	default:
		w.lastVictim = pick(w, w.hosts...)
	}
	return w.lastVictim
}

func cutPower(w *world) {
	h, d := w.victim(), w.lasting()
	w.fault("%s loses power for %s", h.name, d)
	h.powerOff()
	w.until(d, h.powerOn)
}

func reboot(w *world) { w.rebootOne(w.victim()) }

func (w *world) rebootOne(h *host) {
	d := w.lasting()
	if h.daemon == nil {
		return
	}
	w.fault("%s shuts down for %s", h.name, d)
	w.faultsEnd = max(w.faultsEnd, w.elapsed+agent.HandOverTime)
	h.daemon.stop(true, func() {
		h.markEnded(h.boot)
		h.powerOff()
		w.until(d, h.powerOn)
	})
}

func killDaemon(w *world) { killDaemonFor(w, pick(w, time.Second, w.lasting())) }

// crashDaemon is a crash that systemd mends within the lease.
func crashDaemon(w *world) { killDaemonFor(w, time.Second) }

func killDaemonFor(w *world, d time.Duration) {
	h := w.victim()
	w.fault("stewardd is killed on %s for %s", h.name, d)
	h.killDaemon()
	w.until(d, h.startDaemon)
}

// stopDaemon now and then outlasts the five minutes of a planned stop.
func stopDaemon(w *world) {
	stopDaemonFor(w, w.victim(), pick(w, w.lasting(), w.lasting(), w.lasting(), 6*time.Minute))
}

func restartDaemon(w *world) { stopDaemonFor(w, w.victim(), w.between(0, 30*time.Second)) }

func upgradeHost(w *world) {
	h := w.victim()
	if h.daemon != nil && h.daemon.then == nil {
		h.daemon.stop(false, func() {
			h.upgraded = true
			h.startDaemon()
		})
		w.fault("%s is upgraded", h.name)
	}
}

func stopDaemonFor(w *world, h *host, d time.Duration) {
	if h.daemon == nil {
		return
	}
	w.fault("stewardd is stopped on %s for %s", h.name, d)
	h.daemon.stop(false, func() { w.until(d, h.startDaemon) })
}

func freezeDaemon(w *world) {
	h, d := w.victim(), w.lasting()
	frozen := h.daemon
	if frozen == nil || frozen.frozen {
		return
	}
	w.fault("stewardd hangs on %s for %s", h.name, d)
	frozen.freeze(true)
	w.until(d, func() { frozen.freeze(false) })
}

// replaceHost ends a host for good. The operator forgets it, and a new host takes its name.
func replaceHost(w *world) {
	if w.store.blank() || w.twins > 0 {
		return
	}
	h, d := w.victim(), w.lasting()
	w.fault("%s is replaced after %s", h.name, d)
	h.powerOff()
	h.installs++
	w.releaseData(h.name)
	w.disksLost++
	clear(h.stamps)
	h.saved, h.clone = record.Saved{}, nil
	w.until(d, func() {
		forgetEarlierHost(w, h)
		h.powerOn()
	})
}

func breakDisk(w *world) {
	if w.store.blank() {
		return
	}
	breakDiskOf(w, w.victim(), 2*w.lasting())
}

func breakDiskOf(w *world, h *host, d time.Duration) {
	w.disksLost++
	h.disk = pick(w, diskFull, diskReadOnly)
	w.fault("the disk of %s fails (%d) for %s", h.name, h.disk, d)
	w.until(d, func() { h.disk = diskSound })
}

// loseKey leaves a host unable to decrypt secrets, until the end of the round.
func loseKey(w *world) {
	h := w.victim()
	w.fault("%s loses its key", h.name)
	h.keyless = true
}

func fireTrigger(w *world) {
	if w.fireTriggers() {
		w.command("lets timers and sockets fire")
	}
}

func fillRun(w *world) {
	h, d := w.victim(), w.lasting()
	w.fault("/run is full on %s for %s", h.name, d)
	w.raise(&h.fullRuns, d)
}

// runningUnit draws a unit that is active, or returns nil.
func (w *world) runningUnit() (*systemd, *unit) {
	s := w.victim().systemd
	if s == nil {
		return nil, nil
	}
	names := slices.DeleteFunc(s.names(), func(name string) bool { return name == fence.Unit || s.units[name].activity != active })
	if len(names) == 0 {
		return nil, nil
	}
	return s, s.units[pick(w, names...)]
}

func crashUnit(w *world) {
	if s, u := w.runningUnit(); u != nil {
		w.fault("%s crashes on %s", u.Name, s.host.name)
		s.crash(u)
	}
}

func stopByHand(w *world) {
	if s, u := w.runningUnit(); u != nil {
		w.fault("%s is stopped by hand on %s", u.Name, s.host.name)
		s.stop(u, history.ByHand, w.moment())
	}
}

func cutOff(w *world) {
	h, d := w.victim(), w.lasting()
	w.fault("%s is cut off for %s", h.name, d)
	w.raise(&h.cuts, d)
}

func cutOffMany(w *world) {
	d := w.lasting()
	w.fault("a partition lasts %s", d)
	for _, h := range w.hosts {
		if w.chance(60) {
			w.raise(&h.cuts, d)
		}
	}
}

func deafen(w *world) {
	h, d := w.victim(), w.lasting()
	w.fault("%s gets no answers for %s", h.name, d)
	w.raise(&h.deafness, d)
}

func lag(w *world) {
	h, d := w.victim(), w.lasting()
	w.fault("the network of %s lags for %s", h.name, d)
	w.raise(&h.lags, d)
}

// delayPlans holds back some of the leader's writes, often for longer than it waits for them.
func delayPlans(w *world) { delayPlansFor(w, w.lasting()) }

func delayPlansFor(w *world, d time.Duration) {
	w.fault("plans are delayed for %s", d)
	w.raise(&w.planDelays, d)
}

// returnAtTheLastMoment cuts a host off until about when the leader gives up its fenced units, while
// the leader's writes are slow. Left to chance, the two would hardly ever meet.
func returnAtTheLastMoment(w *world) {
	h := w.victim()
	copies := w.store.state.Assignments[h.name].Copies
	i := slices.IndexFunc(copies, record.Copy.Bound)
	if i < 0 {
		return
	}
	d := h.fenceDelay() + copies[i].KilledWithin + w.between(2*time.Second, 5*time.Second)
	w.fault("%s is cut off for %s", h.name, d)
	w.raise(&h.cuts, d)
	w.until(d-3*time.Second, func() { delayPlansFor(w, 5*time.Second) })
}

// returnSlowly cuts a host off until its fenced units have moved, and brings it back on a slow network.
func returnSlowly(w *world) {
	h := w.victim()
	d := h.fenceDelay() + 30*time.Second
	w.fault("%s is cut off for %s, and then lags", h.name, d)
	w.raise(&h.cuts, d)
	w.until(d, func() { w.raise(&h.lags, 20*time.Second) })
}

// moveOffBrokenDisk moves a unit from a host that cannot save that, and reboots the host out of the store's reach.
func moveOffBrokenDisk(w *world) {
	i := slices.IndexFunc(w.hosts, func(h *host) bool {
		return slices.ContainsFunc(w.store.state.Assignments[h.name].Copies, func(c record.Copy) bool { return c.Exclusive() && !c.Bound() })
	})
	if i < 0 || w.store.blank() {
		return
	}
	h := w.hosts[i]
	breakDiskOf(w, h, time.Minute)
	for _, unit := range w.store.state.Assignments[h.name].Exclusive() {
		w.move(unit)
	}
	w.until(w.between(0, 10*time.Second), func() {
		w.fault("%s reboots, and is cut off", h.name)
		w.raise(&h.cuts, 20*time.Second)
		h.powerOff()
		h.powerOn()
	})
}

func stopStore(w *world)  { stopStoreFor(w, w.lasting()) }
func blinkStore(w *world) { stopStoreFor(w, w.between(0, 3*time.Second)) }

func stopStoreFor(w *world, d time.Duration) {
	w.fault("the store is down for %s", d)
	w.raise(&w.store.outages, d)
}

// wipeStore empties the store. A new etcd with the same members has the same ID.
//
// A wiped store that only new hosts reach cannot be told from a new cluster's, as docs/failures.md says.
// So no host is without its saved assignment while the store is blank.
func wipeStore(w *world) {
	if w.hasNewHost() || w.twins > 0 {
		return
	}
	w.fault("the store is wiped")
	w.editAll() // Runtime metadata is lost.
	w.storeIDs++
	w.store.replace(pick(w, w.store.id, w.storeIDs), nil, 1)
}

// hasNewHost reports whether some host has no saved assignment, or may soon have none.
func (w *world) hasNewHost() bool {
	return slices.ContainsFunc(w.hosts, func(h *host) bool { return !h.saved.Exists() || h.disk != diskSound })
}

// backup is a snapshot of the store.
type backup struct {
	entries  map[record.Key]codec.Entry
	revision int64
}

// restoreStore takes a snapshot, or restores the one that it took last.
func restoreStore(w *world) {
	if w.store.blank() || w.twins > 0 {
		return
	}
	if w.backup == nil {
		w.backup = &backup{maps.Clone(w.store.entries), w.store.state.Revision}
		return
	}
	w.fault("the store is restored to revision %d", w.backup.revision)
	w.history.Round().Rewound = true
	w.storeIDs++
	w.store.replace(w.storeIDs, w.backup.entries, w.backup.revision)
	w.backup = nil
}

// damageRecord spoils one of a machine's records, or gives it a format from the future.
func damageRecord(w *world) {
	key := pick(w, record.MachineKind, record.ReportKind, record.AssignmentKind, record.OverrideKind).Of(w.victim().name)
	if _, exists := w.store.entries[key]; !exists || len(w.store.state.Unreadable) > 0 || w.twins > 0 {
		return
	}
	w.fault("%s is damaged", key)
	w.store.apply([]txn.Op{{Key: key, Value: []byte(pick(w, `{"format":1,"record":[`, `{"format":99,"record":{}}`))}})
}

// damageSharedRecord spoils a record that is no single machine's.
func damageSharedRecord(w *world) {
	keys := []record.Key{record.HeadKey, record.IntentKey}
	for _, name := range slices.Sorted(maps.Keys(w.store.state.Rollouts)) {
		keys = append(keys, record.RolloutKind.Of(name))
	}
	key := pick(w, keys...)
	if w.store.blank() || key == record.HeadKey && (w.hasNewHost() || w.twins > 0) {
		return
	}
	w.fault("%s is damaged", key)
	w.store.apply([]txn.Op{{Key: key, Value: []byte("{")}})
}

func stopGit(w *world) {
	d := 2 * w.lasting()
	w.fault("Git is down for %s", d)
	w.raise(&w.git.outages, d)
}

func cutOffGit(w *world) {
	h, d := w.victim(), 2*w.lasting()
	w.fault("%s cannot reach Git for %s", h.name, d)
	w.raise(&h.gitCuts, d)
}
