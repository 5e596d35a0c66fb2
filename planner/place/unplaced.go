package place

import (
	"slices"

	"steward/internal/record"
)

// These limits keep the reason for an unplaced unit to about a line. [Why] gives more.
const (
	// maxCauses is how many groups of machines a reason lists.
	maxCauses = 5
	// maxNames is how many machines of a group it names. It only counts the rest.
	maxNames = 5
	// It gives the machines' own values only if at most maxDetailedMachines have one obstacle, and if
	// they have at most maxDetailedValues different values.
	maxDetailedMachines = 20
	maxDetailedValues   = 3
)

// unplaced lists the units that are left out, given the machines that each global is on.
func (s *state) unplaced(hosts map[*unit][]*machine) []Outcome {
	var outcomes []Outcome
	known := map[string]record.Reason{}
	for _, u := range s.units {
		if u.isPlaced() {
			continue
		}
		var reason record.Reason
		if len(hosts[u]) > 0 {
			reason = s.whyCrowdedOut(u)
		} else {
			reason = s.whyUnplaced(u, known)
		}
		if !reason.IsZero() {
			outcomes = append(outcomes, Outcome{u.Name, reason})
		}
	}
	return outcomes
}

// whyCrowdedOut names the machines that suit a global and have no room for it. It is zero if there are none.
func (s *state) whyCrowdedOut(global *unit) record.Reason {
	if len(global.demands) == 0 && !slices.ContainsFunc(s.machines, (*machine).isFull) {
		return record.Reason{}
	}
	groups := s.groupRejections(global, []*unit{global})
	return ruledOut(global, slices.DeleteFunc(groups, func(g rejectionGroup) bool { return !g.isLackOfRoom() }))
}

// whyUnplaced says why a unit has no copy. Units with one fitKey share the answer through known.
func (s *state) whyUnplaced(u *unit, known map[string]record.Reason) record.Reason {
	if len(s.machines) == 0 {
		return record.Reason{Code: record.NoMachines}
	}
	if reason := s.whyNotHome(u).Or(u.whyBlockedByOthers()); !reason.IsZero() {
		return reason
	}
	key := u.fitKey()
	if reason, isKnown := known[key]; isKnown {
		return reason
	}
	groups := slices.DeleteFunc(s.groupRejections(u, u.pendingGang()), rejectionGroup.none)
	reason := ruledOut(u, groups).Or(record.Reason{Code: record.GlobalsContradict})
	if key != noKey {
		known[key] = reason
	}
	return reason
}

// whyBlockedByOthers names a unit that this one needs and that is itself nowhere, since no machine is
// then to blame. The first unit of a gang speaks for the others.
func (u *unit) whyBlockedByOthers() record.Reason {
	if !u.global {
		if first := u.gang.units[0]; first != u && !first.isPlaced() {
			return record.Reason{Code: record.CompanionUnplaced, Unit: first.Name}
		}
	}
	for _, p := range u.follows {
		principal := p.only()
		principalUnplaced := principal != nil && !principal.isPlaced() && principal.gang != u.gang
		if len(p.matches) == 0 || principalUnplaced {
			return missingPrincipal(u, p)
		}
	}
	return record.Reason{}
}

// ruledOut gives the reasons for which some groups of machines reject a unit. It is zero if there are none.
func ruledOut(u *unit, groups []rejectionGroup) record.Reason {
	if len(groups) == 0 {
		return record.Reason{}
	}
	var causes []record.Reason
	for _, g := range groups {
		if len(g.machines) > maxDetailedMachines {
			causes = append(causes, onMachines(namesOf(g.machines[:maxNames]), len(g.machines), g.summary(u)))
			continue
		}
		for _, v := range g.verdicts(u, maxDetailedValues) {
			causes = append(causes, onMachines(v.Machines, len(v.Machines), v.Reason))
		}
	}
	if len(causes) > maxCauses {
		causes = append(causes[:maxCauses], record.Reason{Code: record.MoreRuledOut})
	}
	return record.Reason{Code: record.RuledOut, Causes: causes}
}

// onMachines says that a reason holds on total machines, of which the first have some names.
func onMachines(first []string, total int, reason record.Reason) record.Reason {
	return record.Reason{Code: record.OnMachines, Names: first[:min(len(first), maxNames)], Total: total}.Because(reason)
}
