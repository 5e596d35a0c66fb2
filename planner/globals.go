package planner

import "slices"

// placeGlobals puts each global on every machine that it fits on. It moves no running unit to make room.
func (b *board) placeGlobals(s standing) {
	for _, n := range b.nodes {
		// Rounds are bounded because globals that conflict and follow each other could take turns for ever.
		for round, again := 0, true; again && round <= len(b.globals); round++ {
			again = false
			for _, u := range b.globals {
				if !n.has(u) && b.admitGlobal(u, n, s) {
					again = true
				}
			}
		}
	}
}

// admitGlobal admits a global, with the globals that it names in MachineOf=: they may name it in turn.
func (b *board) admitGlobal(u *unit, n *node, s standing) bool {
	start, units := b.checkpoint(), []*unit{u}
	for i := 0; i < len(units); i++ {
		if !b.squeeze(units[i], n, occasion(!slices.Contains(s.globals[n], units[i]))).none() {
			b.undo(start)
			return false
		}
		for _, p := range units[i].follows {
			if len(p.matches) == 1 && p.matches[0].Global && !n.has(p.matches[0]) && !slices.Contains(units, p.matches[0]) {
				units = append(units, p.matches[0])
			}
		}
	}
	if slices.ContainsFunc(units, func(u *unit) bool { return !n.has(u) || !n.alone(u).none() }) {
		b.undo(start)
		return false
	}
	return true
}
