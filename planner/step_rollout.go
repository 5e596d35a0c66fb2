package planner

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"steward/manifest"
)

// rolling is a rollout with its copies.
type rolling struct {
	Rollout
	targets []*target
}

// roll decides the version of every copy that a rollout concerns, and returns the rollouts that go on.
func (h *handover) roll() map[string]Rollout {
	next := map[string]Rollout{}
	for name, r := range h.gatherRollouts() {
		if h.advance(r) {
			next[name] = r.Rollout
		}
	}
	slices.SortFunc(h.behind, func(a, b Wait) int {
		return cmp.Or(strings.Compare(a.Unit, b.Unit), strings.Compare(a.Machine, b.Machine))
	})
	return next
}

// gatherRollouts gives each family that is changing to a rollout: the one that has it already, that of
// a family which it is tied to, or a new one.
func (h *handover) gatherRollouts() map[string]*rolling {
	rollouts, of := map[string]*rolling{}, map[string]*rolling{}
	for name, stored := range h.Rollouts {
		rollouts[name] = &rolling{Rollout: stored}
		for _, family := range stored.Families {
			of[family] = rollouts[name]
		}
	}
	changing := map[string]*target{}
	for _, t := range h.all {
		family := t.spec.Family()
		outdated := t.inPlace() && (t.old.Hash != t.head.Hash || t.old.Previous != nil) || h.movesOutdated(t)
		if changing[family] == nil && (outdated || of[family] != nil && of[family].Failure == nil || h.restartAsked(t)) {
			changing[family] = t
		}
	}
	for _, family := range slices.Sorted(maps.Keys(changing)) {
		if of[family] != nil {
			continue
		}
		lead := leadOf(changing[family], func(name string) *target {
			if u := h.Repo.Unit(name); u != nil && (of[u.Family()] == nil || of[u.Family()].Failure == nil) {
				return changing[u.Family()]
			}
			return nil
		}).spec.Family()
		if of[lead] == nil {
			old := changing[lead].old
			if source := changing[lead].source; source != nil {
				old = *source.Copy
			}
			of[lead] = &rolling{Rollout: Rollout{Families: []string{lead}, Good: cmp.Or(old.Previous, &old.Version).Commit}}
			rollouts[lead] = of[lead]
		}
		if family != lead {
			of[family] = of[lead]
			of[family].Families = append(slices.Clone(of[family].Families), family)
		}
	}
	if len(of) > 0 {
		for _, t := range h.all {
			if r := of[t.spec.Family()]; r != nil {
				r.targets = append(r.targets, t)
			}
		}
	}
	return rollouts
}

// movesOutdated reports whether one commit both moves and changes a copy that could be rolled back.
// It then moves as it is, and is updated in its new place.
func (h *handover) movesOutdated(t *target) bool {
	return t.source != nil && !t.inPlace() && t.spec.Rollback && h.Repo.Render(t.spec, t.source.on.machine).Hash != t.source.Hash
}

func (h *handover) restartAsked(t *target) bool {
	return slices.Contains(h.Restarts, t.name) || slices.Contains(h.Restarts, t.spec.Family())
}

// advance takes a rollout one step further, and reports whether it goes on.
func (h *handover) advance(r *rolling) bool {
	h.takeRestarts(r)
	if r.Failure != nil && h.lifted(r) {
		r.Failure, r.Casualties = nil, nil
	}
	for _, t := range r.targets {
		if t.old.Excused && t.on.health(t.old) == Healthy { // what has mended it is its last good version
			t.old.Excused, t.old.Previous = false, new(t.old.Version)
		}
	}
	slots := r.slots()
	if r.Failure == nil {
		r.Failure = h.failure(r, slots)
	}
	proven := r.Failure == nil && slices.ContainsFunc(slots, r.proves)
	if r.Failure == nil && !proven {
		r.Failure = h.casualty(r)
	}
	open := slices.ContainsFunc(slots, func(s slot) bool { return r.pending(s) || r.onTrial(s) }) ||
		!proven && slices.ContainsFunc(r.targets, h.undecided)
	if r.Failure == nil && !open {
		for _, t := range r.targets {
			if t.inPlace() && !t.reachable() && !proven { // it has its turn when it is back
				t.next.Version = t.old.Version
				h.holdBack(t, "its machine cannot be updated now")
			}
		}
		return false
	}

	for _, t := range r.targets {
		if t.inPlace() {
			t.next.Version, t.next.Previous, t.next.Excused = t.old.Version, t.old.Previous, t.old.Excused
		} else if h.fallBack(r, t); proven && t.next.Hash != t.head.Hash {
			t.next.Version, t.next.Previous = t.head, new(t.next.Version)
		}
	}
	h.admitUpdates(r, slots, proven)
	for _, t := range r.targets {
		if r.Failure != nil && t.inPlace() && !t.reachable() { // so that it does not come back to what failed
			t.next.Version, _ = r.wants(t)
		}
	}
	for _, t := range r.targets {
		if r.Failure != nil && t.next.Hash != t.head.Hash {
			h.holdBack(t, "the accepted commit's version is quarantined")
		} else if t.next.Hash != t.head.Hash || t.inPlace() && r.restartOf(t) > t.next.Restart && r.Failure == nil {
			h.holdBack(t, "waiting for its turn in the rollout")
		}
	}
	return len(r.targets) > 0 || r.Failure != nil
}

// undecided reports whether a copy that is in no slot for the moment will need the rollout again.
func (h *handover) undecided(t *target) bool {
	return t.triesUnseen() || h.movesOutdated(t) || t.old.Phase == Prepare && t.old.From != "" && t.old.Hash != t.head.Hash
}

func (h *handover) holdBack(t *target, reason string) {
	h.behind = append(h.behind, Wait{Unit: t.name, Machine: t.on.Host.Name, Reason: reason})
}

// takeRestarts records the requests to restart a rollout's units. They also end its quarantine.
func (h *handover) takeRestarts(r *rolling) {
	for _, t := range r.targets {
		for _, name := range []string{t.name, t.spec.Family()} {
			if slices.Contains(h.Restarts, name) && r.Restarts[name] != h.token() {
				restarts := map[string]int64{}
				maps.Copy(restarts, r.Restarts)
				restarts[name] = h.token()
				r.Restarts, r.Failure, r.Casualties = restarts, nil, nil
			}
		}
	}
}

func (r *rolling) restartOf(t *target) int64 {
	return max(t.old.Restart, r.Restarts[t.name], r.Restarts[t.spec.Family()])
}

// lifted reports whether a quarantine is over: the content has changed, or has turned out well after all.
func (h *handover) lifted(r *rolling) bool {
	f := r.Failure
	for name, hash := range f.Hashes {
		u := h.Repo.Unit(name)
		if u == nil || h.Repo.Render(u, manifest.Machine{Name: f.Machine, ID: f.MachineID, Metadata: f.Metadata}).Hash != hash {
			return true
		}
	}
	return slices.ContainsFunc(r.targets, func(t *target) bool {
		return t.name == f.Unit && (t.on.Host.Name == f.Machine || !t.spec.Global && t.old.Hash == f.Hashes[f.Unit]) && t.on.Alive && t.old.Hash == t.head.Hash && t.on.health(t.old) == Healthy
	})
}
