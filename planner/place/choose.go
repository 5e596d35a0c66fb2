package place

import (
	"math"
	"slices"
)

// score ranks the machines that a group fits on. Less is better, and an earlier field outweighs all later ones.
type score struct {
	unfamiliar int32 // 0 where it runs now, 1 where it is on its way to, else 2
	spread     int32 // its family's copies at this value of its Spread= key
	crowding   int32 // followers for each match of its MachineOf= globs, in thousandths
	siblings   int32 // its family's copies on this machine
	evictions  int32 // whether a global would have to give way
	load       int32
}

func (s score) less(t score) bool {
	switch {
	case s.unfamiliar != t.unfamiliar:
		return s.unfamiliar < t.unfamiliar
	case s.spread != t.spread:
		return s.spread < t.spread
	case s.crowding != t.crowding:
		return s.crowding < t.crowding
	case s.siblings != t.siblings:
		return s.siblings < t.siblings
	case s.evictions != t.evictions:
		return s.evictions < t.evictions
	}
	return s.load < t.load
}

// scorer scores machines for the units of one group.
type scorer struct {
	*census
	home, next  *node
	anyOf       []*pattern
	evicting    []*unit
	leastSpread int32
}

func (b *board) scorerFor(units []*unit) scorer {
	s, lead := scorer{census: &b.census}, units[0]
	for _, u := range slices.Backward(units) {
		if u.Spread != "" || u.family != nil && lead.Spread == "" {
			lead = u
		}
		if u.home != nil {
			s.home = u.home
		}
		if u.next != nil {
			s.next = u.next
		}
		for _, p := range u.follows {
			if p.only() == nil {
				s.anyOf = append(s.anyOf, p)
			}
		}
		if len(u.opposes)+len(u.matchedBy) > 0 && slices.ContainsFunc(b.globals, u.clashes) {
			s.evicting = append(s.evicting, u)
		}
	}
	b.census.turnTo(lead.family, lead.Spread, b.nodes)
	if s.leastSpread = math.MaxInt32; len(s.atValue) > 1 {
		s.leastSpread = slices.Min(s.atValue[1:])
	}
	return s
}

func (s *scorer) score(n *node) score {
	result := score{unfamiliar: 2, siblings: s.onNode[n.index], load: int32(n.load)}
	switch n {
	case s.home:
		result.unfamiliar = 0
	case s.next:
		result.unfamiliar = 1
	}
	if s.key != "" {
		if result.spread = math.MaxInt32; s.valueOf[n.index] != 0 {
			result.spread = s.atValue[s.valueOf[n.index]]
		}
	}
	for _, p := range s.anyOf {
		if m := n.marks[p]; m.matches > 0 {
			result.crowding += 1000 * m.followers / m.matches
		} else {
			result.spread = math.MaxInt32 // it cannot fit, and this saves the attempt
		}
	}
	for _, u := range s.evicting {
		result.evictions += int32(oneIf(!n.opposed(u).none()))
	}
	return result
}

// unbeatable reports whether no unfamiliar machine could score better, other than by a lighter load.
func (s *scorer) unbeatable(best score) bool {
	return best.unfamiliar < 2 || best.spread <= s.leastSpread && best.crowding == 0 && best.siblings == 0 && best.evictions == 0
}

// choose returns the machine that takes the most of a group's units, which must include its first
// part; then the one with the best score; then the first by name.
func (b *board) choose(units []*unit, s scorer) (best *node) {
	first, _ := firstPart(units)
	var bestScore score
	most := 0
	consider := func(n *node) (done bool) {
		if len(s.evicting) == 0 && !n.full(first[0]).none() {
			return false
		}
		score := s.score(n)
		if most == len(units) && !score.less(bestScore) {
			return false
		}
		if placed := b.trial(units, n); placed > most || placed > 0 && placed == most && score.less(bestScore) {
			best, bestScore, most = n, score, placed
		}
		return most == len(units) && s.unbeatable(bestScore)
	}
	if s.home != nil && consider(s.home) || s.next != nil && consider(s.next) {
		return best
	}
	for n := range b.lightestFirst(b.candidates(first)) {
		if consider(n) {
			break
		}
	}
	return best
}

// trial counts how many of a group's units would fit on a machine.
func (b *board) trial(units []*unit, n *node) int {
	defer b.undo(b.checkpoint())
	return b.admitAll(units, n)
}
