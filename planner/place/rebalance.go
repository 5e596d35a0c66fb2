package place

import (
	"maps"
	"slices"

	"steward/internal/record"
	"steward/manifest"
)

// Rebalance returns moves that even out the spread of each family and then the load. It takes from
// the fullest machine first, and moves each group at most once and only if that is a gain. Pinned
// and manual units stay.
func Rebalance(in Input) []record.Move {
	b := solve(in)
	var moves []record.Move
	moved := map[*group]bool{}
	for before := -1; len(moves) > before; {
		before = len(moves)
		untried, seen := make([][]*unit, len(b.nodes)), maps.Clone(moved)
		for _, u := range b.units {
			if !u.Global && u.on != nil && !u.on.Lost && !seen[u.group] {
				untried[u.on.index], seen[u.group] = append(untried[u.on.index], u), true
			}
		}
		for from := b.fullest(untried); from != nil; from = b.fullest(untried) {
			u := untried[from.index][0]
			untried[from.index] = untried[from.index][1:]
			if to := b.improve(u.group, from); to != nil {
				moves, moved[u.group] = append(moves, record.Move{Unit: u.Name, From: from.Name, To: to.Name}), true
			}
		}
	}
	return moves
}

// fullest returns the machine with the greatest load of those that have units left to try.
func (b *board) fullest(untried [][]*unit) (from *node) {
	for i, n := range b.nodes {
		if len(untried[i]) > 0 && (from == nil || n.load > from.load) {
			from = n
		}
	}
	return from
}

// improve moves a group's units off a machine if another is strictly better for them, and returns that.
func (b *board) improve(g *group, from *node) *node {
	if slices.ContainsFunc(g.units, func(u *unit) bool {
		return u.on != nil && (u.on != from || u.home != from || u.MachineID != "" || u.Failover == manifest.Manual)
	}) {
		return nil
	}
	start := b.checkpoint()
	units := b.liftGroup(g, from)
	s := b.scorerFor(units)
	s.home, s.next = nil, nil
	if to := b.choose(units, s); to != nil && s.score(to).evictions == 0 && s.score(to).less(s.score(from)) &&
		len(b.liftStranded(from, nil)) == 0 && b.admitAll(units, to) == len(units) {
		return to
	}
	b.undo(start)
	return nil
}
