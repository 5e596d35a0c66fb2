package place

import (
	"cmp"
	"slices"
	"strings"
)

// plentyOfChoices is so many machines to choose from that a group's turn does not matter.
const plentyOfChoices = 16

// turn is what decides a group's place in the order. An earlier field outweighs all later ones.
type turn struct {
	// urgent is set if the group is on its way to a machine already, or replaces something.
	urgent bool
	// choices counts the machines that it fits on, and eligible those that it might. Fewer go first.
	choices, eligible int
	// demands are those of its first unit. Larger go first.
	demands []demand
	// index is its place by name.
	index int
}

func compareTurns(x, y turn) int {
	switch {
	case x.urgent && !y.urgent:
		return -1
	case y.urgent && !x.urgent:
		return 1
	case x.choices != y.choices:
		return x.choices - y.choices
	case x.eligible != y.eligible:
		return x.eligible - y.eligible
	}
	return cmp.Or(compareDemands(y.demands, x.demands), x.index-y.index)
}

// compareDemands orders units by what they need of the first resource in which they differ.
func compareDemands(x, y []demand) int {
	return slices.CompareFunc(x, y, func(a, b demand) int {
		return cmp.Or(strings.Compare(b.resource, a.resource), cmp.Compare(a.amount, b.amount))
	})
}

// placeGroups gives each group one turn, those with the fewest machines to choose from first.
func (s *state) placeGroups(groups []*group) {
	turns := s.orderTurns(groups)
	for _, g := range groups {
		g.hadTurn = false
	}
	for _, p := range s.patterns {
		p.matchesHadTurn = false
	}
	hopeless := hopelessSet{}
	for _, t := range turns {
		s.takeTurn(groups[t.index], hopeless)
	}
}

func (s *state) orderTurns(groups []*group) []turn {
	turns := make([]turn, len(groups))
	known := map[instanceKind]int{}
	for i, g := range groups {
		units := g.pending()
		first := units[0]
		turns[i] = turn{
			urgent:   first.next != nil || len(first.replaces) > 0,
			choices:  s.estimateChoices(units, known),
			eligible: s.eligible(first).size,
			demands:  g.units[0].demands,
			index:    i,
		}
	}
	slices.SortFunc(turns, compareTurns)
	return turns
}

// instanceKind names the instances of one template that the same machines are eligible for.
type instanceKind struct {
	template string
	eligible *machineSet
}

// estimateChoices is countChoices, except that the first instance of a kind speaks for the others. It
// may be wrong for them, which affects their turn but never whether they fit.
func (s *state) estimateChoices(units []*unit, known map[instanceKind]int) int {
	first := units[0]
	if first.Template == "" || len(first.ties) > 0 {
		return s.countChoices(units)
	}
	kind := instanceKind{first.Template, s.eligible(first)}
	choices, isKnown := known[kind]
	if !isKnown {
		choices = s.countChoices(units)
		known[kind] = choices
	}
	return choices
}

// countChoices counts, up to plentyOfChoices, the machines that a group's pending units could have.
// Units that exclude each other use up each other's choices, so the count may be negative.
func (s *state) countChoices(units []*unit) int {
	first := units[0]
	// The principals that it follows by a glob may have yet to be placed. Each will be a choice.
	for _, p := range slices.Backward(first.follows) {
		if p.only() == nil && !p.matchesGlobal() {
			return min(plentyOfChoices, len(p.matches))
		}
	}
	rivals := 0
	for _, p := range first.excludes {
		if first.isMatchedBy(p) {
			rivals = max(rivals, len(p.matches)-1)
		}
	}
	choices := -rivals
	for m := range s.loads.lightestFirst(s.candidates(firstGang(units))) {
		if s.countFitting(units, m) == len(units) {
			choices++
		}
		if choices == plentyOfChoices {
			break
		}
	}
	return choices
}

// takeTurn places what it can of a group, after the units that it may follow by a glob.
func (s *state) takeTurn(g *group, hopeless hopelessSet) {
	if g.hadTurn {
		return
	}
	g.hadTurn = true
	units := g.pending()
	for _, u := range units {
		for _, p := range u.follows {
			s.giveMatchesTheirTurn(p, hopeless)
		}
	}
	s.placePending(units, hopeless)
}

func (s *state) giveMatchesTheirTurn(p *pattern, hopeless hopelessSet) {
	if p.matchesHadTurn {
		return
	}
	p.matchesHadTurn = true
	for _, principal := range p.matches {
		if !principal.global && !principal.isPlaced() {
			s.takeTurn(principal.group, hopeless)
		}
	}
}
