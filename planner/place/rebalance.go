package place

import (
	"maps"
	"slices"

	"steward/internal/record"
	"steward/manifest"
)

// Rebalance returns moves that even out the spread of each family and then the load. It takes from
// the fullest machine first, and moves each group at most once and only if that is a gain. Pinned
// and manual units stay, and so do those with state.
func Rebalance(in Input) []record.Move {
	s := solve(in)
	var moves []record.Move
	moved := map[*group]bool{}
	for {
		// One round's moves may make others worthwhile.
		more := s.rebalanceOnce(moved)
		if len(more) == 0 {
			return moves
		}
		moves = append(moves, more...)
	}
}

// rebalanceOnce tries each group that has not moved yet, and adds those that it moves to moved.
func (s *state) rebalanceOnce(moved map[*group]bool) []record.Move {
	// For each machine, untried has the first unit of each group there.
	untried := make([][]*unit, len(s.machines))
	seen := maps.Clone(moved)
	for _, u := range s.units {
		if u.isPlaced() && !u.planned.Lost && !seen[u.group] {
			seen[u.group] = true
			untried[u.planned.index] = append(untried[u.planned.index], u)
		}
	}
	var moves []record.Move
	for from := s.fullest(untried); from != nil; from = s.fullest(untried) {
		u := untried[from.index][0]
		untried[from.index] = untried[from.index][1:]
		s.improve(u.group, from)
		if u.planned != from {
			moved[u.group] = true
			moves = append(moves, record.Move{Unit: u.Name, From: from.Name, To: u.planned.Name})
		}
	}
	return moves
}

// fullest returns the machine with the greatest load of those that have units left to try.
func (s *state) fullest(untried [][]*unit) *machine {
	var fullest *machine
	for i, m := range s.machines {
		if len(untried[i]) > 0 && (fullest == nil || m.load() > fullest.load()) {
			fullest = m
		}
	}
	return fullest
}

// improve moves a group off a machine if another is strictly better for it, and if that evicts and
// orphans nothing.
func (s *state) improve(g *group, from *machine) {
	if !g.mayRebalanceFrom(from) {
		return
	}
	start := s.checkpoint()
	units := s.removeGroup(g, from)
	scorer := s.scorerFor(units)
	// Where the group is now must not count in that machine's favour.
	scorer.current = nil
	scorer.next = nil
	to := s.choose(units, scorer)
	if to == nil || !scorer.isGain(from, to) || len(from.orphans()) > 0 {
		s.undo(start)
		return
	}
	placed := s.admitGroup(units, to)
	if placed < len(units) {
		s.undo(start)
	}
}

func (sc *scorer) isGain(from, to *machine) bool {
	score := sc.score(to)
	return score[byEvictions] == 0 && score.compare(sc.score(from)) < 0
}

// mayRebalanceFrom reports whether all of the group's placed units run on a machine now, stay there in
// the plan, are neither pinned nor manual, and have no state.
func (g *group) mayRebalanceFrom(m *machine) bool {
	return !slices.ContainsFunc(g.units, func(u *unit) bool {
		settled := u.planned == m && u.current == m
		bound := u.machineID != "" || u.Failover == manifest.Manual || u.HasState()
		return u.isPlaced() && (!settled || bound)
	})
}
