package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"steward/internal/commits"
	"steward/internal/fence"
	"steward/internal/preview"
	"steward/internal/record"
	"steward/internal/sim/history"
	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest"
	"steward/planner/step"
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

// begin boots the cluster on its first commit.
func (w *world) begin() {
	w.history.Rounds = []history.Round{{Kind: history.Storm}}
	w.store.checkQuorum()
	w.push("begin")
	for _, h := range w.hosts {
		w.until(w.between(0, time.Second), h.powerOn)
	}
	w.settle()
}

func (w *world) playRound() {
	kind := pick(w, history.Storm, history.Storm, history.Storm, history.Breeze, history.Release)
	w.runFor(time.Millisecond) // Every moment must belong to one round.
	w.logf("ROUND", "%s", kind)
	w.history.Rounds = append(w.history.Rounds, history.Round{Kind: kind, From: w.elapsed})
	switch kind {
	case history.Storm:
		w.storm()
	case history.Breeze:
		w.breeze()
	case history.Release:
		w.release()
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
		w.runFor(max(0, w.faultsEnd-w.elapsed) + quietFor)
		mendRecords(w)
		w.runFor(2 * time.Second)
	}
}

// release previews one commit, pushes it, and notes what then happens.
func (w *world) release() {
	change := pick(w, editUnit, editUnit, breakUnit, placeUnit, addUnit, removeUnits, removeUnits, drainHost)
	foreign := w.countForeign()
	commit := w.repo.commit(change(w))
	p := &history.Preview{Said: w.preview(commit), From: w.elapsed}
	w.pushCommit(commit)

	for end := w.elapsed + convergeWithin; w.elapsed < end; {
		w.runFor(lookEvery)
		outcome := w.view().Progress(commit.ID, func(later string) bool { return position(later) >= position(commit.ID) }).Outcome
		if outcome == view.Held {
			p.Happened.Held = true
			approve(w)
		} else if outcome != "" {
			break
		}
	}
	p.To = w.elapsed
	p.Happened.Placed, p.Happened.Restarted = w.placed(), w.restartedSince(p.From)
	// A preview cannot know that a version will fail, or that a new name is one of a host's own.
	if w.repo.faulty() || w.countForeign() != foreign {
		p.Said.Placed, p.Said.Restarted = p.Happened.Placed, p.Happened.Restarted
	}
	w.history.Round().Preview = p
}

func (w *world) countForeign() int {
	count := 0
	for _, h := range w.hosts {
		count += len(h.foreign)
	}
	return count
}

// preview is `stewardd plan --live`.
func (w *world) preview(commit *commits.Commit) history.Outcome {
	state, clone := w.store.read(), view.Clone(w.git.find)
	cluster := view.Cluster(state, commit.Repo, w.now())
	plan, _ := preview.Scenario{
		Cluster: cluster, Baseline: step.BaselineOf(clone.Repo(state.Head.Accepted), cluster.Members), Now: w.now(),
		ApprovesRemoval: commits.ApprovesRemoval(commit.Message),
		Contents:        func(ids []record.CopyID) ([]*manifest.Content, error) { return view.Contents(state, clone, ids), nil },
	}.Preview() // Only Contents could fail.

	said := history.Outcome{Held: plan.Hold != ""}
	for _, p := range plan.Placements {
		said.Placed = append(said.Placed, p.Unit+" on "+p.Machine)
	}
	for _, c := range plan.Changes {
		if c.Action == preview.Restart {
			said.Restarted = append(said.Restarted, c.Unit+" on "+c.Machine)
		}
	}
	slices.Sort(said.Placed)
	slices.Sort(said.Restarted)
	return said
}

// eachUnit visits every unit that is installed on a host, except the guard.
func (w *world) eachUnit(visit func(*host, *unit)) {
	for _, h := range w.hosts {
		if h.systemd == nil {
			continue
		}
		for _, name := range h.systemd.names() {
			if name != fence.Unit {
				visit(h, h.systemd.units[name])
			}
		}
	}
}

func (w *world) placed() []string {
	var placed []string
	w.eachUnit(func(h *host, u *unit) { placed = append(placed, u.Name+" on "+h.name) })
	slices.Sort(placed)
	return placed
}

// restartedSince lists the copies that have run both before and since a time.
func (w *world) restartedSince(since time.Duration) []string {
	var restarted []string
	w.eachUnit(func(h *host, u *unit) {
		if u.runs > 0 && u.installed < since && w.history.Runs[u.run].From > since {
			restarted = append(restarted, u.Name+" on "+h.name)
		}
	})
	slices.Sort(restarted)
	return restarted
}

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
	if status.Converged {
		for _, u := range v.Repo.Units {
			if !shown[u.Name] {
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
			break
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
		if slices.ContainsFunc(w.hosts, func(h *host) bool { return h.name == c.Machine && slices.Contains(h.foreign, c.Unit) }) {
			round.Trespasses = append(round.Trespasses, c.Unit)
		}
	}
	w.eachUnit(func(h *host, u *unit) {
		if u.activity == active || u.activity == finished {
			round.Found = append(round.Found, fmt.Sprintf("%s/%.4s on %s", u.Name, u.inForce, h.name))
		}
	})
	slices.Sort(round.Wanted)
	slices.Sort(round.Found)
}

// repair pushes a commit that is valid, that every host understands, and whose units all work.
func (w *world) repair() {
	if !w.repo.faulty() && !w.repo.futuristic && w.git.tip().Repo != nil {
		return
	}
	for _, u := range w.repo.units {
		if u.behaviour != works {
			w.repo.edit(u, works)
		}
	}
	w.repo.futuristic = false
	w.push("repair")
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
	}
	mendRecords(w)
	approve(w)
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
	return allIn && quiet && !expiring && status.Commit == w.git.tip().ID && len(state.Unreadable) == 0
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
