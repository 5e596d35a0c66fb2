package place

import (
	"slices"

	"steward/internal/record"
)

// placeOnDemand installs the handlers and slices that have no placement of their own wherever the plan has a
// unit that needs them. They ask nothing of a machine, so they come last and change no other unit's place.
func (s *state) placeOnDemand() {
	if len(s.onDemand) == 0 {
		return
	}
	for _, m := range s.machines {
		wanted := m.keptOnDemand()
		if !m.FixesOnDemand {
			for u := range m.copies() {
				wanted = append(wanted, s.broughtBy(u, m)...)
			}
		}
		seen := map[*unit]bool{}
		for ; len(wanted) > 0; wanted = wanted[1:] {
			u := wanted[0]
			if seen[u] || m.checkOnDemand(u).found() {
				continue
			}
			seen[u] = true
			m.onDemand = append(m.onDemand, u)
			if !m.FixesOnDemand {
				wanted = append(wanted, s.broughtBy(u, m)...)
			}
		}
	}
}

// keptOnDemand lists the on-demand units that stay on the machine whether or not a unit there needs them.
func (m *machine) keptOnDemand() []*unit {
	return slices.DeleteFunc(slices.Clone(m.currentOnDemand), func(u *unit) bool { return !m.FixesOnDemand && !u.waives(u.Name, m) })
}

// broughtBy finds the on-demand units that a copy needs on its machine.
func (s *state) broughtBy(u *unit, m *machine) []*unit {
	var brought []*unit
	for _, name := range u.Brings {
		if other := s.onDemand[name]; other != nil {
			// A machine may have the very name that another caller gives its instance.
			brought = append(brought, s.findUnit(other.NameOn(m.Name)))
		}
	}
	return slices.DeleteFunc(brought, func(other *unit) bool { return !other.Use.OnDemand })
}

// checkOnDemand tests whether the machine can have an on-demand unit. A host's own unit of that name serves in its place.
func (m *machine) checkOnDemand(u *unit) obstacle {
	switch {
	case u.ruledOut[m] != ruleNone:
		return obstacle{rule: u.ruledOut[m]}
	case slices.Contains(m.currentOnDemand, u):
		return obstacle{}
	case m.Lost:
		return obstacle{rule: ruleLost}
	case m.closed:
		return obstacle{rule: ruleClosed}
	case m.copyCount()+len(m.onDemand) >= MaxCopies:
		return obstacle{rule: ruleMaxCopies}
	}
	return obstacle{}
}

// whyNotInstalled says why the plan does not have an on-demand unit on a machine.
func (m *machine) whyNotInstalled(u *unit) record.Reason {
	if o := m.checkOnDemand(u); o.found() {
		return rejection{u, o}.specificReason(m)
	}
	if m.FixesOnDemand {
		return record.Reason{Code: record.OnDemandAfterUpgrade}
	}
	return record.Reason{Code: record.NotNeededThere}
}

// explainOnDemand is explain for an on-demand unit.
func (s *state) explainOnDemand(e Explanation, u *unit) Explanation {
	var users []string
	for _, m := range s.machines {
		if !slices.Contains(m.onDemand, u) {
			e.RuledOut = withVerdict(e.RuledOut, m.whyNotInstalled(u), m)
			continue
		}
		e.Machines = append(e.Machines, m.Name)
		for _, user := range slices.Concat(m.globals, m.units, m.onDemand) {
			if slices.Contains(user.Brings, u.Name) {
				users = append(users, user.Name)
			}
		}
	}
	slices.Sort(users)
	users = slices.Compact(users)
	e.Reason = record.Reason{Code: record.PlacedOnDemand, Names: users[:min(len(users), maxNames)], Total: len(users)}
	if len(users) == 0 {
		e.Reason = record.Reason{Code: record.NeededNowhere}
	}
	return e
}
