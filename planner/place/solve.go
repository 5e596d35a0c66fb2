package place

import "slices"

// Solve works out where everything belongs. What is running stays if it may. Then come the globals,
// and then the other units, those with the fewest machines to choose from first.
func Solve(in Input) Plan {
	return solve(in).plan()
}

// solve places the units, and starts again for as long as that strands one which a drain is to spare.
func solve(in Input) *state {
	spared := sparing{}
	for {
		s := runStages(in, spared)
		if !spared.addStranded(s) {
			return s
		}
	}
}

// runStages runs the stages that the package's comment lists.
func runStages(in Input, spared sparing) *state {
	s := newState(in)
	groups := s.formGroups()
	s.locate(in)
	s.findHomes(in)
	s.findAstray()
	for _, g := range groups {
		g.shareStrictestFailover()
		g.stayWithStopped()
		g.gatherAtSticky()
	}
	spared.mark(s)

	s.keepRunning()
	s.makeMoves(in.Moves)

	replacers := s.replacers()
	for _, u := range replacers {
		// A unit that is failing over displaces another only as a last resort, in placeMore.
		if u.current == nil {
			s.replace(u)
		}
	}

	s.placeRest(groups, replacers)

	// These moves come last, so that they take no room from a unit that has no machine.
	start := s.checkpoint()
	s.leaveExcluded()
	s.makeReturns()
	if s.changedSince(start) {
		s.placeRest(groups, replacers)
	}
	s.holdBackOrphans()
	s.placeOnDemand()
	return s
}

// placeRest places the globals, and then all else that fits.
func (s *state) placeRest(groups []*group, replacers []*unit) {
	s.placeGlobals()
	for s.placeMore(groups, replacers) {
		s.placeGlobals()
	}
}

// placeMore places units by the least intrusive means that places any, and reports whether one did.
func (s *state) placeMore(groups []*group, replacers []*unit) bool {
	groups = slices.DeleteFunc(slices.Clone(groups), (*group).isPlaced)
	start := s.checkpoint()
	for _, means := range []func([]*group){s.placeGroups, s.placeCycles, s.makeRoom} {
		means(groups)
		if s.changedSince(start) {
			return true
		}
	}
	for _, u := range replacers {
		s.replace(u)
	}
	return s.changedSince(start)
}
