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
	b := solve(in)
	stays := b.stays()
	explanations := make([]Explanation, len(names))
	for i, name := range names {
		e := Explanation{Unit: name, Machines: []string{}, Reason: record.Reason{Code: record.UnitInactive}, Possible: []string{}, RuledOut: []Verdict{}}
		if u := b.unitOf(name); u != nil {
			b.explain(u, &e)
		}
		if j := slices.IndexFunc(stays, func(stay Outcome) bool { return stay.Unit == name }); j >= 0 {
			e.Reason = stays[j].Reason
		}
		explanations[i] = e
	}
	return explanations
}

func (b *board) explain(u *unit, e *Explanation) {
	for _, n := range b.nodes {
		if n.has(u) {
			e.Machines = append(e.Machines, n.Name)
		}
	}
	e.Reason = u.grounds(len(e.Machines))

	// The question for each other machine is whether the unit could be there instead. A follower
	// cannot leave its principal, but a principal's followers would come along.
	defer b.undo(b.checkpoint())
	at, units := u.on, u.pendingPart()
	if at != nil {
		units = nil
		for _, member := range u.group.on(at) { // principals come first
			if member.part == u.part || slices.ContainsFunc(member.ties, func(principal *unit) bool { return principal.on == nil }) {
				b.lift(member, at)
				units = append(units, member)
			}
		}
	}
	for _, g := range b.survey(u, units) {
		if g.nodes = slices.DeleteFunc(g.nodes, func(n *node) bool { return n == at }); len(g.nodes) == 0 {
			continue
		}
		if !g.none() {
			e.RuledOut = append(e.RuledOut, g.verdicts(u, maxVerdicts)...)
			continue
		}
		for _, n := range g.nodes {
			e.Possible = append(e.Possible, n.Name)
		}
	}
}

func (u *unit) grounds(copies int) record.Reason {
	switch {
	case copies == 0:
		return record.Reason{Code: record.FitsNowhere}
	case u.Global:
		return record.Reason{Code: record.PlacedAsGlobal}
	case u.home != nil && u.on != u.home:
		return record.Reason{Code: record.PlacedAfterMove, Machine: u.home.Name}.Because(u.cause)
	case u.MachineID != "":
		return record.Reason{Code: record.PlacedByPin, Value: u.MachineID}
	case len(u.MachineOf) > 0:
		return record.Reason{Code: record.PlacedByMachineOf, Names: u.MachineOf}
	case len(u.MachineOfAll) > 0:
		return record.Reason{Code: record.PlacedByMachineOfAll, Names: u.MachineOfAll}
	case u.on.Lost:
		return record.Reason{Code: record.HeldOnLostMachine, Value: string(u.Failover)}
	case u.on == u.home:
		return record.Reason{Code: record.PlacedEarlier}
	}
	return record.Reason{Code: record.PlacedByScore}
}

// Refusals says, for each machine that would not take a global, why.
func Refusals(in Input, globals []*manifest.Unit) map[record.CopyID]record.Reason {
	b := solve(in)
	reasons := map[record.CopyID]record.Reason{}
	for _, spec := range globals {
		u := b.named[spec.Name]
		for _, n := range b.nodes {
			if u == nil || n.has(u) {
				continue
			}
			if o := b.obstacleOn([]*unit{u}, n); !o.none() {
				reasons[record.CopyID{Unit: u.NameOn(n.Name), Machine: n.Name}] = o.on(n)
			}
		}
	}
	return reasons
}
