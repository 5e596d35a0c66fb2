package place

import (
	"slices"

	"steward/internal/record"
)

// sparing has the units that stay on a drained machine, by name, each with the reason.
type sparing map[string]record.Reason

// addStranded adds each unit that has lost its place to a drain which spares, and reports whether there is a new one.
func (spared sparing) addStranded(s *state) bool {
	before := len(spared)
	known := map[string]record.Reason{}
	for _, u := range s.units {
		if !u.isStrandedByDrain() || !spared[u.Name].IsZero() {
			continue
		}
		// A group has its principals first, and their reasons say more than their followers'.
		for _, member := range u.group.units {
			if member.isStrandedByDrain() && spared[member.Name].IsZero() {
				on := member.current.Name
				spared[member.Name] = record.Reason{Code: record.StaysForLackOfPlace, Machine: on}.Because(s.whyUnplaced(member, known))
				spared.addCompanions(member, record.Reason{Code: record.StaysWithUnit, Machine: on, Unit: member.Name})
			}
		}
	}
	return len(spared) > before
}

func (u *unit) isStrandedByDrain() bool {
	return u.current != nil && u.current.Spares && u.home == "" && !u.isPlaced()
}

// addCompanions adds the units that a spared one cannot stay without: its group, and whatever else it follows there.
func (spared sparing) addCompanions(u *unit, reason record.Reason) {
	companions := slices.Clone(u.group.units)
	for _, p := range u.follows {
		companions = append(companions, p.matches...)
	}
	for _, other := range companions {
		if other.current == u.current && spared[other.Name].IsZero() {
			spared[other.Name] = reason
			spared.addCompanions(other, reason)
		}
	}
}

// mark notes which units are spared. They are held too, so that they come back with a machine that reboots.
func (spared sparing) mark(s *state) {
	for name, reason := range spared {
		u := s.unitNamed[name]
		u.spared = reason
		u.held = true
	}
}

// stayWithStopped makes a group sticky on each machine where one of its units is stopped. Where all of them
// are, it is held too, since a failover would start nothing.
func (g *group) stayWithStopped() {
	for _, u := range g.units {
		if !u.stopped {
			continue
		}
		othersRun := slices.ContainsFunc(g.units, func(other *unit) bool { return other.current == u.current && !other.stopped })
		u.held = u.held || !othersRun
		for _, other := range g.units {
			if other.current == u.current && !other.sticky {
				other.sticky = true
				other.staysForStop = true
			}
		}
	}
}
