package preview

import (
	"slices"
	"strings"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
	"steward/planner/place"
	"steward/planner/step/model"
)

// ripples adds to some changes what they do to copies that do not change themselves: systemd restarts or stops
// those that require a unit with it, and starts those that it requires. Those that discover a unit load other addresses.
type ripples struct {
	changes    []Change
	index      map[record.CopyID]int
	dependents *model.Dependents
	// consumers are the running copies whose templates list addresses, and that no ripple has reached yet.
	consumers []consumer
}

type consumer struct {
	model.Held
	effect manifest.Effect
}

// addressChange is a unit whose address comes or goes, or is withdrawn for a while and then returns.
type addressChange struct {
	unit    string
	returns bool
}

func (c *comparison) withRipples(changes []Change) []Change {
	r := ripples{changes: changes, index: make(map[record.CopyID]int, len(changes)), dependents: model.NewDependents(c.repo), consumers: c.consumers}
	var moved []addressChange
	for i, change := range changes {
		r.index[record.CopyID{Unit: change.Unit, Machine: change.Machine}] = i
	}
	r.followStops(c)
	for _, change := range slices.Clone(r.changes) {
		if len(r.consumers) > 0 && c.hasAddress(change) {
			moved = append(moved, addressChange{unit: change.Unit, returns: !slices.Contains([]Action{Start, Stop, Move}, change.Action)})
		}
		if change.Action == Restart && (isActive(c.machines[change.Machine], change.Unit, c.repo) || c.isActiveBefore(c.machines[change.Machine], change.Unit)) {
			moved = append(moved, r.restartDependents(c, change.Unit, c.machines[change.Machine])...)
			r.stopService(c.repo.Unit(change.Unit), c.machines[change.Machine])
		}
		if change.Action == Update && len(r.consumers) > 0 && c.repo.Unit(change.Unit).RestartsOnEdit() {
			moved = append(moved, r.drainDependents(c, change.Unit, c.machines[change.Machine])...)
		}
	}
	// A restart for addresses changes the lists only of the copies that reload them.
	restarted := r.reach(c, moved, manifest.EffectRestart)
	r.reach(c, slices.Concat(moved, restarted), manifest.EffectReload)
	r.pullIn(c)
	return r.changes
}

// hasAddress reports whether a change is to a copy that is listed before it or after it.
func (c *comparison) hasAddress(change Change) bool {
	if change.Action == Start || change.Action == Move {
		return c.repo.Unit(change.Unit).LongRunning()
	}
	return change.Action != Install && isActive(c.machines[change.Machine], change.Unit, c.repo)
}

// isActive goes by the machine's report or, with none, by what the unit is meant to do. One that is deleted may have been active.
func isActive(on *model.Machine, unit string, repo *manifest.Repo) bool {
	if reported := on.Report.Copy(unit); reported.Unit != "" {
		return reported.Active == "active"
	}
	spec := repo.Unit(unit)
	return spec == nil || spec.LongRunning()
}

// restartDependents notes the restarts that systemd adds to a unit's, and names those units.
func (r *ripples) restartDependents(c *comparison, unit string, on *model.Machine) []addressChange {
	var restarted []addressChange
	for _, d := range r.dependents.Of(unit, on) {
		if isActive(on, d.Unit, c.repo) {
			r.add(d.ID(), Restart, record.Reason{Code: record.RestartsWithUnit, Unit: unit})
			restarted = append(restarted, addressChange{d.Unit, true})
		}
	}
	for _, held := range on.Copies {
		id := record.CopyID{Unit: held.Unit, Machine: on.Name()}
		if r.gainsTieInPlace(c, id, unit) {
			r.add(id, Restart, record.Reason{Code: record.RestartsWithUnit, Unit: unit})
			restarted = append(restarted, addressChange{held.Unit, true})
			restarted = append(restarted, r.restartDependents(c, held.Unit, on)...)
		}
	}
	return restarted
}

// gainsTieInPlace reports whether a copy goes on running through its own change, and from then on restarts with a unit.
func (r *ripples) gainsTieInPlace(c *comparison, id record.CopyID, unit string) bool {
	i, changes := r.index[id]
	if !changes || r.changes[i].Action != Update && r.changes[i].Action != Reload {
		return false
	}
	on := c.machines[id.Machine]
	next := c.repo.Render(c.repo.Unit(id.Unit), on.Merged)
	return isActive(on, id.Unit, c.repo) && on.Names(next.Traits.RestartsWith, unit)
}

// drainDependents lists the addresses that an update of a unit's options withdraws. A rollout knows only that
// the hash changes, and so takes the care that a restart would need.
func (r *ripples) drainDependents(c *comparison, unit string, on *model.Machine) []addressChange {
	var drained []addressChange
	for _, d := range r.dependents.Of(unit, on) {
		if isActive(on, unit, c.repo) && isActive(on, d.Unit, c.repo) {
			drained = append(drained, addressChange{d.Unit, true})
		}
	}
	return drained
}

// stopService notes the stop of the running service of a socket that restarts.
func (r *ripples) stopService(trigger *manifest.Unit, on *model.Machine) {
	if unitfile.KindOf(trigger.Name) == unitfile.Socket && on.Report.Copy(trigger.Starts).Active == "active" {
		r.add(record.CopyID{Unit: trigger.Starts, Machine: on.Name()}, Stop, record.Reason{Code: record.StopsWithSocket, Unit: trigger.Name})
	}
}

// reach notes the consumers that take some units' addresses with one effect. It names the units that restart for it.
func (r *ripples) reach(c *comparison, changes []addressChange, effect manifest.Effect) (restarted []addressChange) {
	slices.SortStableFunc(changes, func(a, b addressChange) int { return strings.Compare(a.unit, b.unit) })
	changes = slices.Compact(slices.Clone(changes))
	for _, consumer := range r.consumers {
		if consumer.effect != effect {
			continue
		}
		i := slices.IndexFunc(changes, func(change addressChange) bool {
			keepsIt := effect == manifest.EffectRestart && consumer.RestartsForAddresses && change.returns && model.FamilyOf(change.unit) == model.FamilyOf(consumer.Unit)
			return !keepsIt && place.MatchesAny(consumer.Discover, change.unit)
		})
		if i < 0 {
			continue
		}
		reason := record.Reason{Code: record.AddressesChange, Unit: changes[i].unit}
		if effect == manifest.EffectReload {
			r.add(consumer.ID(), Reload, reason)
			continue
		}
		r.add(consumer.ID(), Restart, reason)
		restarted = append(append(restarted, addressChange{consumer.Unit, true}), r.restartDependents(c, consumer.Unit, consumer.On)...)
	}
	return restarted
}

// add gives a copy that stays on its machine an action, unless it has one that does as much.
func (r *ripples) add(id record.CopyID, action Action, reason record.Reason) {
	i, known := r.index[id]
	switch {
	case !known:
		r.index[id] = len(r.changes)
		r.changes = append(r.changes, Change{Action: action, Unit: id.Unit, Machine: id.Machine, Explanation: explain(reason)})
	case r.changes[i].Action == Update, r.changes[i].Action == Reload && action != Reload:
		r.changes[i].Action, r.changes[i].Explanation = action, explain(reason)
	}
}
