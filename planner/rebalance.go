package planner

import (
	"slices"

	"steward/manifest"
)

// Rebalance returns moves that even out the spread of each family and then the load. It takes from
// the fullest machine first, and moves each group at most once and only if that is a gain. Pinned
// and manual units stay.
func Rebalance(in Input) []Move {
	b, _ := solve(in)
	var moves []Move
	moved := map[*group]bool{}
	for before := -1; len(moves) > before; {
		before = len(moves)
		untried := make(map[*node][]*unit, len(b.nodes))
		for _, n := range b.nodes {
			untried[n] = slices.DeleteFunc(n.sorted(), func(u *unit) bool { return u.Global || moved[u.group] || n.Lost || u != u.group.on(n)[0] })
		}
		for {
			var from *node
			for _, n := range b.nodes {
				if (from == nil || n.load > from.load) && len(untried[n]) > 0 {
					from = n
				}
			}
			if from == nil {
				break
			}
			u := untried[from][0]
			untried[from] = untried[from][1:]
			if to := b.improve(u.group, from); to != nil && !moved[u.group] {
				moves, moved[u.group] = append(moves, Move{u.Name, from.Name, to.Name}), true
			}
		}
	}
	return moves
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
