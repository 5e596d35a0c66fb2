package place

import (
	"math"
	"slices"
)

// score ranks the machines that a group fits on, with a value for each criterion. Less is better, and
// no value is below zero.
type score [criteria]int32

// The criteria of a score. An earlier one outweighs all later ones.
const (
	// byExclusions counts the group's units for which the machine is excluded.
	byExclusions = iota
	// byDistance is one of the distances below.
	byDistance
	// bySpread counts the family's copies at the machine's value of the Spread= key.
	bySpread
	// byCrowding is the followers for each match of the group's MachineOf= globs, in thousandths.
	byCrowding
	// bySiblings counts the family's copies on the machine.
	bySiblings
	// byEvictions counts the units that are kept apart from something there, which would have to give way.
	byEvictions
	// byDownloads counts the units of a group that fails over whose artifacts the machine lacks.
	byDownloads
	// byLoad is the machine's load. It must be last, because machines are tried in its order.
	byLoad
	criteria
)

// The distances say how far a machine is from where a group is now.
const (
	onCurrent = iota
	onNext
	elsewhere
)

// worst is the value of a criterion for a machine that comes last by it.
const worst = math.MaxInt32

func (x score) compare(y score) int {
	for i := range x {
		if x[i] != y[i] {
			return int(x[i]) - int(y[i])
		}
	}
	return 0
}

// scorer scores machines for the units of one group. It is good until the next call of scorerFor.
type scorer struct {
	spread *spreadCounts
	// current and next are those of the first unit that has each.
	current, next *machine
	// globs are the patterns that the units follow and that make no tie.
	globs []*pattern
	// evictors are the units that some global gives way to.
	evictors []*unit
	// excluded are the units for which some machine is excluded.
	excluded []*unit
	// artifacts has the labels of the units' artifacts, if they are failing over.
	artifacts []string
	// floor has, for each criterion, a value that no machine is below.
	floor score
}

func (s *state) scorerFor(units []*unit) scorer {
	sc := scorer{spread: &s.spread}
	for _, u := range units {
		if sc.current == nil {
			sc.current = u.current
		}
		if sc.next == nil {
			sc.next = u.next
		}
		for _, p := range u.follows {
			if p.only() == nil && !u.isTiedBy(p) {
				sc.globs = append(sc.globs, p)
			}
		}
		if s.mayEvictGlobal(u) {
			sc.evictors = append(sc.evictors, u)
		}
		if len(u.exclusions) > 0 {
			sc.excluded = append(sc.excluded, u)
		}
	}
	if sc.current != nil && sc.current.Lost {
		sc.artifacts = artifactLabels(units)
	}
	lead := spreadLead(units)
	s.spread.resetFor(lead.family, lead.Spread)
	sc.floor[bySpread] = s.spread.fewestAtAnyValue()
	return sc
}

func (s *state) mayEvictGlobal(u *unit) bool {
	if len(u.excludes) == 0 && len(u.matchedBy) == 0 {
		return false
	}
	return slices.ContainsFunc(s.globals, func(global *unit) bool { return global.givesWayTo(u) })
}

// spreadLead picks the unit whose family a group is spread by: the first with Spread=, or else the
// first that has a family.
func spreadLead(units []*unit) *unit {
	lead := units[0]
	for _, u := range units {
		switch {
		case u.family == nil:
			// Every unit with Spread= has a family.
		case u.Spread != "":
			return u
		case lead.family == nil:
			lead = u
		}
	}
	return lead
}

func (sc *scorer) score(m *machine) score {
	var result score
	result[byDistance] = sc.distance(m)
	result[bySpread] = sc.spread.atValueOf(m)
	result[bySiblings] = sc.spread.onMachine[m.index]
	result[byDownloads] = m.countLacking(sc.artifacts)
	result[byLoad] = int32(m.load())
	for _, p := range sc.globs {
		count := m.counts[p]
		if count.matches == 0 {
			// The follower has no principal there, and a bad score saves the attempt.
			result[bySpread] = worst
		} else {
			result[byCrowding] += 1000 * count.followers / count.matches
		}
	}
	for _, u := range sc.evictors {
		if m.checkConflicts(&u.constraints).found() {
			result[byEvictions]++
		}
	}
	for _, u := range sc.excluded {
		if u.isExcludedFrom(m) {
			result[byExclusions]++
		}
	}
	return result
}

func (sc *scorer) distance(m *machine) int32 {
	switch m {
	case sc.current:
		return onCurrent
	case sc.next:
		return onNext
	}
	return elsewhere
}

// isUnbeatable reports whether no machine that choose has yet to try could score better. It tries the
// current and next machines first, and the rest by load, so only the criteria in between matter.
func (sc *scorer) isUnbeatable(best score) bool {
	if best[byExclusions] > 0 {
		return false
	}
	if best[byDistance] != elsewhere {
		return true
	}
	for criterion := byDistance + 1; criterion < byLoad; criterion++ {
		if best[criterion] > sc.floor[criterion] {
			return false
		}
	}
	return true
}
