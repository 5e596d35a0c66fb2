package view

import (
	"fmt"
	"slices"

	"steward/internal/record"
	"steward/internal/words"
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
		if from := now[p.Unit]; from != "" && from != p.Machine {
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

// Move returns the move that takes a unit to a machine, or why it cannot go there.
func (v *View) Move(unit, to string) (record.Move, error) {
	move := record.Move{Unit: unit, From: v.places()[unit], To: to}
	switch move.From {
	case "":
		return move, fmt.Errorf("%s is not on one machine: it is global, a template or unplaced; see `stewardd why %[1]s`", unit)
	case to:
		return move, fmt.Errorf("%s is on %s already", unit, to)
	}
	if slices.Contains(v.Outcome([]record.Move{move}), move) {
		return move, nil
	}
	for _, verdict := range place.Why(v.Next.Input, unit)[0].RuledOut {
		if slices.Contains(verdict.Machines, to) {
			return move, fmt.Errorf("%s cannot go to %s: %s", unit, to, words.Sentence(verdict.Reason))
		}
	}
	return move, fmt.Errorf("%s cannot go to %s now: it is still on its way to %s, or its followers do not fit there", unit, to, move.From)
}
