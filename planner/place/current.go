package place

import (
	"cmp"
	"slices"

	"steward/internal/record"
	"steward/manifest"
)

// locate notes where each unit is now. A unit that is not global may be found on several machines, and
// then counts as being on the best of them.
func (s *state) locate(in Input) {
	for _, c := range in.Current {
		m := s.machineNamed[c.Machine]
		if m == nil {
			continue
		}
		u := s.unitOfCopy(c.Unit, m)
		if u == nil {
			continue // It is no longer wanted.
		}
		for _, target := range c.Waived {
			u.waive(target, m)
		}
		switch {
		case u.Use.OnDemand:
			m.currentOnDemand = append(m.currentOnDemand, u)
		case u.global:
			if !slices.Contains(m.currentGlobals, u) {
				m.currentGlobals = append(m.currentGlobals, u)
			}
		case u.current == nil || u.ratherStaysOn(m, u.current, in.Holdings):
			u.current = m
			u.next = s.machineNamed[c.Next]
			u.held = c.Held
			u.stopped = c.Stopped
			u.ungranted = c.Ungranted
			u.origins = s.machinesNamed(c.Origins)
		}
	}
}

// machinesNamed finds those of some machines that the input has.
func (s *state) machinesNamed(names []string) []*machine {
	var machines []*machine
	for _, name := range names {
		if m := s.machineNamed[name]; m != nil {
			machines = append(machines, m)
		}
	}
	return machines
}

// ratherStaysOn reports whether the unit's copy on one machine is a better one to keep than its copy on
// another. A machine that suits it comes first, then a live one, then one that is not excluded, then
// the one with its latest data, and then the first by name. To a manual unit, its data comes before all.
func (u *unit) ratherStaysOn(m, other *machine, holdings map[string]record.Holdings) bool {
	hasData := slices.Contains(holdings[m.Name].LatestUnits(), u.Name)
	otherHasData := slices.Contains(holdings[other.Name].LatestUnits(), u.Name)
	suits := m.checkMachine(&u.constraints, staying).none()
	otherSuits := other.checkMachine(&u.constraints, staying).none()
	switch {
	case hasData != otherHasData && u.Failover == manifest.Manual:
		return hasData
	case suits != otherSuits:
		return suits
	case m.Lost != other.Lost:
		return other.Lost
	case u.isExcludedFrom(m) != u.isExcludedFrom(other):
		return u.isExcludedFrom(other)
	case hasData != otherHasData:
		return hasData
	}
	return m.index < other.index
}

// findAstray marks the units that are manual only by inheritance, and are not beside any unit that they
// could have it from. They have no data to stay with, so they go to their principals.
func (s *state) findAstray() {
	// anchor is a pattern as it is met on one machine.
	type anchor struct {
		*machine
		*pattern
	}
	var heirs []*unit
	for _, u := range s.units {
		// A unit that has yet to start for the first time has no data to stay with either.
		if u.ungranted && u.home == "" && slices.ContainsFunc(u.ties, func(principal *unit) bool { return principal.current != u.current }) {
			u.astray = true
			continue
		}
		// One whose principals are all switched off has nowhere to go.
		if u.InheritsManual && u.current != nil && slices.ContainsFunc(u.follows, func(p *pattern) bool { return len(p.matches) > 0 }) {
			u.astray = true
			heirs = append(heirs, u)
		}
	}
	if len(heirs) == 0 {
		return
	}
	followers := map[anchor][]*unit{}
	for _, u := range heirs {
		for _, p := range u.follows {
			followers[anchor{u.current, p}] = append(followers[anchor{u.current, p}], u)
		}
	}
	staying := slices.DeleteFunc(slices.Clone(s.units), func(u *unit) bool { return u.Failover != manifest.Manual || u.astray })
	for ; len(staying) > 0; staying = staying[1:] {
		// A principal that waits for its data counts as being with that.
		m := cmp.Or(staying[0].current, s.machineNamed[staying[0].home])
		if m != nil && m.isRepinned(&staying[0].selectors) {
			continue
		}
		for _, p := range staying[0].matchedBy {
			at := anchor{m, p}
			for _, u := range followers[at] {
				if u.astray {
					u.astray = false
					staying = append(staying, u)
				}
			}
			delete(followers, at)
		}
	}
}

// shareStrictestFailover makes a group wait for its strictest member on each machine. One that is held
// holds the others. One with Failover=manual makes them all sticky, unless a new MachineID= sends any
// of them away. A follower's pin takes no manual unit from its data, so that follower alone must go.
func (g *group) shareStrictestFailover() {
	// members says what is true of at least one of the group's units on a machine.
	type members struct{ held, manual, repinned, staysWithData bool }
	on := map[*machine]members{}
	for _, u := range g.units {
		if m := u.current; m != nil {
			some := on[m]
			some.held = some.held || u.held
			some.manual = some.manual || u.Failover == manifest.Manual && !u.astray
			some.repinned = some.repinned || m.isRepinned(&u.selectors)
			some.staysWithData = some.staysWithData || u.Failover == manifest.Manual && u.HasState() && !u.isPinnedAwayFrom(m.Name, m)
			on[m] = some
		}
	}
	for _, u := range g.units {
		if u.current != nil {
			some := on[u.current]
			u.held = some.held
			u.sticky = some.manual && (!some.repinned || some.staysWithData && !u.isPinnedAwayFrom(u.current.Name, u.current))
		}
	}
}

// gatherAtSticky sends a group's new units to the machine where another of it must stay. A principal would
// otherwise be placed with no regard to a follower that cannot come to it.
func (g *group) gatherAtSticky() {
	i := slices.IndexFunc(g.units, func(u *unit) bool { return u.sticky || len(u.waivers) > 0 })
	if i < 0 {
		return
	}
	for _, u := range g.units {
		if u.current == nil && u.next == nil {
			u.next = g.units[i].current
		}
	}
}
