// Package planner decides where units belong, and when they may start there.
//
// [Place] says where everything belongs, and [Step] which assignments may change now. Neither reads
// a clock, a disk or a network, and the order of their input never matters, so a preview shows
// exactly what the leader will do. A unit that fits nowhere is not an error: the [Plan] lists it
// with the reason.
package planner

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// roomy is so many machines to choose from that a group's turn does not matter.
	roomy = 16
	// makeRoomBudget bounds the machines that one plan looks at in order to make room.
	makeRoomBudget = 500_000
)

// Place works out where everything belongs. What is running stays if it may. Then come the globals,
// and then the other units, those with the fewest machines to choose from first.
func Place(in Input) Plan {
	b, stays := solve(in)
	return b.plan(stays)
}

func solve(in Input) (*board, []Reason) {
	b := newBoard(in)
	groups, s := b.formGroups(), b.locate(in.Current)
	for _, g := range groups {
		s.share(g)
	}
	stays := b.keep(s)
	b.makeMoves(in.Moves, s)
	for _, u := range b.units {
		if !u.Global {
			b.replace(u, s)
		}
	}
	b.placeGlobals(s)
	for progress := true; progress; {
		groups = slices.DeleteFunc(groups, func(g *group) bool { return !slices.ContainsFunc(g.units, func(u *unit) bool { return u.on == nil }) })
		start := b.checkpoint()
		b.placeGroups(groups)
		if b.checkpoint() == start {
			b.makeRoom(groups)
		}
		if progress = b.checkpoint() > start; progress {
			b.placeGlobals(s)
		}
	}
	return b, slices.DeleteFunc(stays, func(stay Reason) bool { return !b.stillMisfit(b.named[stay.Unit]) })
}

// stillMisfit reports whether an anchored unit is at home, and not merely short of a principal that has since arrived.
func (b *board) stillMisfit(u *unit) bool {
	n := u.home
	if u.on != n {
		return false
	}
	defer b.undo(b.checkpoint())
	b.lift(u, n)
	return !n.refuses(u, staying).none() || !n.opposed(u).none() || !n.full(u).none() || !n.alone(u).none()
}

// turn is what decides a group's place in the order.
type turn struct {
	*group
	settled, choices, eligible int
}

// placeGroups gives each group one turn.
func (b *board) placeGroups(groups []*group) {
	turns, known := make([]turn, len(groups)), map[string]int{}
	for i, g := range groups {
		units := g.pending()
		g.visited = false
		turns[i] = turn{g, count(units[0].next == nil && len(units[0].Replaces) == 0), b.choices(units, known), len(b.eligible(units[0]))}
	}
	for _, p := range b.patterns {
		p.awaited = false
	}
	slices.SortStableFunc(turns, func(x, y turn) int {
		return cmp.Or(x.settled-y.settled, x.choices-y.choices, x.eligible-y.eligible, compareDemand(y.units[0], x.units[0]))
	})
	hopeless := map[string]bool{}
	for _, t := range turns {
		b.placeGroup(t.group, hopeless)
	}
}

// compareDemand orders units by what they need of the first resource in which they differ.
func compareDemand(x, y *unit) int {
	return slices.CompareFunc(x.demand, y.demand, func(a, b demand) int {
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
	for _, candidate := range b.candidates(first) {
		if n += count(b.trial(units, candidate) == len(units)); n == roomy {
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
		if len(b.candidates(first)) == 0 || len(hopeless) > 0 && hopeless[b.likeness(first[0])] {
			units = rest
		} else if n := b.choose(units, b.scorerFor(units)); n != nil {
			b.admitAll(units, n)
			units = slices.DeleteFunc(units, func(u *unit) bool { return u.on != nil })
		} else if units = rest; b.likeness(first[0]) != "" {
			hopeless[b.likeness(first[0])] = true
		}
	}
}

// makeRoom places units that fit nowhere by sending one newly placed group to another of its machines.
func (b *board) makeRoom(groups []*group) {
	budget, hopeless := makeRoomBudget, map[string]bool{}
	for _, g := range groups {
		first, _ := firstPart(g.pending())
		likeness := b.likeness(first[0])
		if hopeless[likeness] && likeness != "" || budget <= 0 {
			continue
		}
		hopeless[likeness] = !slices.ContainsFunc(b.candidates(first), func(n *node) bool { return b.swapInto(first, n, &budget) })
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

func (b *board) plan(stays []Reason) Plan {
	plan := Plan{Placements: make([]Placement, 0, len(b.units)), Stays: stays}
	copies := map[*unit][]*node{}
	for _, n := range b.nodes {
		for _, u := range n.units {
			if u.Global {
				copies[u] = append(copies[u], n)
			}
		}
	}
	reasons := map[string]string{}
	for _, u := range b.units {
		for _, n := range copies[u] {
			plan.Placements = append(plan.Placements, Placement{Unit: u.NameOn(n.Name), Machine: n.Name, Spec: u.Unit})
		}
		if u.on != nil {
			placed := Placement{Unit: u.Name, Machine: u.on.Name, Spec: u.Unit}
			if u.on != u.home {
				placed.Cause = u.cause
			}
			plan.Placements = append(plan.Placements, placed)
		} else if reason := b.whyUnplaced(u, len(copies[u]), reasons); reason != "" {
			plan.Unplaced = append(plan.Unplaced, Reason{u.Name, reason})
		}
	}
	if slices.ContainsFunc(b.globals, func(u *unit) bool { return strings.Contains(u.Name, "@.") }) {
		slices.SortStableFunc(plan.Placements, func(x, y Placement) int { return strings.Compare(x.Unit, y.Unit) })
	}
	slices.SortFunc(plan.Stays, func(x, y Reason) int { return strings.Compare(x.Unit, y.Unit) })
	return plan
}
