package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"steward/manifest"
)

const maxNames = 5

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
		return "needs " + u.PlacementMetadata.String() + " (PlacementMetadata=)"
	case ruleForeign:
		return "has a unit of this name already; rename it, or set TakeOver=yes"
	case ruleFollow:
		if matches := o.pattern.matches; len(matches) == 1 && u.clashes(matches[0]) {
			return "both follows and conflicts with " + matches[0].Name
		}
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
		return o.conflict(n)
	case ruleCapacity:
		d := u.demand[o.demand]
		return fmt.Sprintf("%s, has %s free", o.constraint(), manifest.FormatAmount(d.resource, max(0, n.free[d.index])))
	}
	return o.constraint()
}

// conflict names the first unit on a machine that is in the way, and the option unless that is plain.
func (o obstacle) conflict(n *node) string {
	var rival *unit
	for _, other := range n.units {
		patterns := other.opposes
		if o.rule == ruleOpposes {
			patterns = other.matchedBy
		}
		if other != o.unit && (rival == nil || other.Name < rival.Name) && slices.Contains(patterns, o.pattern) {
			rival = other
		}
	}
	switch {
	case rival == nil: // it was only on trial there
		return o.constraint()
	case slices.Contains(rival.Replaces, o.unit.Name):
		return "is replaced by " + rival.Name
	case slices.Contains(o.unit.Replaces, rival.Name):
		return "cannot displace " + rival.Name
	case manifest.IsGlob(o.pattern.text):
		return fmt.Sprintf("conflicts with %s (%s)", rival.NameOn(n.Name), o.pattern.text)
	}
	return "conflicts with " + rival.NameOn(n.Name)
}

// on says why a unit cannot stay on a machine.
func (o obstacle) on(n *node) string {
	switch o.rule {
	case ruleLost, ruleState:
		return n.Name + " is " + o.detail(n)
	case rulePin:
		return "it is pinned by MachineID=" + o.unit.MachineID
	case ruleProblem, ruleClosed:
		return n.Name + ": " + o.detail(n)
	case ruleForeign:
		return n.Name + " " + o.detail(n)
	case ruleFollow:
		return "it follows " + o.pattern.text + ", which is not on " + n.Name
	}
	return "on " + n.Name + " it " + o.detail(n)
}
