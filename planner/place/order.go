package place

import (
	"cmp"
	"slices"
	"strings"
)

// roomy is so many machines to choose from that a group's turn does not matter.
const roomy = 16

// turn is what decides a group's place in the order.
type turn struct {
	*group
	demand                            []demand
	settled, choices, eligible, index int
}

// placeGroups gives each group one turn.
func (b *board) placeGroups(groups []*group) {
	turns, known := make([]turn, len(groups)), map[string]int{}
	for i, g := range groups {
		units := g.pending()
		g.visited = false
		turns[i] = turn{g, g.units[0].demand, oneIf(units[0].next == nil && len(units[0].Replaces) == 0), b.choices(units, known), b.eligible(units[0]).size, i}
	}
	for _, p := range b.patterns {
		p.awaited = false
	}
	slices.SortFunc(turns, func(x, y turn) int {
		if order := cmp.Or(x.settled-y.settled, x.choices-y.choices, x.eligible-y.eligible); order != 0 {
			return order
		}
		return cmp.Or(compareDemand(y.demand, x.demand), x.index-y.index)
	})
	hopeless := map[string]bool{}
	for _, t := range turns {
		b.placeGroup(t.group, hopeless)
	}
}

// compareDemand orders units by what they need of the first resource in which they differ.
func compareDemand(x, y []demand) int {
	return slices.CompareFunc(x, y, func(a, b demand) int {
		return cmp.Or(strings.Compare(b.resource, a.resource), cmp.Compare(a.amount, b.amount))
	})
}

// choices counts, up to roomy, the machines that a group could have. Instances that exclude each
// other use up each other's.
func (b *board) choices(units []*unit, known map[string]int) int {
	u, key := units[0], ""
	if u.Template != "" && len(u.ties) == 0 {
		key = u.Template + u.class() // the first instance speaks for the others
	}
	if n, ok := known[key]; ok && key != "" {
		return n
	}
	rivals := 0
	for _, p := range u.opposes {
		if slices.Contains(u.matchedBy, p) {
			rivals = max(rivals, len(p.matches)-1)
		}
	}
	first, _ := firstPart(units)
	n := -rivals
	for candidate := range b.lightestFirst(b.candidates(first)) {
		if n += oneIf(b.trial(units, candidate) == len(units)); n == roomy {
			break
		}
	}
	for _, p := range u.follows {
		if p.only() == nil && !slices.ContainsFunc(p.matches, func(m *unit) bool { return m.Global }) {
			n = min(roomy, len(p.matches)) // they may have yet to be placed
		}
	}
	known[key] = n
	return n
}

// placeGroup places what it can of a group, after the units that it may follow by a glob.
func (b *board) placeGroup(g *group, hopeless map[string]bool) {
	if g.visited {
		return
	}
	g.visited = true
	units := g.pending()
	for _, u := range units {
		for _, p := range u.follows {
			if !p.awaited {
				p.awaited = true
				for _, principal := range p.matches {
					if !principal.Global && principal.on == nil {
						b.placeGroup(principal.group, hopeless)
					}
				}
			}
		}
	}
	for len(units) > 0 {
		first, rest := firstPart(units)
		if b.candidates(first).size == 0 || len(hopeless) > 0 && hopeless[b.likeness(first[0])] {
			units = rest
		} else if n := b.choose(units, b.scorerFor(units)); n != nil {
			b.admitAll(units, n)
			units = slices.DeleteFunc(units, func(u *unit) bool { return u.on != nil })
		} else if units = rest; b.likeness(first[0]) != "" {
			hopeless[b.likeness(first[0])] = true
		}
	}
}
