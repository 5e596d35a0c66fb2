package place

// eligible returns the machines whose own properties let a unit that is not global arrive. Units with
// equal selectors share the set, so it must not be changed.
func (s *state) eligible(u *unit) *machineSet {
	if u.eligible == nil {
		u.eligible = s.eligibleFor(&u.selectors)
	}
	return u.eligible
}

func (s *state) eligibleFor(sel *selectors) *machineSet {
	key := sel.key()
	if set := s.eligibleSets[key]; set != nil {
		return set
	}
	const global = false
	set := newMachineSet(len(s.machines))
	for _, m := range s.machines {
		if m.checkArrival(sel, global).none() {
			set.add(m)
		}
	}
	s.eligibleSets[key] = set
	return set
}

// candidates returns a set that holds every machine which a gang could go to, and few others. It only
// narrows a search: admit has the last word.
func (s *state) candidates(gang []*unit) *machineSet {
	for _, u := range gang {
		for _, principal := range u.ties {
			if principal.isPlaced() || principal.gang != u.gang {
				return s.machinesOf([]*unit{principal})
			}
		}
	}
	u := gang[0]
	eligible := s.eligible(u)
	if len(gang) == 1 {
		for _, p := range u.follows {
			if len(p.matches) < eligible.size && !p.matchesGlobal() {
				return s.machinesOf(p.matches)
			}
		}
	}
	if u.current != nil {
		return eligible.with(u.current)
	}
	return eligible
}

// machinesOf returns the machines that the plan has some units on.
func (s *state) machinesOf(units []*unit) *machineSet {
	set := newMachineSet(len(s.machines))
	for _, u := range units {
		if u.isPlaced() && !set.has(u.planned) {
			set.add(u.planned)
		}
	}
	return set
}
