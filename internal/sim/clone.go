package sim

import (
	"maps"
	"slices"
	"time"

	"steward/internal/record"
)

// A twin is a host that was booted from a copy of a client's disk. It is not among the world's hosts, so no
// other fault strikes it, and it is switched off before its round ends.
//
// docs/failures.md names what no wait can cover. So the store loses no record while a twin runs, and a storm
// may run a twin's unfenced units twice.

func (h *host) markEnded(boot string) {
	if h.disk != diskReadOnly {
		h.endedBoots = append(slices.Clip(h.endedBoots), boot)
	}
}

// reclaim vouches for a host that needs it. No twin may be running.
func reclaim(w *world, h *host) {
	if h.daemon != nil && h.daemon.refusal.Code == record.EarlierBootMayRun {
		w.command("reclaims %s", h.name)
		h.markEnded(h.daemon.refusal.Value)
	}
}

// bootTwin runs a twin of a host for a time.
func (w *world) bootTwin(h *host, d time.Duration) {
	w.fault("a clone of %s runs for %s", h.name, d)
	twin := &host{
		w: w, name: h.name, index: h.index, installs: h.installs, upgraded: h.upgraded, foreign: h.foreign, tier: h.tier,
		saved: h.readSaved(), clone: slices.Clone(h.clone), endedBoots: h.endedBoots, stamps: maps.Clone(h.stamps),
	}
	w.twins++
	twin.powerOn()
	w.until(d, func() {
		twin.powerOff()
		w.twins--
	})
}

// cloneable reports whether a host is a client that the store has whole and present records of.
func (w *world) cloneable(h *host) bool {
	state := w.store.state
	known := state.Machines[h.name].ID == h.id() && state.Assignments[h.name].Exists() && state.Assignments[h.name].Epoch == state.Head.Epoch
	return known && !h.isServer() && state.Head.Store == state.Store && !state.Head.Recovering && len(state.Unreadable) == 0
}

// cloneHost boots a twin in the middle of a storm, and often takes the original's lease away meanwhile.
func cloneHost(w *world) {
	h := w.victim()
	if !w.cloneable(h) {
		return
	}
	w.history.Round().Cloned = append(w.history.Round().Cloned, h.name)
	w.bootTwin(h, time.Minute+w.lasting())
	w.until(w.between(0, 20*time.Second), func() {
		w.lastVictim = h
		pick(w, cutOff, killDaemon, stopDaemon, freezeDaemon, reboot)(w)
	})
}

// cloneInCalm boots a twin while nothing else is amiss, and takes the original's stewardd away. Not even an
// unfenced unit may then run twice.
func (w *world) cloneInCalm() {
	h := w.victim()
	if !w.cloneable(h) {
		return
	}
	d := pick(w, time.Minute, 7*time.Minute)
	w.bootTwin(h, d)
	if w.chance(50) {
		w.runFor(w.between(0, 20*time.Second))
		stopDaemonFor(w, h, d)
	} else {
		w.runFor(20 * time.Second) // The twin needs this long to know that it is no reboot.
		w.fault("%s is cut off for %s", h.name, d)
		w.raise(&h.cuts, d)
	}
	w.runFor(d)
}
