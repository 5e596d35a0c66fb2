package sim

import (
	"slices"
	"time"
)

const (
	// A flapping host is away for longer than its fence delay, and is back before the leader has waited that out.
	flapAway = 18 * time.Second
	flapBack = 3 * time.Second
	flaps    = 4
)

func flap(w *world) { w.flapHost(w.victim()) }

// flapHost takes a host's network or power away, over and over.
func (w *world) flapHost(h *host) {
	losesPower := w.chance(30)
	w.fault("%s flaps (losing power: %v)", h.name, losesPower)
	for i := range flaps {
		w.until(time.Duration(i)*(flapAway+flapBack), func() {
			if losesPower {
				h.powerOff()
				w.until(flapAway, h.powerOn)
			} else {
				w.raise(&h.cuts, flapAway)
			}
		})
	}
}

// loseOverAndOver has a host flap, and notes the fenced units that it still has at its last return.
func (w *world) loseOverAndOver(lost *host) {
	var movable []string
	w.eachUnit(func(h *host, u *unit) {
		if h == lost && u.serves() && u.bound() && w.failsOver(u.Name) {
			movable = append(movable, u.Name)
		}
	})
	w.history.Releases[len(w.history.Releases)-1].Flapping = lost.name
	w.flapHost(lost)
	w.runFor(flaps*(flapAway+flapBack) - time.Second)
	if lost.fenceDelay() < flapAway {
		w.noteStranded(lost, movable)
	}
}

// noteStranded notes those of a lost host's units that have started on no other, although some other takes units.
func (w *world) noteStranded(lost *host, movable []string) {
	w.eachUnit(func(h *host, u *unit) {
		if h != lost && u.runs > 0 {
			movable = slices.DeleteFunc(movable, func(name string) bool { return name == u.Name })
		}
	})
	if slices.ContainsFunc(w.hosts, func(h *host) bool { return h != lost && w.author.TakesUnits(h.name) }) {
		w.history.Round().Stranded = movable
	}
}
