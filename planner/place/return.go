package place

import (
	"slices"

	"steward/internal/record"
	"steward/manifest"
)

// makeReturns sends crowded replicas back to their origins, unless those are still settling.
func (s *state) makeReturns() {
	for _, u := range s.units {
		home := s.returnHome(u, func(m *machine) bool { return !m.Settling })
		if home == nil {
			continue
		}
		for _, member := range u.group.on(home) {
			member.setCause(record.Reason{Code: record.ReturnsToOrigin, Machine: home.Name})
		}
	}
}

// laterReturns lists the returns that wait only for their machines to settle. It changes nothing.
func (s *state) laterReturns() []record.Move {
	defer s.undo(s.checkpoint())
	var returns []record.Move
	for _, u := range s.units {
		if home := s.returnHome(u, func(m *machine) bool { return m.Settling }); home != nil {
			returns = append(returns, record.Move{Unit: u.Name, From: u.current.Name, To: home.Name})
		}
	}
	return returns
}

// crowded lists the replicas that have a cause to return, whether or not any origin would take them.
func (s *state) crowded() map[string]bool {
	crowded := map[string]bool{}
	for _, u := range s.units {
		if u.mayReturn() && s.isCrowded(u) {
			crowded[u.Name] = true
		}
	}
	return crowded
}

// returnHome moves a crowded replica's group to the first of its origins that is open to it and takes
// it. It returns that machine, or nil.
func (s *state) returnHome(u *unit, open func(*machine) bool) *machine {
	if !u.mayReturn() || !s.isCrowded(u) {
		return nil
	}
	for _, home := range u.origins {
		if home.Lost || !open(home) || u.hasSiblingExcludedFrom(home) {
			continue
		}
		start := s.checkpoint()
		returned := s.tryReturn(u, home)
		if returned {
			return home
		}
		s.undo(start)
	}
	return nil
}

// hasSiblingExcludedFrom reports whether another replica has turned out not to run on a machine. A return is never
// urgent, so the rest of the family does not try that machine one after the other.
func (u *unit) hasSiblingExcludedFrom(m *machine) bool {
	return u.family != nil && slices.ContainsFunc(u.family.members, func(sibling *unit) bool { return sibling.isExcludedFrom(m) })
}

// tryReturn moves a replica's group to a machine that has none of its family, and reports whether it fits,
// is better spread there, and leaves no orphan but globals. If not, the caller must undo.
func (s *state) tryReturn(u *unit, home *machine) bool {
	from := u.planned
	units := s.removeGroup(u.group, from)
	scorer := s.scorerFor(units)
	there, here := scorer.score(home), scorer.score(from)
	betterSpread := there[bySpread] < here[bySpread] || there[bySpread] == here[bySpread] && here[bySiblings] > 0
	if there[byExclusions] > 0 || there[bySiblings] > 0 || !betterSpread {
		return false
	}
	orphans := s.evictOrphansExcept(from, (*unit).mustStay)
	if slices.ContainsFunc(orphans, func(r rejection) bool { return !r.unit.global }) {
		return false
	}
	return s.admitGroup(units, home) == len(units)
}

// mayReturn reports whether a unit has an origin, and speaks for a group that loses nothing by going back.
func (u *unit) mayReturn() bool {
	if len(u.origins) == 0 || u.planned != u.current || u.held {
		return false
	}
	units := u.group.on(u.planned)
	return spreadLead(units) == u && !slices.ContainsFunc(units, func(member *unit) bool {
		bound := member.HasState() || len(member.PlacementMetadata) > 0 || member.Failover == manifest.Manual
		return !member.Replica || bound
	})
}

// isCrowded reports whether another of a placed unit's family is on its machine, or at its Spread= value.
func (s *state) isCrowded(u *unit) bool {
	s.spread.resetFor(u.family, u.Spread)
	atValue := s.spread.atValueOf(u.planned)
	return s.spread.onMachine[u.planned.index] > 1 || atValue > 1 && atValue != worst
}
