package place

import "slices"

// part is units that are all tied to each other, in a cycle, and so are placed all or none.
// Most parts are one unit.
type part struct {
	units []*unit
	// order puts a part after those that it follows.
	order int
}

// group is the units that ties connect, in either direction, with principals before their followers.
type group struct {
	units []*unit
	// visited is set once the group has had its turn in a round of placing.
	visited bool
}

// formGroups gives each unit that is not global its part and its group, and returns the groups by name.
func (b *board) formGroups() []*group {
	finder := partFinder{low: map[*unit]int{}}
	followers := map[*unit][]*unit{}
	for _, u := range b.units {
		if !u.Global && u.part == nil {
			finder.visit(u)
		}
		for _, principal := range u.ties {
			followers[principal] = append(followers[principal], u)
		}
	}
	var groups []*group
	for _, first := range b.units {
		if first.Global || first.group != nil {
			continue
		}
		g := &group{units: []*unit{first}}
		first.group = g
		for i := 0; i < len(g.units); i++ {
			for _, related := range [][]*unit{g.units[i].ties, followers[g.units[i]]} {
				for _, u := range related {
					if u.group == nil {
						u.group, g.units = g, append(g.units, u)
					}
				}
			}
		}
		slices.SortFunc(g.units, func(x, y *unit) int {
			if x.part != y.part {
				return x.part.order - y.part.order
			}
			return byName(x, y)
		})
		groups = append(groups, g)
	}
	return groups
}

// partFinder is Tarjan's search for strongly connected components.
type partFinder struct {
	stack []*unit
	low   map[*unit]int // the lowest place on the stack that a unit can reach, from 1
	parts int
}

func (f *partFinder) visit(u *unit) {
	if len(u.ties) == 0 {
		f.close([]*unit{u})
		return
	}
	f.stack = append(f.stack, u)
	depth := len(f.stack)
	f.low[u] = depth
	for _, principal := range u.ties {
		if principal.part == nil && f.low[principal] == 0 {
			f.visit(principal)
		}
		if principal.part == nil {
			f.low[u] = min(f.low[u], f.low[principal])
		}
	}
	if f.low[u] == depth {
		f.close(slices.SortedFunc(slices.Values(f.stack[depth-1:]), byName))
		f.stack = f.stack[:depth-1]
	}
}

func (f *partFinder) close(units []*unit) {
	f.parts++
	p := &part{units, f.parts}
	for _, u := range units {
		u.part = p
	}
}

// pending lists the group's units that are not placed.
func (g *group) pending() []*unit { return g.on(nil) }

// on lists the group's units that the plan has on a node.
func (g *group) on(n *node) []*unit {
	var units []*unit
	for _, u := range g.units {
		if u.on == n {
			units = append(units, u)
		}
	}
	return units
}

// firstPart splits units, in a group's order, after those of the first part.
func firstPart(units []*unit) (first, rest []*unit) {
	n := 1
	for n < len(units) && units[n].part == units[0].part {
		n++
	}
	return units[:n], units[n:]
}
