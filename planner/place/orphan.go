package place

import "slices"

// orphans lists the followers on the machine whose principals are not there.
func (m *machine) orphans() []rejection {
	var orphans []rejection
	for u := range m.copies() {
		if len(u.follows) == 0 {
			continue
		}
		if o := m.checkAffinity(u); o.found() {
			orphans = append(orphans, rejection{u, o})
		}
	}
	return orphans
}

// evictOrphansExcept removes a machine's orphans, then the copies that this orphans in turn, and returns them all.
func (s *state) evictOrphansExcept(m *machine, exempt func(*unit) bool) []rejection {
	var evicted []rejection
	for {
		orphans := slices.DeleteFunc(m.orphans(), func(r rejection) bool { return exempt(r.unit) })
		if len(orphans) == 0 {
			return evicted
		}
		for _, orphan := range orphans {
			s.remove(orphan.unit, m)
		}
		evicted = append(evicted, orphans...)
	}
}

// evictOrphans removes for good the followers that a departure has left behind, and notes why they move.
func (s *state) evictOrphans(m *machine) {
	for _, orphan := range s.evictOrphansExcept(m, (*unit).mustStay) {
		if orphan.unit.cause == nil {
			orphan.unit.setCause(orphan.whyNotOn(m))
		}
	}
}
