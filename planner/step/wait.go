package step

import (
	"cmp"
	"maps"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
	"steward/planner/place"
	"steward/planner/step/model"
)

// wait is why a copy may not be granted yet.
type wait struct {
	reason record.Reason
	// stuck says that the wait may never end without an operator.
	stuck bool
	// needsRoom says that, whatever else it waits for, another copy must first leave its machine.
	needsRoom bool
}

// findWaits notes, for each of one machine's new copies, what keeps it from starting yet.
func (w *work) findWaits(s *site) {
	var waiting, followers []*task
	var leaving *departures
	var rivals []*task
	for _, t := range s.wanted {
		if t.InPlace() {
			continue
		}
		if leaving == nil {
			leaving, rivals = departuresFrom(s, w.Repo), s.outdatedRivals()
		}
		forRoom := cmp.Or(leaving.waitOf(t), s.waitForRivals(t, rivals))
		t.wait = cmp.Or(w.waitForResume(t), waitForStart(t), waitForVersion(t), w.waitForOtherCopies(t), w.waitForUnknownCopies(t), forRoom, w.waitForPredecessors(t))
		if t.wait != nil {
			t.wait.needsRoom = forRoom != nil
			waiting = append(waiting, t)
		} else if len(t.Spec.MachineOf)+len(t.Spec.MachineOfAll)+len(t.Spec.Ties) > 0 {
			followers = append(followers, t)
		}
	}
	// A follower waits with its principal, and so in turn do its own followers.
	for i := 0; i < len(waiting); i++ {
		principal := waiting[i]
		var free []*task
		for _, t := range followers {
			if !place.Follows(t.Spec, principal.Unit) && !place.IsTied(t.Spec, principal.Spec.Name) || s.hasOtherPrincipal(t, principal) || outrunsGate(t, principal) {
				free = append(free, t)
				continue
			}
			t.wait = new(*principal.wait)
			t.wait.reason = record.Reason{Code: record.AwaitsPrincipal, Unit: principal.Unit}
			waiting = append(waiting, t)
		}
		followers = free
	}
}

// hasOtherPrincipal reports whether every glob by which a copy follows a unit has a match that runs on the machine.
func (s *site) hasOtherPrincipal(t, principal *task) bool {
	if place.MatchesAny(t.Spec.MachineOfAll, principal.Unit) || place.IsTied(t.Spec, principal.Spec.Name) {
		return false
	}
	for _, glob := range t.Spec.MachineOf {
		runs := func(other *task) bool { return other.InPlace() && unitfile.Match(glob, other.Unit) }
		if unitfile.Match(glob, principal.Unit) && !slices.ContainsFunc(s.wanted, runs) {
			return false
		}
	}
	return true
}

func waitForVersion(t *task) *wait {
	if t.order.Blocked == nil {
		return nil
	}
	return &wait{reason: *t.order.Blocked}
}

// waitForOtherCopies says why the unit's copy on another machine keeps this one from starting.
func (w *work) waitForOtherCopies(t *task) *wait {
	for _, c := range t.Copies {
		if c.On == t.On || isDead(c) {
			continue
		}
		serving := c.Phase == record.Run && c.On.Alive
		mayRunTwice := overlaps(t.Spec) || !exclusive(t.Spec) && !c.On.Present()
		switch {
		case serving && !t.holdsContent():
			return &wait{reason: record.Reason{Code: record.AwaitsContent, Machine: c.On.Name(), Value: t.On.Name()}}
		case serving && !t.move.admitted() && t.move.unready != "":
			isUnfit := t.On.Report.Copy(t.move.unready).State == record.Missing
			return &wait{reason: record.Reason{Code: record.AwaitsFollower, Machine: c.On.Name(), Value: t.On.Name(), Unit: t.move.unready}, stuck: isUnfit}
		case serving && !t.move.admitted() && t.move.run != nil:
			return new(*t.move.run)
		case serving && !t.move.admitted():
			return w.waitForTurn(t, c.On)
		case !mayRunTwice:
			_, certain := c.On.FenceWait(*c.Copy)
			return cmp.Or(w.awaitedRun(c.On, *c.Copy), &wait{reason: c.On.AwaitedStop(*c.Copy), stuck: !c.On.Alive && !certain})
		}
	}
	return nil
}

func (w *work) waitForTurn(t *task, from *model.Machine) *wait {
	if budget := w.budgets.Of(t.Spec); budget.Stalled >= budget.Limit(t.Spec) {
		return &wait{reason: record.Reason{Code: record.MoveStalled, Machine: from.Name()}, stuck: true}
	}
	return &wait{reason: record.Reason{Code: record.AwaitsTurnToMove, Machine: from.Name()}}
}

// waitForUnknownCopies says why a unit that must never run twice may be running, or a job may have run, where the store cannot tell.
func (w *work) waitForUnknownCopies(t *task) *wait {
	if !exclusive(t.Spec) && !t.Spec.RunOnce {
		return nil
	}
	if w.Head.Recovering {
		return &wait{reason: record.Reason{Code: record.AwaitsResume}, stuck: true}
	}
	// A new grant of fenced content is always bound, so it too dies with its machine's guard.
	possible := record.Copy{Unit: t.Unit, Fencing: record.Fencing{KilledWithin: t.Head.Fence}}
	for _, m := range w.unknown {
		if m != t.On && !m.FencedOut(possible) {
			_, certain := m.FenceWait(possible)
			return &wait{reason: record.Reason{Code: record.UnknownGrants, Machine: m.Name()}, stuck: !m.Alive && !certain}
		}
	}
	return nil
}

// departures are the copies that a machine is to lose, and that may still be running.
type departures struct {
	// units is sorted by name. byPort has the name of the unit on each port.
	units  []departing
	byPort map[int]string
	// overbooked has a departing unit for each resource that does not suffice for both the old and the new copies.
	overbooked map[string]string
}

// departing is a copy's name and its unit. Only the name is known of a unit that the repository no longer has.
type departing struct {
	name string
	spec *manifest.Unit
}

func departuresFrom(s *site, repo *manifest.Repo) *departures {
	d := &departures{byPort: map[int]string{}, overbooked: map[string]string{}}
	used := metadata.Resources{}
	for _, c := range s.unwanted {
		if c.Phase == record.Gone {
			continue
		}
		d.units = append(d.units, departing{c.Unit, cmp.Or(repo.Unit(c.Unit), &manifest.Unit{Name: c.Unit})})
		if c.Port != 0 {
			d.byPort[c.Port] = c.Unit
		}
		for resource, amount := range c.Resources {
			if amount > 0 {
				used[resource] += amount
				d.overbooked[resource] = c.Unit
			}
		}
	}
	for resource := range used {
		for _, t := range s.wanted {
			used[resource] += t.Spec.Resources[resource]
		}
		if used[resource] <= s.Merged.Capacity[resource] {
			delete(d.overbooked, resource)
		}
	}
	return d
}

// waitOf says which copy must leave the machine before a new one starts there.
func (d *departures) waitOf(t *task) *wait {
	if len(d.units) == 0 {
		return nil
	}
	if unit := d.byPort[t.port]; unit != "" {
		return &wait{reason: record.Reason{Code: record.AwaitsPort, Unit: unit, Count: t.port}}
	}
	for _, other := range d.units {
		if place.Conflicts(t.Spec, other.spec) || slices.Contains(t.Spec.Replaces, other.name) {
			return &wait{reason: record.Reason{Code: record.AwaitsRival, Unit: other.name}}
		}
	}
	for _, resource := range slices.Sorted(maps.Keys(t.Spec.Resources)) {
		if unit := d.overbooked[resource]; unit != "" {
			return &wait{reason: record.Reason{Code: record.AwaitsResource, Unit: unit, Value: resource}}
		}
	}
	return nil
}
