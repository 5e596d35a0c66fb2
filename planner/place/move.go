package place

import (
	"cmp"
	"slices"
	"strings"

	"steward/internal/record"
)

// groupMove is an operator's move that is being tried.
type groupMove struct {
	from, to *machine
	// units are those that it has taken off their machine. There are none if the move does not apply.
	units []*unit
}

func compareMoves(x, y record.Move) int {
	return cmp.Or(strings.Compare(x.Unit, y.Unit), strings.Compare(x.To, y.To), strings.Compare(x.From, y.From))
}

// makeMoves moves the groups that operators asked to move. All leave before any arrives, so that one
// can take another's room. A move that does not fit is dropped, and the rest are tried again.
func (s *state) makeMoves(requests []record.Move) {
	requests = slices.SortedFunc(slices.Values(requests), compareMoves)
	for {
		start := s.checkpoint()
		moves := s.depart(requests)
		failed, allFit := s.arrive(moves)
		if allFit {
			s.finishMoves(moves)
			return
		}
		s.undo(start)
		requests = slices.Delete(requests, failed, failed+1)
	}
}

// depart takes the group of each request off its machine. It returns a move for every request.
func (s *state) depart(requests []record.Move) []groupMove {
	moves := make([]groupMove, len(requests))
	for i, request := range requests {
		u := s.unitNamed[request.Unit]
		move := groupMove{from: s.machineNamed[request.From], to: s.machineNamed[request.To]}
		if u != nil && move.from != nil && move.to != nil && u.planned == move.from {
			move.units = s.removeGroup(u.group, move.from)
		}
		moves[i] = move
	}
	return moves
}

// arrive puts each move's units on their new machine. If some do not fit, it says which move is the
// first to fail, and the caller must undo.
func (s *state) arrive(moves []groupMove) (failed int, allFit bool) {
	for i, move := range moves {
		for _, u := range move.units {
			o := s.admitIgnoringAffinity(u, move.to)
			if o.found() {
				return i, false
			}
		}
	}
	// Affinity is checked only now, since a principal may arrive after its follower.
	for i, move := range moves {
		if slices.ContainsFunc(move.units, func(u *unit) bool { return move.to.checkAffinity(u).found() }) {
			s.addGlobals(move.to) // What is missing may be a global that comes with the group.
		}
		for _, u := range move.units {
			if !move.to.has(u) || move.to.checkAffinity(u).found() {
				return i, false
			}
		}
	}
	return 0, true
}

// finishMoves notes why the units moved, and evicts the followers that they left behind.
func (s *state) finishMoves(moves []groupMove) {
	for _, move := range moves {
		for _, u := range move.units {
			u.movedByOperator = true
			u.setCause(record.Reason{Code: record.MovedByOperator})
		}
		if len(move.units) > 0 {
			s.evictOrphans(move.from)
		}
	}
}
