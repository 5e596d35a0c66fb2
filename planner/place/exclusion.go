package place

import (
	"slices"

	"steward/internal/record"
	"steward/manifest"
)

// noteExclusions gives each unit that is not global the machines that have turned out not to run it.
func (s *state) noteExclusions(exclusions []Exclusion) {
	for _, e := range exclusions {
		u, m := s.unitNamed[e.Unit], s.machineNamed[e.Machine]
		if u == nil || u.global || m == nil {
			continue
		}
		if u.exclusions == nil {
			u.exclusions = map[*machine]record.Reason{}
		}
		u.exclusions[m] = e.Reason
	}
}

func (u *unit) isExcludedFrom(m *machine) bool {
	_, is := u.exclusions[m]
	return is
}

// leaveExcluded moves each group off a machine that is excluded for one of its units, if another is better.
func (s *state) leaveExcluded() {
	for _, u := range s.units {
		if u.isExcludedFrom(u.planned) && u.takesGroupAlong() && u.group.mayLeaveExcluded(u.planned) {
			s.leave(u)
		}
	}
}

// takesGroupAlong reports whether a unit's exclusion is a cause to move its group. That of a follower is
// none if it would interrupt a principal which nothing else has disturbed.
func (u *unit) takesGroupAlong() bool {
	leads := u.gang == u.group.units[0].gang
	return leads || u.Replica || u.planned != u.current || len(u.origins) > 0
}

// mayLeaveExcluded reports whether nothing binds the group's units to a machine. A manual unit is bound
// unless it is excluded itself, and has no data there.
func (g *group) mayLeaveExcluded(m *machine) bool {
	return !slices.ContainsFunc(g.on(m), func(u *unit) bool {
		mayHaveData := u.Failover == manifest.Manual && u.current == m && (u.isHome() || !u.isExcludedFrom(m))
		return mayHaveData || u.held || u.movedByOperator
	})
}

// leave moves an excluded unit's group to the best machine that is excluded for fewer of its units.
func (s *state) leave(excluded *unit) {
	from := excluded.planned
	start := s.checkpoint()
	units := s.removeGroup(excluded.group, from)
	scorer := s.scorerFor(units)
	to := s.choose(units, scorer)
	if to == nil || scorer.score(to)[byExclusions] >= scorer.score(from)[byExclusions] {
		s.undo(start)
		return
	}
	placed := s.admitGroup(units, to)
	if placed < len(units) {
		s.undo(start)
		return
	}
	for _, u := range units {
		if u.current == from {
			u.setCause(record.Reason{Code: record.ExcludedFromMachine, Machine: from.Name}.Because(exclusionOf(units, u, from)))
		}
	}
	s.evictOrphans(from)
}

// exclusionOf says why a machine is excluded for some units that go together, as a reason about one of
// them. It is zero if it is excluded for none.
func exclusionOf(units []*unit, about *unit, m *machine) record.Reason {
	if about.isExcludedFrom(m) {
		return about.exclusions[m]
	}
	for _, u := range units {
		if u.isExcludedFrom(m) {
			return rejection{unit: u}.attributed(about, u.exclusions[m])
		}
	}
	return record.Reason{}
}

// splitExcluded divides the machines that would take some units into those that are excluded for none of
// them, and verdicts on the others.
func splitExcluded(machines []*machine, units []*unit, about *unit) (possible []string, verdicts []Verdict) {
	for _, m := range machines {
		reason := exclusionOf(units, about, m)
		if reason.IsZero() {
			possible = append(possible, m.Name)
		} else {
			verdicts = withVerdict(verdicts, reason, m)
		}
	}
	return possible, verdicts
}
