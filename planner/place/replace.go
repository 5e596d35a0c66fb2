package place

import (
	"slices"

	"steward/internal/record"
)

// replacers lists the units that may displace what they replace. One that is itself replaced may not,
// so that units never take turns.
func (s *state) replacers() []*unit {
	var replacers []*unit
	replaced := map[string]bool{}
	for _, u := range s.units {
		for _, name := range u.replaces {
			replaced[name] = true
		}
		if !u.global && len(u.replaces) > 0 {
			replacers = append(replacers, u)
		}
	}
	return slices.DeleteFunc(replacers, func(u *unit) bool { return replaced[u.Name] })
}

// replace gives a unit that is not placed the machine of one that it replaces.
func (s *state) replace(u *unit) {
	for _, name := range u.replaces {
		old := s.unitNamed[name]
		if !u.isPlaced() && old != nil && old.isPlaced() {
			s.displace(u, old.planned)
		}
	}
}

// displace puts a unit on a machine in place of the groups that it replaces there, if they may leave.
func (s *state) displace(u *unit, m *machine) {
	start := s.checkpoint()
	causes := s.evictReplaced(u, m)
	s.admitGroup(u.group.pending(), m)

	allowed := m.has(u)
	for displaced := range causes {
		allowed = allowed && u.mayDisplace(displaced)
	}
	if !allowed {
		s.undo(start)
		return
	}
	for displaced, cause := range causes {
		displaced.setCause(cause)
	}
}

// evictReplaced removes from a machine the groups that a unit replaces, and all that this orphans. It
// returns the cause for each.
func (s *state) evictReplaced(u *unit, m *machine) map[*unit]record.Reason {
	causes := map[*unit]record.Reason{}
	for _, name := range u.replaces {
		old := s.unitNamed[name]
		if old == nil || old.planned != m || old.group == u.group {
			continue
		}
		for _, member := range s.removeGroup(old.group, m) {
			causes[member] = record.Reason{Code: record.Displaced, Unit: u.Name, Value: old.Name}
		}
	}
	nobody := func(*unit) bool { return false }
	for _, orphan := range s.evictOrphansExcept(m, nobody) {
		causes[orphan.unit] = orphan.whyNotOn(m)
	}
	return causes
}

// mayDisplace reports whether another unit may lose its machine to this one. A bystander with Replaces=
// of its own may not, because it could displace in return.
func (u *unit) mayDisplace(other *unit) bool {
	isBystander := !slices.Contains(u.replaces, other.Name)
	couldRetaliate := isBystander && len(other.replaces) > 0
	return !other.mustStay() && !couldRetaliate
}
