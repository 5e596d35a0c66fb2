package place

import (
	"cmp"
	"slices"

	"steward/internal/record"
)

// Verdict is what some machines have in common with regard to a unit.
type Verdict struct {
	Reason   record.Reason `json:"reason"`
	Machines []string      `json:"machines"`
}

// rejectionGroup is the machines that reject a unit in the same way, or those that would take it.
type rejectionGroup struct {
	rejection
	machines []*machine
}

// groupRejections tries some units on each machine that does not have u, which is one of them. It groups
// the machines by the outcome: first those that would do, then the near misses.
func (s *state) groupRejections(u *unit, units []*unit) []rejectionGroup {
	var groups []rejectionGroup
	for _, m := range s.machines {
		if m.has(u) {
			continue
		}
		rejected := s.tryOn(units, m)
		i := slices.IndexFunc(groups, func(g rejectionGroup) bool { return g.rejection == rejected })
		if i < 0 {
			i = len(groups)
			groups = append(groups, rejectionGroup{rejection: rejected})
		}
		groups[i].machines = append(groups[i].machines, m)
	}
	slices.SortStableFunc(groups, func(x, y rejectionGroup) int {
		return cmp.Or(cmp.Compare(x.rule, y.rule), len(x.machines)-len(y.machines))
	})
	return groups
}

// tryOn says why some units cannot all go to a machine together. It changes nothing.
func (s *state) tryOn(units []*unit, m *machine) rejection {
	defer s.undo(s.checkpoint())
	// For a global, what the machine itself lacks says more than a missing principal does.
	if u := units[0]; u.global {
		if o := m.checkMachine(&u.constraints, arriving); o.found() {
			return rejection{u, o}
		}
	}
	return s.admitGang(units, m)
}

// pendingGang lists the units of a unit's gang that are not placed. A global is alone.
func (u *unit) pendingGang() []*unit {
	if u.global {
		return []*unit{u}
	}
	return slices.DeleteFunc(slices.Clone(u.gang.units), (*unit).isPlaced)
}

// verdicts gives the group's reasons for rejecting a unit, with each machine's own values if that takes
// at most limit verdicts. Otherwise it gives the summary.
func (g rejectionGroup) verdicts(about *unit, limit int) []Verdict {
	var verdicts []Verdict
	for _, m := range g.machines {
		verdicts = withVerdict(verdicts, g.attributed(about, g.specificReason(m)), m)
		if len(verdicts) > limit {
			return []Verdict{{g.summary(about), namesOf(g.machines)}}
		}
	}
	return verdicts
}

// withVerdict adds a machine to the verdict that has a reason, or else adds a verdict.
func withVerdict(verdicts []Verdict, reason record.Reason, m *machine) []Verdict {
	i := slices.IndexFunc(verdicts, func(v Verdict) bool { return v.Reason.Equal(reason) })
	if i < 0 {
		return append(verdicts, Verdict{reason, []string{m.Name}})
	}
	verdicts[i].Machines = append(verdicts[i].Machines, m.Name)
	return verdicts
}

// summary gives one reason for rejecting a unit that holds on all of the group's machines.
func (g rejectionGroup) summary(about *unit) record.Reason {
	if g.rule != ruleCapacity {
		return g.attributed(about, g.generalReason())
	}
	var mostFree int64
	for _, m := range g.machines {
		mostFree = max(mostFree, m.freeFor(g.demand))
	}
	return g.attributed(about, shortage(record.AllLackResource, g.demand, mostFree))
}

// attributed says whose obstacle a reason is, if it is not that of the unit that was asked about.
func (r rejection) attributed(about *unit, reason record.Reason) record.Reason {
	if r.unit == about {
		return reason
	}
	return record.Reason{Code: record.ForCompanion, Unit: r.unit.Name}.Because(reason)
}

func namesOf(machines []*machine) []string {
	names := make([]string, len(machines))
	for i, m := range machines {
		names[i] = m.Name
	}
	return names
}
