package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"steward/manifest"
)

const (
	maxNames = 5
	// maxGroups is how many different reasons one line gives.
	maxGroups = 5
)

// NameList gives "a, b, c and 7 more".
func NameList(names []string) string {
	if len(names) <= maxNames {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames-2], ", "), len(names)-maxNames+2)
}

// constraint names the obstacle in words that hold for every machine that has it.
func (o obstacle) constraint() string {
	u := o.unit
	switch o.rule {
	case ruleLost:
		return "lost"
	case ruleClosed:
		return "cannot get the commit"
	case ruleProblem:
		return "has roles that disagree"
	case ruleState:
		return "cordoned or drained"
	case rulePin:
		return "needs MachineID=" + u.MachineID
	case ruleRole:
		return "needs Role=" + strings.Join(u.Roles, " ")
	case ruleMetadata:
		return "needs " + u.MachineMetadata.String()
	case rulePlacement:
		return "needs " + u.PlacementMetadata.String() + " to be chosen"
	case ruleForeign:
		return "has a unit of this name already; rename it, or set TakeOver=yes"
	case ruleFollow:
		return "needs MachineOf=" + o.pattern.text + o.pattern.whereabouts()
	case ruleOpposes:
		return "may not be beside " + o.pattern.text
	case ruleOpposed:
		return "has a unit that may not be beside " + o.pattern.text
	}
	d := u.demand[o.demand]
	return fmt.Sprintf("needs %s=%s", d.resource, manifest.FormatAmount(d.resource, d.amount))
}

func (p *pattern) whereabouts() string {
	switch principal := p.only(); {
	case len(p.matches) == 0:
		return ", which matches no active unit"
	case principal == nil:
		return ""
	case principal.on == nil:
		return ", which is not placed"
	default:
		return ", which is on " + principal.on.Name
	}
}

// detail names the obstacle together with one machine's values.
func (o obstacle) detail(n *node) string {
	u := o.unit
	switch o.rule {
	case ruleClosed:
		return n.Closed
	case ruleProblem:
		return n.Problem
	case ruleState:
		return string(n.State)
	case ruleRole:
		return o.constraint() + ", has " + cmp.Or(strings.Join(n.roles, " "), "none")
	case ruleMetadata:
		return u.MachineMetadata.Mismatch(n.Metadata)
	case rulePlacement:
		return u.PlacementMetadata.Mismatch(n.Metadata) + " (PlacementMetadata=)"
	case ruleOpposes, ruleOpposed:
		for _, other := range n.sorted() {
			if other != u && other.clashes(u) {
				return fmt.Sprintf("conflicts with %s (%s)", other.NameOn(n.Name), o.pattern.text)
			}
		}
	case ruleCapacity:
		d := u.demand[o.demand]
		return fmt.Sprintf("%s, has %s free", o.constraint(), manifest.FormatAmount(d.resource, max(0, n.free[d.index])))
	}
	return o.constraint()
}

// on says why a unit cannot stay on a machine.
func (o obstacle) on(n *node) string {
	switch o.rule {
	case ruleLost, ruleState:
		return n.Name + " is " + o.detail(n)
	case ruleForeign:
		return n.Name + " " + o.detail(n)
	case ruleFollow:
		return "it follows " + o.pattern.text + ", which is not on " + n.Name
	}
	return "on " + n.Name + " it " + o.detail(n)
}

// obstacleOn says why a unit that the board does not have on a machine cannot go there.
func (b *board) obstacleOn(u *unit, n *node) obstacle {
	if !u.Global {
		part := slices.DeleteFunc(slices.Clone(u.part.units), func(member *unit) bool { return member.on != nil })
		defer b.undo(b.checkpoint())
		return b.admitPart(part, n)
	}
	if o := n.refuses(u, arriving); !o.none() {
		return o
	}
	defer b.undo(b.checkpoint())
	return b.admit(u, n, arriving)
}

// obstructed is the machines that have one obstacle.
type obstructed struct {
	obstacle
	nodes []*node
}

// survey groups by obstacle the machines that do not have a unit, the fewest machines first:
// those are the near misses.
func (b *board) survey(u *unit) []obstructed {
	var groups []obstructed
	for _, n := range b.nodes {
		if n.has(u) {
			continue
		}
		o := b.obstacleOn(u, n)
		if o.none() {
			o = obstacle{}
		}
		i := slices.IndexFunc(groups, func(g obstructed) bool { return g.obstacle == o })
		if i < 0 {
			i, groups = len(groups), append(groups, obstructed{obstacle: o})
		}
		groups[i].nodes = append(groups[i].nodes, n)
	}
	slices.SortStableFunc(groups, func(x, y obstructed) int { return len(x.nodes) - len(y.nodes) })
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
	prefix := ""
	if g.unit != about {
		prefix = "its " + g.unit.Name + " "
	}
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
		reason := prefix + g.detail(n)
		j := slices.IndexFunc(verdicts, func(v Verdict) bool { return v.Reason == reason })
		if j < 0 {
			j, verdicts = len(verdicts), append(verdicts, Verdict{Reason: reason})
		}
		verdicts[j].Machines = append(verdicts[j].Machines, n.Name)
	}
	if len(verdicts) > 0 && len(verdicts) <= most {
		return verdicts
	}
	reason := prefix + g.constraint()
	if g.rule == ruleCapacity {
		reason = prefix + g.detail(closest) + " at most"
	}
	return []Verdict{{reason, all}}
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
	for _, g := range b.survey(u) {
		if g.none() || copies > 0 && g.rule != ruleCapacity {
			continue
		}
		for _, v := range g.verdicts(u, count(len(g.nodes) <= 4*maxNames)*3) {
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
