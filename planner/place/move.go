package place

import (
	"cmp"
	"slices"
	"strings"

	"steward/internal/record"
)

// makeMoves moves the groups that an operator asked to move. All leave before any arrives, so that
// one can take another's room. A move that does not fit is dropped.
func (b *board) makeMoves(moves []record.Move) {
	moves = slices.SortedFunc(slices.Values(moves), func(x, y record.Move) int {
		return cmp.Or(strings.Compare(x.Unit, y.Unit), strings.Compare(x.To, y.To), strings.Compare(x.From, y.From))
	})
	for {
		start := b.checkpoint()
		failed := b.tryMoves(moves)
		if failed < 0 {
			return
		}
		b.undo(start)
		moves = slices.Delete(moves, failed, failed+1)
	}
}

// tryMoves returns the place of the first move that does not fit, or -1.
func (b *board) tryMoves(moves []record.Move) int {
	movers := make([][]*unit, len(moves))
	for i, move := range moves {
		if u, from := b.named[move.Unit], b.nodeOf[move.From]; u != nil && from != nil && u.on == from && b.nodeOf[move.To] != nil {
			movers[i] = b.liftGroup(u.group, from)
		}
	}
	for i, units := range movers {
		to := b.nodeOf[moves[i].To]
		if slices.ContainsFunc(units, func(u *unit) bool { return !b.squeeze(u, to, to.occasion(u)).none() }) {
			return i
		}
	}
	for i, units := range movers { // only now, since a principal may arrive after its follower
		if slices.ContainsFunc(units, func(u *unit) bool { return u.on == nil || !u.on.alone(u).none() }) {
			return i
		}
	}
	for i, units := range movers {
		for _, u := range units {
			u.cause, u.sent = record.Reason{Code: record.MovedByOperator}, true
		}
		if len(units) > 0 {
			b.strand(b.nodeOf[moves[i].From])
		}
	}
	return -1
}

func (b *board) liftGroup(g *group, n *node) []*unit {
	units := g.on(n)
	for _, u := range units {
		b.lift(u, n)
	}
	return units
}

// strand lifts the followers that a departure has left behind.
func (b *board) strand(n *node) {
	for _, o := range b.liftStranded(n, (*unit).tethered) {
		o.unit.cause = o.unit.cause.Or(o.on(n))
	}
}

// tethered reports whether an anchored unit is still bound to its machine.
func (u *unit) tethered() bool { return u.anchored && !u.sent }
