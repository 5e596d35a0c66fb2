package place

import "slices"

// searchBudget bounds the machines and units that one search for room, or for a circle, looks at.
const searchBudget = 500_000

// makeRoom places units that fit nowhere by sending one newly placed group to another of its machines.
func (b *board) makeRoom(groups []*group) {
	budget, hopeless := searchBudget, map[string]bool{}
	for _, g := range groups {
		first, _ := firstPart(g.pending())
		likeness := b.likeness(first[0])
		if hopeless[likeness] && likeness != "" || budget <= 0 {
			continue
		}
		hopeless[likeness] = true
		for n := range b.lightestFirst(b.candidates(first)) {
			if b.swapInto(first, n, &budget) {
				hopeless[likeness] = false
				break
			}
		}
	}
}

func (b *board) swapInto(part []*unit, n *node, budget *int) bool {
	if *budget--; *budget <= 0 || !slices.ContainsFunc(n.units, (*unit).newcomer) {
		return false
	}
	for _, other := range n.sorted() {
		if *budget--; !other.newcomer() || other.group == part[0].group || slices.ContainsFunc(other.group.on(n), func(u *unit) bool { return !u.newcomer() }) {
			continue
		}
		start := b.checkpoint()
		displaced := b.liftGroup(other.group, n)
		if len(b.liftStranded(n, nil)) == 0 && b.admitPart(part, n).none() {
			*budget -= len(b.nodes)
			if elsewhere := b.choose(displaced, b.scorerFor(displaced)); elsewhere != nil && b.admitAll(displaced, elsewhere) == len(displaced) {
				return true
			}
		}
		b.undo(start)
	}
	return false
}

// newcomer reports whether only this plan has put a unit where it is, of its own choice.
func (u *unit) newcomer() bool {
	return !u.Global && u.on != u.home && u.on != u.next && !u.sent && len(u.Replaces) == 0
}
