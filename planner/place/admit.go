package place

import (
	"cmp"
	"slices"
)

// admit puts a unit on a machine if it fits there. After a failure the caller must undo, because
// globals may have been evicted.
func (s *state) admit(u *unit, m *machine) obstacle {
	if o := m.checkAffinity(u); o.found() {
		return o
	}
	return s.admitIgnoringAffinity(u, m)
}

// admitIgnoringAffinity is admit for a caller that checks the unit's principals later.
func (s *state) admitIgnoringAffinity(u *unit, m *machine) obstacle {
	if o := m.checkMachine(&u.constraints, m.modeFor(u)); o.found() {
		return o
	}
	if conflict := m.checkConflicts(&u.constraints); conflict.found() {
		cleared := s.evictGlobalsFor(u, m)
		if !cleared {
			// A conflict that remains after the evictions is the better reason.
			return cmp.Or(m.checkConflicts(&u.constraints), conflict)
		}
	}
	if o := m.checkCapacity(&u.constraints); o.found() {
		return o
	}
	s.put(u, m)
	return obstacle{}
}

// admitGang puts all of a gang's units on a machine, or none.
func (s *state) admitGang(units []*unit, m *machine) rejection {
	start := s.checkpoint()
	for _, u := range units {
		o := s.admit(u, m)
		if o.found() {
			s.undo(start)
			return rejection{u, o}
		}
	}
	// One of them may have evicted a global that another follows.
	for _, u := range units {
		if o := m.checkAffinity(u); o.found() {
			s.undo(start)
			return rejection{u, o}
		}
	}
	return rejection{}
}

// admitGroup puts as many of a group's units on a machine as fit, and returns how many. Unless the
// first gang fits, it puts none.
func (s *state) admitGroup(units []*unit, m *machine) int {
	placed := 0
	for len(units) > 0 {
		gang := firstGang(units)
		units = units[len(gang):]
		rejected := s.admitGang(gang, m)
		if rejected.none() {
			placed += len(gang)
		} else if placed == 0 {
			break
		}
	}
	return placed
}

// countFitting counts the units that admitGroup would put on a machine.
func (s *state) countFitting(units []*unit, m *machine) int {
	defer s.undo(s.checkpoint())
	return s.admitGroup(units, m)
}

// givesWayTo reports whether a global must leave a machine for a unit that it may not be beside. It
// does so for any unit that is not global, and for a global that is earlier by name.
func (u *unit) givesWayTo(other *unit) bool {
	return (!other.global || other.Name < u.Name) && keptApart(u, other)
}

// evictGlobalsFor removes the globals that give way to a unit, and the copies that this orphans. It
// reports whether that ends the unit's conflicts, at the cost of nothing but globals.
func (s *state) evictGlobalsFor(u *unit, m *machine) bool {
	var evicted []*unit
	for _, global := range m.globals {
		if global.givesWayTo(u) && !global.waives(u.Name, m) {
			evicted = append(evicted, global)
		}
	}
	if len(evicted) == 0 {
		return false
	}
	// A sticky unit, or one whose gang is still arriving, may be an orphan already.
	earlierOrphans := m.orphans()
	for _, global := range evicted {
		s.remove(global, m)
	}
	orphans := s.evictOrphansExcept(m, func(orphan *unit) bool {
		return slices.ContainsFunc(earlierOrphans, func(r rejection) bool { return r.unit == orphan })
	})
	onlyGlobals := !slices.ContainsFunc(orphans, func(r rejection) bool { return !r.unit.global })
	return onlyGlobals && m.checkConflicts(&u.constraints).none()
}
