package preview

import (
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
	"steward/planner/place"
	"steward/planner/step/model"
)

// followStops notes what becomes of the copies that stay on a machine while a unit that they depend on stops there.
func (r *ripples) followStops(c *comparison) {
	for _, change := range slices.Clone(r.changes) {
		on := c.machines[change.Machine]
		if change.Action == Move {
			on = c.machines[change.From]
		}
		if (change.Action == Stop || change.Action == Move) && c.isActiveBefore(on, change.Unit) {
			r.followStop(c, change.Unit, on)
		}
	}
}

// followStop notes what steward's stop of a unit does to its dependents. steward starts those again, and they
// bring the unit back if it is still installed.
func (r *ripples) followStop(c *comparison, unit string, on *model.Machine) {
	stopped := r.stoppedWith(c, unit, on)
	puller := slices.IndexFunc(stopped, func(d model.Granted) bool { return on.Names(d.Spec.Pulls, unit) })
	if puller < 0 || !c.belongs(unit, on) {
		r.keepDown(c, unit, on)
		return
	}
	r.set(record.CopyID{Unit: unit, Machine: on.Name()}, Restart, record.Reason{Code: record.PulledBack, Unit: stopped[puller].Unit})
}

// keepDown notes what becomes of the dependents of a unit that stays down.
func (r *ripples) keepDown(c *comparison, unit string, on *model.Machine) {
	for _, d := range r.stoppedWith(c, unit, on) {
		if i, changes := r.index[d.ID()]; changes && r.changes[i].Action == Stop {
			continue
		}
		if c.lacksRequirement(d, unit) {
			r.set(d.ID(), Stop, record.Reason{Code: record.StopsWithUnit, Unit: unit})
			r.keepDown(c, d.Unit, on)
		} else {
			r.add(d.ID(), Restart, record.Reason{Code: record.StartsAfterUnit, Unit: unit})
		}
	}
}

// stoppedWith lists the services that stay on a machine, and that name a unit in such a way that systemd stops them
// with it. It goes by their next versions, which they get first.
func (r *ripples) stoppedWith(c *comparison, unit string, on *model.Machine) []model.Granted {
	return slices.DeleteFunc(r.dependents.Of(unit, on), func(d model.Granted) bool {
		if !c.belongs(d.Unit, on) || !d.Spec.LongRunning() || !c.isActiveBefore(on, d.Unit) {
			return true
		}
		// The traits have only the units that the repository still has.
		traits := c.repo.Render(d.Spec, on.Merged).Traits
		return !on.Names(slices.Concat(traits.RestartsWith, d.Spec.Required(), d.Spec.PartOf(d.Unit), d.Spec.Mounts(d.Unit)), unit)
	})
}

// lacksRequirement reports whether a copy requires a unit that stops, and no other match of that glob is left.
func (c *comparison) lacksRequirement(d model.Granted, unit string) bool {
	return slices.ContainsFunc(d.Spec.Required(), func(pattern string) bool {
		isOtherMatch := func(p place.Placement) bool { return p.Unit != unit && unitfile.Match(pattern, p.Unit) }
		return d.On.Names([]string{pattern}, unit) && !slices.ContainsFunc(c.placed[d.On.Name()], isOtherMatch)
	})
}

// pullIn notes the copies that steward does not start, and that systemd starts for one that starts or restarts.
func (r *ripples) pullIn(c *comparison) {
	var starting []record.CopyID
	for _, change := range r.changes {
		spec := c.repo.Unit(change.Unit)
		if spec == nil || len(spec.Pulls) == 0 {
			continue
		}
		restarts := change.Action == Restart && (spec.Launched() || c.isActiveBefore(c.machines[change.Machine], change.Unit))
		if change.Action == Start || change.Action == Move && spec.Launched() || restarts {
			starting = append(starting, record.CopyID{Unit: change.Unit, Machine: change.Machine})
		}
	}
	seen := map[record.CopyID]bool{}
	for ; len(starting) > 0; starting = starting[1:] {
		by := starting[0]
		on := c.machines[by.Machine]
		for _, pulled := range c.pulledBy(c.repo.Unit(by.Unit), on) {
			id := record.CopyID{Unit: pulled.Unit, Machine: by.Machine}
			if seen[id] {
				continue
			}
			seen[id] = true
			starting = append(starting, id)
			if r.startsOnlyIfPulled(c, pulled) {
				r.set(id, Start, record.Reason{Code: record.PulledIn, Unit: by.Unit})
			}
		}
	}
}

// pulledBy lists the copies on a machine that systemd starts with a unit.
func (c *comparison) pulledBy(spec *manifest.Unit, on *model.Machine) []place.Placement {
	var pulled []place.Placement
	for _, pattern := range spec.Pulls {
		if unitfile.IsGlob(pattern) {
			for _, p := range c.placed[on.Name()] {
				if unitfile.Match(pattern, p.Unit) {
					pulled = append(pulled, p)
				}
			}
		} else if other := c.repo.Unit(pattern); other != nil && c.belongs(other.NameOn(on.Name()), on) {
			pulled = append(pulled, place.Placement{Unit: other.NameOn(on.Name()), Machine: on.Name(), Spec: other})
		}
	}
	return pulled
}

// startsOnlyIfPulled reports whether a copy is at rest, can be started, and has no change that starts it anyway.
func (r *ripples) startsOnlyIfPulled(c *comparison, p place.Placement) bool {
	if p.Spec.RunOnce || p.Spec.Launched() && p.Spec.StaysActive() {
		return false
	}
	if i, changes := r.index[record.CopyID{Unit: p.Unit, Machine: p.Machine}]; changes {
		switch change := r.changes[i]; {
		case change.Action == Install:
			return true
		case change.Action == Start, change.Action == Move, change.Action == Stop, change.Action == Restart && p.Spec.Launched():
			return false
		}
	}
	return !c.isActiveBefore(c.machines[p.Machine], p.Unit)
}

// isActiveBefore goes by the machine's report or, with none, by what the base commit starts there.
func (c *comparison) isActiveBefore(on *model.Machine, unit string) bool {
	if c.base == nil {
		return isActive(on, unit, c.repo)
	}
	spec := c.base.Unit(unit)
	if _, isThere := record.FindCopy(on.Copies, unit); spec == nil || !isThere || !spec.StaysActive() {
		return false
	}
	return spec.Launched() || slices.ContainsFunc(on.Copies, func(other record.Copy) bool {
		puller := c.base.Unit(other.Unit)
		return puller != nil && puller.Launched() && on.Names(puller.Pulls, unit)
	})
}

// set gives a copy that stays on its machine an action, in place of any that it has.
func (r *ripples) set(id record.CopyID, action Action, reason record.Reason) {
	r.add(id, action, reason)
	change := &r.changes[r.index[id]]
	change.Action, change.Explanation = action, explain(reason)
}

// belongs reports whether the plan has a copy on a machine.
func (c *comparison) belongs(unit string, on *model.Machine) bool {
	return c.isPlaced[record.CopyID{Unit: unit, Machine: on.Name()}]
}
