package place

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// nodeSet is a set of machines, a bit for each.
type nodeSet struct {
	words []uint64
	size  int
}

func (b *board) newSet() *nodeSet { return &nodeSet{words: make([]uint64, len(b.nodes)/64+1)} }

func (s *nodeSet) has(n *node) bool { return s.words[n.index/64]&(1<<(n.index%64)) != 0 }
func (s *nodeSet) add(n *node)      { s.words[n.index/64] |= 1 << (n.index % 64); s.size++ }
func (s *nodeSet) remove(n *node)   { s.words[n.index/64] &^= 1 << (n.index % 64); s.size-- }

// setLoad files a machine under its new load.
func (b *board) setLoad(n *node, load int) {
	if load == len(b.byLoad) {
		b.byLoad = append(b.byLoad, b.newSet())
	}
	b.byLoad[n.load].remove(n)
	b.byLoad[load].add(n)
	n.load = load
}

// lightestFirst yields a set's machines by load, then by name. A loop over it must undo its edits or end.
func (b *board) lightestFirst(set *nodeSet) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for load, left := 0, set.size; left > 0; load++ {
			if b.byLoad[load].size == 0 {
				continue
			}
			for i, word := range b.byLoad[load].words {
				for word &= set.words[i]; word != 0; word &= word - 1 {
					if left--; !yield(b.nodes[64*i+bits.TrailingZeros64(word)]) {
						return
					}
				}
			}
		}
	}
}

// class is the same for units that suit the same machines.
func (u *unit) class() string {
	return strings.Join([]string{u.MachineID, strings.Join(u.Roles, ","), u.MachineMetadata.String(), u.PlacementMetadata.String()}, "\n")
}

// eligible is the machines whose own properties let a unit that is not global come to them.
func (b *board) eligible(u *unit) *nodeSet {
	if u.eligible != nil {
		return u.eligible
	}
	class := u.class()
	if u.eligible = b.classes[class]; u.eligible == nil {
		u.eligible = b.newSet()
		for _, n := range b.nodes {
			if n.unwilling(u).none() && n.unsuited(u, arriving).none() {
				u.eligible.add(n)
			}
		}
		b.classes[class] = u.eligible
	}
	return u.eligible
}

// candidates is a set that holds every machine that a part could go to.
func (b *board) candidates(part []*unit) *nodeSet {
	for _, u := range part {
		for _, principal := range u.ties {
			if principal.on != nil || principal.part != u.part {
				return b.hosts([]*unit{principal})
			}
		}
	}
	u := part[0]
	for _, p := range u.follows {
		if len(part) == 1 && len(p.matches) < b.eligible(u).size && !slices.ContainsFunc(p.matches, func(m *unit) bool { return m.Global }) {
			return b.hosts(p.matches)
		}
	}
	set := b.eligible(u)
	if u.home != nil && !set.has(u.home) {
		set = &nodeSet{slices.Clone(set.words), set.size}
		set.add(u.home)
	}
	return set
}

// hosts is the machines that some units are on.
func (b *board) hosts(units []*unit) *nodeSet {
	set := b.newSet()
	for _, u := range units {
		if u.on != nil && !set.has(u.on) {
			set.add(u.on)
		}
	}
	return set
}
