package planner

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

// census counts one family's copies, by machine and by value of its Spread= key. Families mostly
// take their turns one after another, so one census serves them all.
type census struct {
	family *family
	key    string
	onNode []int32
	// valueOf numbers each machine's value of key from 1; 0 is a machine without one.
	valueOf []int32
	atValue []int32
}

func (c *census) count(u *unit, n *node, step int32) {
	if c.family != nil && c.family == u.family {
		c.onNode[n.index] += step
		c.atValue[c.valueOf[n.index]] += step
	}
}

func (c *census) turnTo(f *family, key string, nodes []*node) {
	if c.onNode != nil && c.family == f && c.key == key {
		return
	}
	if c.onNode == nil || c.key != key {
		numbers := map[string]int32{}
		c.onNode, c.valueOf = make([]int32, len(nodes)), make([]int32, len(nodes))
		for i, n := range nodes {
			if value, set := n.Metadata[key]; set {
				if numbers[value] == 0 {
					numbers[value] = int32(len(numbers) + 1)
				}
				c.valueOf[i] = numbers[value]
			}
		}
		c.atValue = make([]int32, len(numbers)+1)
	}
	c.family, c.key = f, key
	clear(c.onNode)
	clear(c.atValue)
	if f != nil {
		for _, u := range f.members {
			if u.on != nil {
				c.count(u, u.on, 1)
			}
		}
	}
}

// scorer scores machines for the units of one group.
type scorer struct {
	*census
	home, next *node
	anyOf      []*pattern
	evicting   []*unit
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
	return s
}

func (s *scorer) score(n *node) score {
	result := score{unfamiliar: 2, siblings: s.onNode[n.index], load: int32(n.load)}
	if n == s.home {
		result.unfamiliar = 0
	} else if n == s.next {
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
		result.evictions += int32(count(!n.opposed(u).none()))
	}
	return result
}

// candidates lists the machines that a part could go to.
func (b *board) candidates(part []*unit) []*node {
	for _, u := range part {
		for _, principal := range u.ties {
			if principal.on != nil {
				return []*node{principal.on}
			} else if principal.part != u.part {
				return nil
			}
		}
	}
	nodes := b.eligible(part[0])
	if home := part[0].home; home != nil && !slices.Contains(nodes, home) {
		return append(slices.Clip(nodes), home)
	}
	return nodes
}

// choose returns the machine that takes the most of a group's units, which must include its first
// part; then the one with the best score; then the first by name.
func (b *board) choose(units []*unit, s scorer) (best *node) {
	first, _ := firstPart(units)
	var bestScore score
	most := 0
	for _, n := range b.candidates(first) {
		score := s.score(n)
		if most == len(units) && !score.less(bestScore) || !n.full(first[0]).none() && len(s.evicting) == 0 {
			continue
		}
		if placed := b.trial(units, n); placed > most || placed > 0 && placed == most && score.less(bestScore) {
			best, bestScore, most = n, score, placed
		}
	}
	return best
}

// trial counts how many of a group's units would fit on a machine.
func (b *board) trial(units []*unit, n *node) int {
	defer b.undo(b.checkpoint())
	return b.admitAll(units, n)
}
