package sim

import (
	"slices"
	"time"

	"steward/internal/sim/history"
	"steward/internal/sim/worktree"
)

// begin boots the cluster on its first commit.
func (w *world) begin() {
	w.history.Rounds = []history.Round{{Kind: history.Storm}}
	w.store.checkQuorum()
	w.commitOn(draft{mustRead(w.author.Tree), "begin"})
	for _, h := range w.hosts {
		w.until(w.between(0, time.Second), h.powerOn)
	}
	w.settle()
}

func (w *world) playRound() {
	kind := pick(w, history.Storm, history.Storm, history.Storm, history.Storm, history.Breeze, history.Releases, history.Outage)
	if w.calm && w.chance(85) {
		kind = history.Releases
	}
	w.runFor(time.Millisecond) // Every moment must belong to one round.
	w.logf("ROUND", "%s", kind)
	w.history.Rounds = append(w.history.Rounds, history.Round{Kind: kind, From: w.elapsed})
	switch kind {
	case history.Storm:
		if w.chance(10) {
			w.cloneInCalm()
		}
		w.storm()
	case history.Breeze:
		w.breeze()
	case history.Releases:
		w.releases()
	case history.Outage:
		w.outage()
	}
	w.settle()
}

// storm deals overlapping faults and commands at the seed's rates.
func (w *world) storm() {
	total := 0
	for _, weight := range w.weights {
		total += weight
	}
	pace := pick(w, 50*time.Millisecond, time.Second, 5*time.Second, 15*time.Second)
	for range 2 + w.random.IntN(30) {
		draw, i := w.random.IntN(total), 0
		for ; draw >= w.weights[i]; i++ {
			draw -= w.weights[i]
		}
		stormActions[i](w)
		w.runFor(w.between(0, pick(w, pace, pace, 20*time.Millisecond)))
		if w.chance(20) {
			w.look()
		}
	}
}

// breeze deals harmless faults, one after the other.
func (w *world) breeze() {
	for range 1 + w.random.IntN(6) {
		pick(w, breezeActions...)(w)
		w.runFor(time.Second)
		// The end of one fault may be drawn only once its first step is over, as with a server's slow stop.
		for w.elapsed < w.faultsEnd {
			w.runFor(w.faultsEnd - w.elapsed)
		}
		w.runFor(quietFor)
		mendRecords(w)
		w.runFor(2 * time.Second)
	}
}

// outage takes one host away for long enough that its units must fail over, or most hosts for too
// short a time. Either way the store keeps its quorum.
func (w *world) outage() {
	spare := w.hosts[min(w.servers, 2):]
	if w.servers == 0 && len(w.hosts) > 2 && w.chance(30) {
		w.loseMost(spare[1:])
		return
	}
	r := w.beginRelease()
	r.Outage = true
	pick(w, w.loseOne, w.loseOne, w.loseBriefly, w.loseOverAndOver, w.rebootOne, w.drainAndReboot)(pick(w, spare...))
	w.runFor(time.Minute)
	w.rest()
	r.After = w.survey()
}

// loseBriefly cuts a host off until its replicas are just being replaced.
func (w *world) loseBriefly(lost *host) {
	d := w.between(5*time.Second, 10*time.Second)
	w.fault("%s is cut off for %s", lost.name, d)
	w.raise(&lost.cuts, d)
}

// failsOver reports whether a copy must move to any active host when its own is lost.
func (w *world) failsOver(unit string) bool {
	movable := slices.Contains([]worktree.Kind{worktree.Replicas, worktree.Fenced, worktree.Instances}, worktree.KindOf(unit))
	return movable && !w.author.Names(unit) && slices.ContainsFunc(w.author.Families(), func(f worktree.Family) bool {
		return slices.Contains(f.Units, unit) && !f.Constrained()
	})
}

func (w *world) loseOne(lost *host) {
	var movable []string
	w.eachUnit(func(h *host, u *unit) {
		if h == lost && u.serves() && w.failsOver(u.Name) {
			movable = append(movable, u.Name)
		}
	})
	d := lost.fenceDelay() + time.Minute
	w.fault("%s loses power for %s", lost.name, d)
	lost.powerOff()
	w.runFor(d)
	w.noteStranded(lost, movable)
	lost.powerOn()
}

func (w *world) loseMost(lost []*host) {
	const lasts = 50 * time.Second
	w.fault("most hosts are cut off for %s", lasts)
	for _, h := range lost {
		w.raise(&h.cuts, lasts)
	}
	before := len(w.history.Runs)
	w.runFor(lasts)
	w.history.Round().Hasty = slices.Clone(w.history.Runs[before:])
}
