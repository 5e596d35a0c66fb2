package place

import "slices"

// gang is units whose ties form a cycle, so that all are placed or none. Most gangs are one unit.
type gang struct {
	// units are sorted by name.
	units []*unit
	// order is greater than that of any gang which this one follows.
	order int
}

// group is the units that ties connect, in either direction.
type group struct {
	// units has principals before their followers, and the units of each gang together.
	units []*unit
	// hadTurn is set once the group has had its turn in the present call of placeGroups.
	hadTurn bool
}

// formGroups gives each unit that is not global its gang and its group. It returns the groups in the
// order of the first name in each.
func (s *state) formGroups() []*group {
	finder := gangFinder{lowLink: map[*unit]int{}}
	followers := map[*unit][]*unit{}
	for _, u := range s.units {
		if !u.global && u.gang == nil {
			finder.visit(u)
		}
		for _, principal := range u.ties {
			followers[principal] = append(followers[principal], u)
		}
	}
	var groups []*group
	for _, u := range s.units {
		if !u.global && u.group == nil {
			groups = append(groups, formGroup(u, followers))
		}
	}
	return groups
}

// formGroup gathers all that ties connect to one unit.
func formGroup(first *unit, followers map[*unit][]*unit) *group {
	g := &group{}
	g.gather(first)
	for i := 0; i < len(g.units); i++ {
		member := g.units[i]
		g.gather(member.ties...)
		g.gather(followers[member]...)
	}
	slices.SortFunc(g.units, func(x, y *unit) int {
		if x.gang != y.gang {
			return x.gang.order - y.gang.order
		}
		return byName(x, y)
	})
	return g
}

// gather adds those of some units that have no group yet.
func (g *group) gather(units ...*unit) {
	for _, u := range units {
		if u.group == nil {
			u.group = g
			g.units = append(g.units, u)
		}
	}
}

// gangFinder is Tarjan's search for strongly connected components.
type gangFinder struct {
	stack []*unit
	// lowLink is the lowest place on the stack that each visited unit can reach, counted from 1.
	lowLink map[*unit]int
	gangs   int
}

func (f *gangFinder) visit(u *unit) {
	if len(u.ties) == 0 {
		f.addGang([]*unit{u})
		return
	}
	f.stack = append(f.stack, u)
	depth := len(f.stack)
	f.lowLink[u] = depth
	for _, principal := range u.ties {
		if principal.gang == nil && f.lowLink[principal] == 0 {
			f.visit(principal)
		}
		if principal.gang == nil {
			f.lowLink[u] = min(f.lowLink[u], f.lowLink[principal])
		}
	}
	if f.lowLink[u] == depth {
		f.addGang(slices.SortedFunc(slices.Values(f.stack[depth-1:]), byName))
		f.stack = f.stack[:depth-1]
	}
}

func (f *gangFinder) addGang(units []*unit) {
	f.gangs++
	g := &gang{units: units, order: f.gangs}
	for _, u := range units {
		u.gang = g
	}
}

// isPlaced reports whether all of the group's units are placed.
func (g *group) isPlaced() bool {
	return !slices.ContainsFunc(g.units, func(u *unit) bool { return !u.isPlaced() })
}

// pending lists the group's units that are not placed.
func (g *group) pending() []*unit { return g.on(nil) }

// on lists the group's units that the plan has on a machine.
func (g *group) on(m *machine) []*unit {
	var units []*unit
	for _, u := range g.units {
		if u.planned == m {
			units = append(units, u)
		}
	}
	return units
}

// firstGang returns the leading units that are of one gang. The units must be in their group's order.
func firstGang(units []*unit) []*unit {
	size := 1
	for size < len(units) && units[size].gang == units[0].gang {
		size++
	}
	return units[:size]
}
