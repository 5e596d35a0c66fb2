package place

import "slices"

// searchBudget bounds the machines and units that one search for a cycle, or for room, looks at.
const searchBudget = 500_000

// cycleSearch places units together with the principals that they lack.
type cycleSearch struct {
	*state
	// spent counts the machines and units that it has looked at.
	spent int
}

// placeCycles places units that follow each other through a glob or a global. Such units have no ties
// to make them a gang, and none of them can go first.
func (s *state) placeCycles(groups []*group) {
	search := cycleSearch{state: s}
	for _, g := range groups {
		for _, u := range g.pending() {
			if search.isExhausted() {
				return
			}
			if !u.isPlaced() && slices.ContainsFunc(u.follows, (*pattern).mayCloseCycle) {
				search.place(u)
			}
		}
	}
}

// mayCloseCycle reports whether a pattern that makes no tie has a match which itself waits for a principal.
func (p *pattern) mayCloseCycle() bool {
	return p.only() == nil && slices.ContainsFunc(p.matches, func(u *unit) bool { return !u.isPlaced() && len(u.follows) > 0 })
}

func (c *cycleSearch) isExhausted() bool { return c.spent > searchBudget }

// place puts a unit and its principals on the best machine that takes them all.
func (c *cycleSearch) place(u *unit) {
	scorer := c.scorerFor([]*unit{u})
	// Its principals are on no machine yet, which must not count against any.
	scorer.globs = nil
	machines := slices.Collect(c.loads.lightestFirst(c.eligible(u)))
	if u.current != nil {
		machines = append(machines, u.current)
	}
	slices.SortStableFunc(machines, func(x, y *machine) int { return scorer.score(x).compare(scorer.score(y)) })
	c.spent += len(c.machines)

	for _, m := range machines {
		if u.isPlaced() || c.isExhausted() {
			return
		}
		c.admitWithPrincipals(u, m)
	}
}

// admitWithPrincipals admits a unit together with the principals that it lacks, and theirs, or none of
// them. A global brings along only globals.
func (c *cycleSearch) admitWithPrincipals(u *unit, m *machine) {
	start := c.checkpoint()
	complete := c.gather(u, m)
	if !complete {
		c.undo(start)
	}
}

// gather does the work of admitWithPrincipals, and reports whether it could. If not, the caller must undo.
func (c *cycleSearch) gather(first *unit, m *machine) bool {
	o := c.admitIgnoringAffinity(first, m)
	if o.found() {
		return false
	}
	admitted := []*unit{first}
	for i := 0; i < len(admitted); i++ {
		follower := admitted[i]
		for _, p := range follower.follows {
			if m.hasOtherMatch(follower, p) {
				continue
			}
			principal := c.admitMatch(p, m, first.global)
			if principal == nil {
				return false
			}
			admitted = append(admitted, principal)
		}
	}
	// A later one may have evicted an earlier one, or a global that an earlier one follows.
	return !slices.ContainsFunc(admitted, func(u *unit) bool { return !m.has(u) || m.checkAffinity(u).found() })
}

// admitMatch puts on a machine the first of a pattern's matches that is free to come and fits, and returns it.
func (c *cycleSearch) admitMatch(p *pattern, m *machine, onlyGlobals bool) *unit {
	for _, u := range p.matches {
		c.spent++
		// A unit that follows nothing is in no cycle. It has had its turn, and fitted nowhere.
		mayCome := u.global || !onlyGlobals && !u.isPlaced() && len(u.follows) > 0
		if !mayCome || m.has(u) {
			continue
		}
		start := c.checkpoint()
		o := c.admitIgnoringAffinity(u, m)
		if o.none() {
			return u
		}
		c.undo(start)
	}
	return nil
}
