package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/internal/words"
	"steward/manifest"
	"steward/planner/place"
)

// Outcome lists every unit that some moves would take to another machine, followers included.
func (v *View) Outcome(moves []record.Move) []record.Move {
	now := v.places()
	in := v.Next.Input
	in.Moves = slices.Concat(slices.DeleteFunc(slices.Clone(in.Moves), func(old record.Move) bool {
		return slices.ContainsFunc(moves, func(move record.Move) bool { return move.Unit == old.Unit })
	}), moves)
	outcome := []record.Move{}
	for _, p := range place.Solve(in).Placements {
		if from := v.placeOrHome(now, p.Unit); from != "" && from != p.Machine {
			outcome = append(outcome, record.Move{Unit: p.Unit, From: from, To: p.Machine})
		}
	}
	return outcome
}

// places gives the machine of each placed unit that is not global.
func (v *View) places() map[string]string {
	places := map[string]string{}
	for _, p := range v.Next.Plan.Placements {
		if !p.Spec.Global {
			places[p.Unit] = p.Machine
		}
	}
	return places
}

// placeOrHome is a unit's machine among some places, or else the one with the data that it waits for.
func (v *View) placeOrHome(places map[string]string, unit string) string {
	return cmp.Or(places[unit], v.Next.Plan.Homes[unit])
}

// DataLeftBehind says why some moves would start a unit on an empty directory, or on one that it was sent away from. It is nil if they would not.
func (v *View) DataLeftBehind(outcome []record.Move) error {
	for _, move := range outcome {
		var left []string
		for _, store := range v.Repo.Unit(move.Unit).Stores {
			holds := func(machine string) bool {
				return slices.ContainsFunc(v.Next.Input.Holdings[machine], func(h record.Holding) bool { return h.Store.Overlaps(store.ID) })
			}
			// What runs there may be of an older leader's granting, and so have no holding.
			_, runs := v.State.Assignments[move.From].Copy(move.Unit)
			if (runs || holds(move.From)) && !v.hasHad(move.Unit, store.ID, move.To) {
				left = append(left, "/var/lib/"+store.Name)
			}
		}
		if len(left) > 0 {
			return fmt.Errorf("the data of %s is in %s on %s, and steward knows of no current copy on %s; give --force to start it there with what the directory holds, which is old data or none unless you have copied it",
				move.Unit, strings.Join(left, " and "), move.From, move.To)
		}
	}
	return nil
}

// hasHad reports whether a machine holds data in a store that a unit has left, under this name or one that is gone.
// Released data does not count: the unit has run on without it, and the operator may have deleted it.
func (v *View) hasHad(unit string, store manifest.StoreID, machine string) bool {
	return slices.ContainsFunc(v.Next.Input.Holdings[machine], func(h record.Holding) bool {
		return h.Standing != record.Released && h.Store.Overlaps(store) && (h.Unit == unit || v.Repo.Unit(h.Unit) == nil)
	})
}

// Move returns the move that takes a unit to a machine, or why it cannot go there.
func (v *View) Move(unit, to string) (record.Move, error) {
	move := record.Move{Unit: unit, From: v.placeOrHome(v.places(), unit), To: to}
	switch move.From {
	case "":
		return move, fmt.Errorf("%s is not on one machine: it is global, a template or unplaced; see `stewardd why %[1]s`", unit)
	case to:
		return move, fmt.Errorf("%s is on %s already", unit, to)
	}
	outcome := v.Outcome([]record.Move{move})
	for _, m := range outcome {
		if !v.Next.Stopped[record.CopyID{Unit: m.Unit, Machine: m.From}].IsZero() {
			return move, fmt.Errorf("%s is stopped on %s, and keeps its place until it is started; see `stewardd status`", m.Unit, m.From)
		}
	}
	if slices.Contains(outcome, move) {
		return move, nil
	}
	for _, verdict := range place.Why(v.Next.Input, unit)[0].RuledOut {
		if slices.Contains(verdict.Machines, to) {
			return move, fmt.Errorf("%s cannot go to %s: %s", unit, to, words.Sentence(verdict.Reason))
		}
	}
	return move, fmt.Errorf("%s cannot go to %s now: it is still on its way to %s, or its followers do not fit there", unit, to, move.From)
}
