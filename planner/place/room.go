package place

import "slices"

// unitsPerStep is how many of a machine's units can be searched for orphans at about the cost of one
// step of a search.
const unitsPerStep = 64

// roomSearch looks for room that a newly placed group could give up.
type roomSearch struct {
	*state
	// budget is how many more machines and units it may look at.
	budget int
}

// makeRoom places units that fit nowhere, each by sending one newly placed group to another machine.
func (s *state) makeRoom(groups []*group) {
	search := roomSearch{s, searchBudget}
	hopeless := hopelessSet{}
	for _, g := range groups {
		if search.budget <= 0 {
			return
		}
		gang := firstGang(g.pending())
		if hopeless.has(gang[0]) {
			continue
		}
		search.place(gang)
		if !gang[0].isPlaced() {
			hopeless.add(gang[0])
		}
	}
}

// place puts a gang on the lightest machine where a swap makes room for it.
func (r *roomSearch) place(gang []*unit) {
	for m := range r.loads.lightestFirst(r.candidates(gang)) {
		r.budget--
		if r.budget <= 0 {
			return
		}
		r.swapInto(gang, m)
		if gang[0].isPlaced() {
			return
		}
	}
}

// swapInto puts a gang on a machine in place of the first group there that can go elsewhere.
func (r *roomSearch) swapInto(gang []*unit, m *machine) {
	if !slices.ContainsFunc(m.units, (*unit).isFreeToSwap) {
		return
	}
	r.budget -= len(m.globals)
	for _, other := range slices.SortedFunc(slices.Values(m.units), byName) {
		r.budget--
		if !other.isFreeToSwap() || other.group == gang[0].group || !other.group.isFreeToSwap(m) {
			continue
		}
		start := r.checkpoint()
		swapped := r.swap(gang, other.group, m)
		if swapped {
			return
		}
		r.undo(start)
		if r.budget <= 0 {
			return
		}
	}
}

// swap gives a gang the place that another group has on a machine, and finds that group a new one. It
// reports whether both fit. If not, the caller must undo.
func (r *roomSearch) swap(gang []*unit, other *group, m *machine) bool {
	displaced := r.removeGroup(other, m)
	r.budget -= m.load() / unitsPerStep
	if len(m.orphans()) > 0 {
		return false
	}
	rejected := r.admitGang(gang, m)
	if rejected.found() {
		return false
	}
	r.budget -= len(r.machines)
	elsewhere := r.choose(displaced, r.scorerFor(displaced))
	if elsewhere == nil {
		return false
	}
	placed := r.admitGroup(displaced, elsewhere)
	return placed == len(displaced)
}

// isFreeToSwap reports whether only this plan has put a unit where it is, and by its own choice.
func (u *unit) isFreeToSwap() bool {
	return u.planned != u.current && u.planned != u.next && !u.movedByOperator && len(u.replaces) == 0
}

// isFreeToSwap reports whether all of the group's units on a machine are free to swap.
func (g *group) isFreeToSwap(m *machine) bool {
	return !slices.ContainsFunc(g.units, func(u *unit) bool { return u.planned == m && !u.isFreeToSwap() })
}
