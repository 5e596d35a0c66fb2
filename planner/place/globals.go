package place

// placeGlobals puts each global on every machine that it fits on. It moves no running unit to make room.
func (s *state) placeGlobals() {
	for _, m := range s.machines {
		// One global can make way for another, so there are several rounds. They are bounded because
		// globals that conflict and follow each other could take turns for ever.
		for range len(s.globals) + 1 {
			added := s.addGlobals(m)
			if !added {
				break
			}
		}
	}
}

// addGlobals tries once each global that a machine lacks, and reports whether any fitted.
func (s *state) addGlobals(m *machine) bool {
	start := s.checkpoint()
	search := cycleSearch{state: s}
	for _, global := range s.globals {
		if !m.has(global) {
			search.admitWithPrincipals(global, m)
		}
	}
	return s.changedSince(start)
}
