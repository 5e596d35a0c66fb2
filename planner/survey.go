package planner

import (
	"cmp"
	"slices"
	"strings"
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
	ruleCapacity, ruleOpposes, ruleOpposed, ruleForeign, ruleState, ruleClosed, ruleLost, ruleProblem, rulePlacement, ruleMetadata, ruleRole, rulePin, ruleFollow,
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
	Reason   string   `json:"reason"`
	Machines []string `json:"machines"`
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
		j := slices.IndexFunc(verdicts, func(v Verdict) bool { return v.Reason == reason })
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
		reason = g.wordedFor(about, g.detail(closest)+" at most")
	}
	return []Verdict{{reason, all}}
}

// wordedFor says whose obstacle it is, if that is another unit of the group.
func (o obstacle) wordedFor(u *unit, words string) string {
	if o.unit == u {
		return words
	}
	return "for " + o.unit.Name + ", which goes with it: " + words
}

// whyUnplaced words the reason that a unit is nowhere, or that a global has found no room on some
// machines. Units that are alike share the work through known.
func (b *board) whyUnplaced(u *unit, copies int, known map[string]string) string {
	if len(b.nodes) == 0 {
		return "there are no machines"
	}
	if copies > 0 && len(u.demand) == 0 {
		return ""
	}
	if !u.Global {
		if first := u.part.units[0]; first != u && first.on == nil {
			return "it goes with " + first.Name + ", which is not placed"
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
	var parts []string
	for _, g := range b.survey(u, u.pendingPart()) {
		if g.none() || copies > 0 && g.rule != ruleCapacity {
			continue
		}
		for _, v := range g.verdicts(u, oneIf(len(g.nodes) <= 4*maxNames)*3) {
			parts = append(parts, NameList(v.Machines)+": "+v.Reason)
		}
	}
	if len(parts) > maxGroups {
		parts = append(parts[:maxGroups], "`stewardd why` has the rest")
	}
	if len(parts) == 0 && copies == 0 {
		parts = []string{"it and the globals that it follows or conflicts with cannot all run"}
	}
	known[likeness] = strings.Join(parts, "; ")
	return known[likeness]
}
