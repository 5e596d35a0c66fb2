package place

import "slices"

// edit is one copy put on a machine or removed from it. The journal of edits lets any attempt be undone.
type edit struct {
	unit    *unit
	machine *machine
	// delta is 1 for a put and -1 for a removal.
	delta int32
}

// put places a copy without any check.
func (s *state) put(u *unit, m *machine) { s.perform(edit{u, m, 1}) }

// remove takes a copy off its machine without any check.
func (s *state) remove(u *unit, m *machine) { s.perform(edit{u, m, -1}) }

// removeGroup removes those of a group's units that are on a machine, and returns them.
func (s *state) removeGroup(g *group, m *machine) []*unit {
	units := g.on(m)
	for _, u := range units {
		s.remove(u, m)
	}
	return units
}

func (s *state) perform(e edit) {
	s.journal = append(s.journal, e)
	s.apply(e)
}

// checkpoint names the placements at one moment, by the length that the journal had.
type checkpoint int

func (s *state) checkpoint() checkpoint { return checkpoint(len(s.journal)) }

func (s *state) changedSince(start checkpoint) bool { return s.checkpoint() > start }

// undo returns to a checkpoint. It restores only what put and remove change.
func (s *state) undo(start checkpoint) {
	for _, e := range slices.Backward(s.journal[start:]) {
		s.apply(edit{e.unit, e.machine, -e.delta})
	}
	s.journal = s.journal[:start]
}

// apply makes an edit, and brings every count that depends on it up to date.
func (s *state) apply(e edit) {
	u, m := e.unit, e.machine
	oldLoad := m.load()
	if e.delta > 0 {
		m.attach(u)
	} else {
		m.detach(u)
	}
	if !u.global {
		s.loads.refile(m, oldLoad)
		s.spread.count(u, m, e.delta)
	}
	for _, d := range u.demands {
		m.free[d.index] -= int64(e.delta) * d.amount
	}
	for _, p := range u.matchedBy {
		m.addCount(p, patternCount{matches: e.delta})
	}
	for _, p := range u.excludes {
		m.addCount(p, patternCount{excluders: e.delta})
	}
	for _, p := range u.follows {
		m.addCount(p, patternCount{followers: e.delta})
	}
}

func (m *machine) attach(u *unit) {
	if u.global {
		m.globals = append(m.globals, u)
		return
	}
	u.planned = m
	u.slot = len(m.units)
	m.units = append(m.units, u)
}

func (m *machine) detach(u *unit) {
	if u.global {
		i := slices.Index(m.globals, u)
		m.globals = slices.Delete(m.globals, i, i+1)
		return
	}
	// The last unit takes its slot, so that a removal costs the same on the fullest machine.
	last := m.units[len(m.units)-1]
	last.slot = u.slot
	m.units[u.slot] = last
	m.units = m.units[:len(m.units)-1]
	u.planned = nil
}

func (m *machine) addCount(p *pattern, delta patternCount) {
	count := m.counts[p]
	count.matches += delta.matches
	count.excluders += delta.excluders
	count.followers += delta.followers
	if count == (patternCount{}) {
		delete(m.counts, p)
	} else {
		m.counts[p] = count
	}
}
