package place

import "slices"

// placeCircles places units that follow each other by way of a glob or a global, so that none can go first.
func (b *board) placeCircles(groups []*group) {
	limit := b.attempts + searchBudget
	for _, g := range groups {
		for _, u := range g.pending() {
			if u.on != nil || b.attempts > limit || !slices.ContainsFunc(u.follows, (*pattern).mayBeCircular) {
				continue
			}
			s := b.scorerFor([]*unit{u})
			s.anyOf = nil
			b.attempts += len(b.nodes)
			nodes := slices.Collect(b.lightestFirst(b.eligible(u)))
			if u.home != nil {
				nodes = append(nodes, u.home)
			}
			slices.SortStableFunc(nodes, func(x, y *node) int { return oneIf(s.score(y).less(s.score(x))) - oneIf(s.score(x).less(s.score(y))) })
			for _, n := range nodes {
				if b.attempts > limit || b.admitCircle(u, n) {
					break
				}
			}
		}
	}
}

// mayBeCircular reports whether a pattern that makes no tie has a match that itself waits for a principal.
func (p *pattern) mayBeCircular() bool {
	return p.only() == nil && slices.ContainsFunc(p.matches, func(m *unit) bool { return m.on == nil && len(m.follows) > 0 })
}

// admitCircle admits a unit together with the principals that it lacks, and theirs, or none of
// them. A global brings along only globals.
func (b *board) admitCircle(u *unit, n *node) bool {
	start, units := b.checkpoint(), []*unit{u}
	fits := b.squeeze(u, n, n.occasion(u)).none()
	for i := 0; fits && i < len(units); i++ {
		for _, p := range units[i].follows {
			if fits && n.lacks(units[i], p) {
				principal := b.fetch(p, n, u.Global)
				units, fits = append(units, principal), principal != nil
			}
		}
	}
	if !fits || slices.ContainsFunc(units, func(u *unit) bool { return !n.has(u) || !n.alone(u).none() }) {
		b.undo(start)
		return false
	}
	return true
}

// fetch puts on a machine the first of a pattern's matches that is free to come and fits.
func (b *board) fetch(p *pattern, n *node, onlyGlobal bool) *unit {
	for _, m := range p.matches {
		if b.attempts++; m.on != nil || onlyGlobal && !m.Global || len(m.follows) == 0 && !m.Global || n.has(m) {
			continue
		}
		start := b.checkpoint()
		if b.squeeze(m, n, n.occasion(m)).none() {
			return m
		}
		b.undo(start)
	}
	return nil
}

// lacks reports whether a unit on a machine is without another that matches a pattern.
func (n *node) lacks(u *unit, p *pattern) bool {
	return int(n.marks[p].matches) == oneIf(slices.Contains(u.matchedBy, p))
}
