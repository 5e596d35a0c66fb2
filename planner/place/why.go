package place

import (
	"slices"

	"steward/internal/record"
	"steward/manifest"
)

// maxVerdicts is how many different values of one constraint an explanation lists.
const maxVerdicts = 8

// Explanation says why a unit is where it is, or nowhere.
type Explanation struct {
	Unit     string        `json:"unit"`
	Machines []string      `json:"machines"`
	Reason   record.Reason `json:"reason"`
	// Possible are the other machines that would do, and RuledOut the rest.
	Possible []string  `json:"possible"`
	RuledOut []Verdict `json:"ruledOut"`
}

// Why explains the plan for some units, by the names of their copies or of a global template.
func Why(in Input, names ...string) []Explanation {
	s := solve(in)
	stays := s.stays()
	explanations := make([]Explanation, len(names))
	for i, name := range names {
		e := s.explain(name)
		if j := slices.IndexFunc(stays, func(stay Outcome) bool { return stay.Unit == name }); j >= 0 {
			e.Reason = stays[j].Reason
		}
		explanations[i] = e
	}
	return explanations
}

func (s *state) explain(name string) Explanation {
	e := Explanation{Unit: name, Machines: []string{}, Possible: []string{}, RuledOut: []Verdict{}}
	u := s.findUnit(name)
	if u == nil {
		e.Reason = record.Reason{Code: record.UnitInactive}
		return e
	}
	if u.Use.OnDemand {
		return s.explainOnDemand(e, u)
	}
	for _, m := range s.machines {
		if m.has(u) {
			e.Machines = append(e.Machines, m.Name)
		}
	}
	e.Reason = s.whyNotHome(u).Or(u.whyPlaced(len(e.Machines)))

	// The question for each other machine is whether the unit could be there instead.
	defer s.undo(s.checkpoint())
	planned := u.planned
	units := u.pendingGang()
	if planned != nil {
		units = s.removeWithFollowers(u)
	}
	for _, g := range s.groupRejections(u, units) {
		g.machines = slices.DeleteFunc(g.machines, func(m *machine) bool { return m == planned })
		if g.none() {
			possible, excluded := splitExcluded(g.machines, units, u)
			e.Possible = append(e.Possible, possible...)
			e.RuledOut = append(e.RuledOut, excluded...)
		} else {
			e.RuledOut = append(e.RuledOut, g.verdicts(u, maxVerdicts)...)
		}
	}
	return e
}

// removeWithFollowers removes and returns a placed unit, its gang, and the followers that would come
// along. Its principals stay, since a follower cannot take them with it.
func (s *state) removeWithFollowers(u *unit) []*unit {
	m := u.planned
	var removed []*unit
	// Principals come first, so each follower finds out in time that it has lost one.
	for _, member := range u.group.on(m) {
		lostPrincipal := slices.ContainsFunc(member.ties, func(principal *unit) bool { return !principal.isPlaced() })
		if member.gang == u.gang || lostPrincipal {
			s.remove(member, m)
			removed = append(removed, member)
		}
	}
	return removed
}

// whyPlaced gives the main reason why a unit that has so many copies is where it is.
func (u *unit) whyPlaced(copies int) record.Reason {
	switch {
	case copies == 0:
		return record.Reason{Code: record.FitsNowhere}
	case u.global:
		return record.Reason{Code: record.PlacedAsGlobal}
	case u.isExcludedFrom(u.planned) && !u.movedByOperator:
		return record.Reason{Code: record.PlacedAsLastResort, Machine: u.planned.Name}.Because(u.exclusions[u.planned])
	case !u.whyStartsHere().IsZero():
		return u.whyStartsHere()
	case u.isMoving():
		return record.Reason{Code: record.PlacedAfterMove, Machine: u.current.Name}.Because(u.moveCause())
	case u.machineID != "":
		return record.Reason{Code: record.PlacedByPin, Value: u.machineID}
	case len(u.MachineOf) > 0:
		return record.Reason{Code: record.PlacedByMachineOf, Names: u.MachineOf}
	case len(u.MachineOfAll) > 0:
		return record.Reason{Code: record.PlacedByMachineOfAll, Names: u.MachineOfAll}
	case len(u.ties) > 0:
		return linkReason(record.PlacedByTie, u.Ties, u.ties[0].Name)
	case u.planned.Lost:
		return record.Reason{Code: record.HeldOnLostMachine, Value: string(u.Failover)}
	case u.planned == u.current:
		return record.Reason{Code: record.PlacedEarlier}
	}
	return record.Reason{Code: record.PlacedByScore}
}

// Refusals says, for each machine that would not take one of some globals, why.
func Refusals(in Input, globals []*manifest.Unit) map[record.CopyID]record.Reason {
	s := solve(in)
	reasons := map[record.CopyID]record.Reason{}
	for _, spec := range globals {
		u := s.named(spec.Name)
		if u == nil {
			continue
		}
		for _, m := range s.machines {
			id := record.CopyID{Unit: u.NameOn(m.Name), Machine: m.Name}
			switch {
			case m.has(u), slices.Contains(m.onDemand, u):
			case u.Use.OnDemand && !slices.Contains(m.currentOnDemand, u):
				// There can be as many of these as of all other units, so only those that go get a reason.
			case u.Use.OnDemand:
				reasons[id] = m.whyNotInstalled(u)
			default:
				if rejected := s.tryOn([]*unit{u}, m); rejected.found() {
					reasons[id] = rejected.whyNotOn(m)
				}
			}
		}
	}
	return reasons
}
