package place

import (
	"cmp"
	"slices"

	"steward/internal/record"
)

// maxGroups is how many different reasons one line gives.
const maxGroups = 5

// obstacleOn says why a unit, with those that must come along, cannot go to a machine.
func (b *board) obstacleOn(units []*unit, n *node) obstacle {
	defer b.undo(b.checkpoint())
	if u := units[0]; u.Global {
		if o := n.refuses(u, arriving); !o.none() {
			return o
		}
	}
	return b.admitPart(units, n)
}

// pendingPart lists a unit and the others of its cycle that are not placed.
func (u *unit) pendingPart() []*unit {
	if u.Global {
		return []*unit{u}
	}
	return slices.DeleteFunc(slices.Clone(u.part.units), func(member *unit) bool { return member.on != nil })
}

// byNearness lists the rules from the last that is checked to the first.
var byNearness = []rule{
	ruleCopies, ruleCapacity, ruleOpposes, ruleOpposed, ruleForeign, ruleState, ruleClosed, ruleLost, ruleProblem, rulePlacement, ruleMetadata, ruleRole, rulePin, ruleFollow,
}

// obstructed is the machines that have one obstacle.
type obstructed struct {
	obstacle
	nodes []*node
}

// survey groups by obstacle the machines that do not have a unit, the near misses first.
func (b *board) survey(u *unit, units []*unit) []obstructed {
	var groups []obstructed
	for _, n := range b.nodes {
		if n.has(u) {
			continue
		}
		o := b.obstacleOn(units, n)
		i := slices.IndexFunc(groups, func(g obstructed) bool { return g.obstacle == o })
		if i < 0 {
			i, groups = len(groups), append(groups, obstructed{obstacle: o})
		}
		groups[i].nodes = append(groups[i].nodes, n)
	}
	slices.SortStableFunc(groups, func(x, y obstructed) int {
		return cmp.Or(slices.Index(byNearness, x.rule)-slices.Index(byNearness, y.rule), len(x.nodes)-len(y.nodes))
	})
	return groups
}

// Verdict is what some machines have in common with regard to a unit.
type Verdict struct {
	Reason   record.Reason `json:"reason"`
	Machines []string      `json:"machines"`
}

// verdicts words a group: with each machine's values if they take at most so many verdicts, and
// otherwise with those of the machine that comes closest.
func (g obstructed) verdicts(about *unit, most int) []Verdict {
	var verdicts []Verdict
	all, closest := make([]string, len(g.nodes)), g.nodes[0]
	for i, n := range g.nodes {
		all[i] = n.Name
		if g.rule == ruleCapacity && n.free[g.unit.demand[g.demand].index] > closest.free[g.unit.demand[g.demand].index] {
			closest = n
		}
		if len(verdicts) > most || most == 0 {
			continue
		}
		reason := g.wordedFor(about, g.detail(n))
		j := slices.IndexFunc(verdicts, func(v Verdict) bool { return v.Reason.Equal(reason) })
		if j < 0 {
			j, verdicts = len(verdicts), append(verdicts, Verdict{Reason: reason})
		}
		verdicts[j].Machines = append(verdicts[j].Machines, n.Name)
	}
	if len(verdicts) > 0 && len(verdicts) <= most {
		return verdicts
	}
	reason := g.wordedFor(about, g.constraint())
	if g.rule == ruleCapacity {
		best := g.detail(closest)
		best.Code = record.AllLackResource
		reason = g.wordedFor(about, best)
	}
	return []Verdict{{reason, all}}
}

// wordedFor says whose obstacle it is, if that is another unit of the group.
func (o obstacle) wordedFor(u *unit, words record.Reason) record.Reason {
	if o.unit == u {
		return words
	}
	return record.Reason{Code: record.ForCompanion, Unit: o.unit.Name}.Because(words)
}

// whyUnplaced words the reason that a unit is nowhere, or that a global has found no room on some
// machines. Units that are alike share the work through known.
func (b *board) whyUnplaced(u *unit, copies int, known map[string]record.Reason) record.Reason {
	if len(b.nodes) == 0 {
		return record.Reason{Code: record.NoMachines}
	}
	if copies > 0 && len(u.demand) == 0 && !slices.ContainsFunc(b.nodes, func(n *node) bool { return len(n.units) >= MaxCopies }) {
		return record.Reason{}
	}
	if !u.Global {
		if first := u.part.units[0]; first != u && first.on == nil {
			return record.Reason{Code: record.CompanionUnplaced, Unit: first.Name}
		}
	}
	likeness := ""
	if !u.Global {
		likeness = b.likeness(u)
	}
	if reason, ok := known[likeness]; ok && likeness != "" {
		return reason
	}
	for _, p := range u.follows {
		if principal := p.only(); len(p.matches) == 0 || principal != nil && principal.on == nil && principal.part != u.part {
			return obstacle{rule: ruleFollow, unit: u, pattern: p}.constraint()
		}
	}
	var parts []record.Reason
	for _, g := range b.survey(u, u.pendingPart()) {
		if g.none() || copies > 0 && g.rule != ruleCapacity && g.rule != ruleCopies {
			continue
		}
		for _, v := range g.verdicts(u, oneIf(len(g.nodes) <= 4*maxNames)*3) {
			parts = append(parts, onMachines(v.Machines, v.Reason))
		}
	}
	if len(parts) > maxGroups {
		parts = append(parts[:maxGroups], record.Reason{Code: record.MoreRuledOut})
	}
	var reason record.Reason
	if len(parts) > 0 {
		reason = record.Reason{Code: record.RuledOut, Causes: parts}
	} else if copies == 0 {
		reason = record.Reason{Code: record.GlobalsContradict}
	}
	known[likeness] = reason
	return reason
}
