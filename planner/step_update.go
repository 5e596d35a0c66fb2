package planner

import (
	"cmp"
	"fmt"
	"slices"

	"steward/manifest"
)

// slot is the copies on one machine that are updated in step: a principal and its followers.
type slot []*target

// reachable reports whether a copy's machine can take part. One that cannot holds nothing up.
func (t *target) reachable() bool { return t.on.Alive && t.on.Report.Problem == "" }

// slots lists the running copies that can take part, in order of their leads.
func (r *rolling) slots() []slot {
	type place struct {
		unit string
		on   *site
	}
	members, index := map[place]*target{}, map[*target]int{}
	for _, t := range r.targets {
		if t.inPlace() && t.reachable() {
			members[place{t.spec.Name, t.on}] = t
		}
	}
	var slots []slot
	for _, t := range r.targets {
		if members[place{t.spec.Name, t.on}] == nil {
			continue
		}
		lead := leadOf(t, func(name string) *target { return members[place{name, t.on}] })
		if _, known := index[lead]; !known {
			index[lead], slots = len(slots), append(slots, slot{lead})
		}
		if t != lead {
			slots[index[lead]] = append(slots[index[lead]], t)
		}
	}
	return slots
}

// failure returns the first updated copy that has failed, and was not broken before.
func (h *handover) failure(r *rolling, slots []slot) *Failure {
	for _, s := range slots {
		for _, t := range s {
			if t.old.Previous == nil || t.old.Excused || t.old.Hash != t.head.Hash || t.on.health(t.old) != Unhealthy || h.restartAsked(t) {
				continue
			}
			f := &Failure{
				Unit: t.name, Machine: t.on.Host.Name, Commit: t.old.Commit, Reason: t.on.Report.Copy(t.name).Reason,
				RolledBack: s[0].spec.Rollback && t.spec.Rollback && t.old.Previous.Hash != t.old.Hash,
				MachineID:  t.on.Host.ID, Metadata: t.on.machine.Metadata, Hashes: map[string]string{},
			}
			if len(r.Restarts) > 0 {
				f.Commit = h.Commit
			}
			for _, member := range s {
				f.Hashes[member.name] = member.head.Hash
			}
			return f
		}
	}
	return nil
}

// triesUnseen reports whether a copy has been given the new version, and its machine has dropped out with no verdict.
func (t *target) triesUnseen() bool {
	return t.inPlace() && !t.reachable() && t.old.Previous != nil && t.on.health(t.old) != Healthy
}

// casualty fails an unproven version that has been tried on two machines which were then lost. One
// may be chance; but a version that takes its host down must not go on to the next, and the next.
func (h *handover) casualty(r *rolling) *Failure {
	for _, t := range r.targets {
		tried := []located{{&t.old, t.on}}
		if !t.spec.Global {
			tried = h.copies[t.name]
		}
		for _, c := range tried {
			m := c.on
			if c.Phase != Run || c.Previous == nil || c.Excused || m.present() || m.Left || slices.Contains(r.Casualties, m.Host.Name) ||
				c.Hash == c.Previous.Hash || c.Hash != h.Repo.Render(t.spec, m.machine).Hash {
				continue
			}
			if r.Casualties = append(slices.Clip(r.Casualties), m.Host.Name); len(r.Casualties) > 1 {
				return &Failure{
					Unit: t.name, Machine: m.Host.Name, Commit: c.Commit, Reason: NameList(r.Casualties) + " were each lost while they tried it",
					RolledBack: t.spec.Rollback, MachineID: m.Host.ID, Metadata: m.machine.Metadata, Hashes: map[string]string{t.name: c.Hash},
				}
			}
		}
	}
	return nil
}

// wants is the version that a running copy should end up with, and its restart.
func (r *rolling) wants(t *target) (Version, int64) {
	switch {
	case r.Failure == nil:
		return t.head, r.restartOf(t)
	case r.Failure.RolledBack && t.spec.Rollback && t.old.Previous != nil:
		return *t.old.Previous, t.old.Restart
	}
	return t.old.Version, t.old.Restart
}

func (r *rolling) lags(t *target) bool {
	version, restart := r.wants(t)
	return version.Hash != t.old.Hash || restart > t.old.Restart
}

func (r *rolling) pending(s slot) bool { return slices.ContainsFunc(s, r.lags) }

// onTrial reports whether a slot has been changed and is not healthy yet. A copy that was broken
// before, or that has failed in a halted rollout, is not waited for once it is seen to be.
func (r *rolling) onTrial(s slot) bool {
	return slices.ContainsFunc(s, func(t *target) bool {
		health := t.on.health(t.old)
		givenUp := (t.old.Excused || r.Failure != nil) && (health == Unhealthy || t.on.Report.Copy(t.name).State == Blocked)
		return t.old.Previous != nil && health != Healthy && !givenUp
	})
}

// proves reports whether a slot shows that the new version works.
func (r *rolling) proves(s slot) bool {
	return !r.pending(s) && slices.ContainsFunc(s, func(t *target) bool { return t.old.Previous != nil }) &&
		!slices.ContainsFunc(s, func(t *target) bool { return t.old.Previous != nil && t.on.health(t.old) != Healthy })
}

// admitUpdates changes the slots that are out of service anyway, and then others as the budget allows:
// one until the version is proven, and then MaxUnavailable=.
func (h *handover) admitUpdates(r *rolling, slots []slot, proven bool) {
	if len(slots) == 0 {
		return
	}
	b := h.budgetOf(slots[0][0].spec)
	for _, t := range r.targets {
		b.changing += oneIf(t.triesUnseen() && t.on.Grace() > 0)
	}
	careful := !proven && r.Failure == nil
	canary := slices.ContainsFunc(slots, func(s slot) bool { return !r.pending(s) && r.onTrial(s) && !s[0].old.Excused })
	var waiting []slot
	for _, s := range slots {
		busy := r.onTrial(s) || r.pending(s) && slices.ContainsFunc(s, func(t *target) bool { return t.old.Draining })
		broken := slices.ContainsFunc(s, func(t *target) bool { return r.lags(t) && t.on.broken(t.old) })
		// What this rollout has broken counts against its budget; what was broken before does not.
		b.changing += oneIf(busy || broken && slices.ContainsFunc(s, func(t *target) bool { return t.old.Previous != nil && !t.old.Excused }))
		reverts := s[0].old.Previous != nil && s[0].old.Previous.Hash == s[0].head.Hash
		switch {
		case !r.pending(s):
		case broken, busy && (!careful || reverts):
			h.update(r, s)
		case busy && !canary: // it is trying a version that a later push has overtaken
			h.update(r, s)
			canary = true
		case !busy:
			waiting = append(waiting, s)
		}
	}
	limit := b.limit(slots[0][0].spec)
	if careful {
		limit = 1
	}
	for ; len(waiting) > 0 && b.changing < limit; waiting = waiting[1:] {
		h.update(r, waiting[0])
		b.changing++
	}
}

// update changes a slot, once nothing sends it requests any more.
func (h *handover) update(r *rolling, s slot) {
	listed := slices.ContainsFunc(s, func(t *target) bool { return h.listings.has(t.name, t.on) })
	for _, t := range s {
		if t.next.Draining = listed; listed || !r.lags(t) {
			continue
		}
		t.next.Version, t.next.Restart = r.wants(t)
		if t.old.Previous == nil {
			t.next.Previous, t.next.Excused = &t.old.Version, t.on.broken(t.old)
		}
	}
}

// fallBack gives a copy that is new on its machine a version that is known to work: the one that it
// had elsewhere, or the last good commit's.
func (h *handover) fallBack(r *rolling, t *target) {
	known := t.old
	if known.Phase == Prepare && known.Hash == t.head.Hash && t.spec.Rollback {
		known = Copy{} // it has never run with that
	}
	for _, c := range h.copies[t.name] {
		if known.Phase == "" && c.Phase != Prepare && !t.spec.Global {
			known = *c.Copy
		}
	}
	if known.Previous != nil && t.spec.Rollback {
		known.Version = *known.Previous
	}
	commit := cmp.Or(known.Commit, r.Good)
	repo := h.repoAt(commit)
	if u := repo.Unit(t.name); u != nil {
		t.next.Version = versionOf(repo.Render(u, t.on.machine), commit)
	} else if known.Hash != "" {
		t.next.Version = known.Version // its machine will say so if it cannot get that
	} else if t.spec.Rollback {
		t.blocked = fmt.Sprintf("it waits for its version to be rolled out: the last good commit, %.7s, has no other for it", r.Good)
	}
}

func (h *handover) repoAt(commit string) *manifest.Repo {
	switch {
	case commit == h.Commit:
		return h.Repo
	case h.Earlier == nil:
		return nil
	}
	return h.Earlier(commit)
}
