package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"steward/internal/record"
	"steward/internal/sim/worktree"
	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest"
)

const (
	// convergeWithin is far more than the longest wait that steward has, which is a planned stop's.
	convergeWithin = 20 * time.Minute
	// lookEvery is how often the operator looks at the status.
	lookEvery = 2 * time.Second
	// quietFor is how long the store must have been at rest for the cluster to count as converged. It
	// outlasts a lease and the slowest message, so that no loss is still to be noticed.
	quietFor = 15 * time.Second
	// idleFor is how long the cluster must then stay at rest.
	idleFor = 10 * time.Second
)

// look reads the status, and notes anything that it leaves unexplained.
func (w *world) look() view.Status {
	v := w.view()
	status, round := v.Status(), w.history.Round()
	shown := map[string]bool{}
	for _, c := range status.Units {
		shown[c.Unit] = true
		stuck := c.State == record.Waiting || c.State == record.Unknown || c.Behind || c.Tone() == view.Bad
		if stuck && !words.Knows(c.Cause) {
			round.Unexplained = append(round.Unexplained, fmt.Sprintf("%s on %s, which is %s at %.3f", c.Unit, c.Machine, c.Label(), w.elapsed.Seconds()))
		}
	}
	for _, u := range status.Unplaced {
		shown[u.Unit] = shown[u.Unit] || words.Knows(u.Cause)
	}
	if status.Converged || status.Verdict == view.NotAllPlaced {
		for _, u := range v.Repo.Units {
			if !shown[u.Name] && u.State != manifest.Inactive && !u.Use.OnDemand {
				round.Unexplained = append(round.Unexplained, u.Name+", which is nowhere")
			}
		}
	}
	return status
}

// settle ends a round. It lets the faults run out, does what the status asks of an operator until the
// cluster has converged, and then checks that it stays so.
func (w *world) settle() {
	for w.runFor(time.Second); w.elapsed <= w.faultsEnd; {
		w.runFor(w.faultsEnd - w.elapsed + time.Second)
	}
	w.repair()
	round := w.history.Round()
	var status view.Status
	for end := w.elapsed + convergeWithin; ; w.runFor(lookEvery) {
		status = w.look()
		if w.converged(status) {
			// The end of an exclusion may start a move, and that is part of this round.
			left := w.exclusionsEnd().Sub(w.now())
			if left < 0 {
				break
			}
			end += left
			w.faultsEnd = w.elapsed + left
			w.runFor(left)
			continue
		}
		if w.elapsed > end {
			round.Unsettled = describeTrouble(status)
			break
		}
		w.steer(status)
	}
	round.Calm = w.elapsed
	w.runFor(idleFor)
	round.To = w.elapsed

	for _, c := range status.Units {
		round.Wanted = append(round.Wanted, fmt.Sprintf("%s/%.4s on %s", c.Unit, c.Hash, c.Machine))
		isTheHosts := slices.ContainsFunc(w.hosts, func(h *host) bool { return h.name == c.Machine && slices.Contains(h.foreign, c.Unit) })
		if isTheHosts && w.author.Get("units/"+c.Unit, "X-Steward TakeOver") == "" {
			round.Trespasses = append(round.Trespasses, c.Unit)
		}
	}
	w.eachUnit(func(h *host, u *unit) {
		if u.activity == active || u.activity == finished || !u.Content.Start && u.activity != failed {
			round.Found = append(round.Found, fmt.Sprintf("%s/%.4s on %s", u.Name, u.inForce, h.name))
		}
	})
	slices.Sort(round.Wanted)
	slices.Sort(round.Found)
}

// repair gives hosts their keys back, and pushes a commit that is valid, that every host understands, and whose units all work.
func (w *world) repair() {
	for _, h := range w.hosts {
		h.keyless = false
		if h.systemd != nil {
			h.systemd.wake()
		}
	}
	if !w.author.Faulty() && !w.futuristic && w.git.tip().Repo != nil {
		return
	}
	w.author.Mend()
	w.futuristic = false
	w.commit(draft{mustRead(w.author.Tree), "repair"})
	w.sync()
}

// steer does what the status asks of an operator.
func (w *world) steer(status view.Status) {
	for _, h := range w.hosts {
		// A fault that strikes a daemon while it is ending takes with it the plan to start it again.
		if w.elapsed > w.faultsEnd {
			h.powerOn()
			h.startDaemon()
		}
		forgetEarlierHost(w, h)
		reclaim(w, h)
		if pool := w.store.state.Overrides[h.name].Values["pool"].Value; pool != nil && *pool == worktree.BadPool {
			w.editAll()
			w.override(h, "pool", nil, 0)
		}
	}
	mendRecords(w)
	endMaintenance(w)
	w.retryTriggered()
	w.dropStuckLinks(status)
	w.dropHopelessWaits(status)
	approve(w)
	if w.awaitsPromotion() {
		w.promote()
	}
	if status.Pause != nil || status.Recovering || !w.store.state.Damage(record.IntentKey).IsZero() {
		resume(w)
	}
	for _, r := range status.Rollouts {
		// A good version can be quarantined because its hosts failed. The manual says to retry it.
		if r.Failure != nil && status.Commit == w.git.tip().ID && len(w.store.state.Intent.Restarts) == 0 {
			w.restart(r.Units[0])
		}
	}
}

func (w *world) converged(status view.Status) bool {
	state := w.store.state
	if status.Verdict != view.Live && status.Verdict != view.NotAllPlaced {
		return false
	}
	allIn := !slices.ContainsFunc(w.hosts, func(h *host) bool { return h.daemon == nil || h.daemon.session == nil || !state.Alive(h.name) })
	expiring := slices.ContainsFunc(w.hosts, func(h *host) bool { return state.Overrides[h.name].Values["load"].TTL != 0 })
	quiet := w.elapsed-max(w.faultsEnd, w.history.Writes[len(w.history.Writes)-1].At) > quietFor
	return allIn && quiet && !expiring && status.Commit == w.git.tip().ID && len(state.Unreadable) == 0 && state.Maintenance.IsZero()
}

// exclusionsEnd is when no machine is ruled out for a unit any more.
func (w *world) exclusionsEnd() time.Time {
	end := origin
	for _, h := range w.hosts {
		for _, e := range w.store.state.Assignments[h.name].Exclusions {
			if e.Until.After(end) {
				end = e.Until
			}
		}
	}
	return end
}

func describeTrouble(status view.Status) string {
	lines := []string{fmt.Sprintf("%s at %.7s", status.Verdict, status.Commit)}
	for _, n := range status.Notices {
		lines = append(lines, n.Reason)
	}
	for _, r := range status.Rollouts {
		lines = append(lines, r.Reason)
	}
	for _, m := range status.Machines {
		lines = append(lines, fmt.Sprint(m.Name, " is ", m.Presence, " ", m.Sentences))
	}
	for _, c := range status.Units {
		if !c.Settled {
			lines = append(lines, fmt.Sprintf("%s on %s is %s: %s", c.Unit, c.Machine, c.Label(), c.Reason))
		}
	}
	return strings.Join(lines, "\n\t")
}
