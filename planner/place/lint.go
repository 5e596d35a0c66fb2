package place

import (
	"fmt"
	"slices"
	"strings"

	"steward/manifest"
)

// Offline returns the machines that the repository's overlays name, all alive and with no facts.
func Offline(repo *manifest.Repo) []Machine {
	var machines []Machine
	for _, host := range repo.Hosts() {
		machines = append(machines, Machine{Machine: repo.Machine(host)})
	}
	return machines
}

// Lint warns of constraints that no known machine meets, and of dependencies that placement does not guarantee.
func Lint(units []*manifest.Unit, machines []Machine) manifest.Problems {
	b := newBoard(Input{Units: units, Machines: machines})
	b.formGroups()
	var problems manifest.Problems
	warned, judged := map[manifest.Position]bool{}, map[string]bool{}
	warn := func(at manifest.Position, message, hint string) {
		if !warned[at] {
			warned[at], problems = true, append(problems, manifest.Problem{Position: at, Warning: true, Message: message, Hint: hint})
		}
	}
	for _, u := range b.units {
		if kind := u.Path + u.class(); len(b.nodes) > 0 && !judged[kind] {
			judged[kind] = true
			if key, constraint, hint := b.unmet(u); key != "" {
				warn(u.Position(key), fmt.Sprintf("no known machine suits %s: it %s", u.Name, constraint), hint)
			}
		}
		for _, need := range u.Needs {
			if !warned[need.Position] && !b.guaranteed(u, b.pattern(need.Target)) {
				warn(need.Position, fmt.Sprintf("%s has %s=%s, which may not be on the same machine", u.Name, need.Key, need.Target),
					fmt.Sprintf("add MachineOf=%s to it, or make that unit global", need.Target))
			}
		}
	}
	return problems
}

var optionOf = map[rule]string{rulePin: "MachineID", ruleRole: "Role", ruleMetadata: "MachineMetadata", rulePlacement: "PlacementMetadata", ruleCapacity: "Resources"}

// unmet names the option that rules out the machine which comes closest, if every machine is ruled out.
func (b *board) unmet(u *unit) (key, constraint, hint string) {
	var closest obstacle
	for _, n := range b.nodes {
		o := n.unsuited(u, arriving)
		if o.none() {
			o = n.full(u)
		}
		if o.none() || n.unknowable(o) {
			return "", "", ""
		}
		if o.rule > closest.rule {
			closest = o
		}
	}
	return optionOf[closest.rule], closest.need(), b.likelyMeant(closest)
}

// need quotes what a unit asks of a machine, for one of the rules in optionOf.
func (o obstacle) need() string {
	switch u := o.unit; o.rule {
	case rulePin:
		return "needs MachineID=" + u.MachineID
	case ruleRole:
		return "needs Role=" + strings.Join(u.Roles, " ")
	case ruleMetadata:
		return "needs " + u.MachineMetadata.String()
	case rulePlacement:
		return "needs " + u.PlacementMetadata.String() + " (PlacementMetadata=)"
	}
	return "needs " + o.unit.demand[o.demand].String()
}

// unknowable reports whether only a real host could say that an obstacle is one.
func (n *node) unknowable(o obstacle) bool {
	if _, real := n.Metadata["os"]; real {
		return false
	}
	switch o.rule {
	case rulePin:
		return len(o.unit.MachineID) >= 8 && strings.Trim(strings.ToLower(o.unit.MachineID), "0123456789abcdef") == ""
	case ruleMetadata:
		return slices.ContainsFunc(o.unit.MachineMetadata.Keys(), manifest.IsFact)
	case rulePlacement:
		return slices.ContainsFunc(o.unit.PlacementMetadata.Keys(), manifest.IsFact)
	}
	return false
}

// likelyMeant suggests a known name for a misspelt one.
func (b *board) likelyMeant(o obstacle) string {
	var written, known []string
	for _, n := range b.nodes {
		switch o.rule {
		case rulePin:
			written, known = []string{o.unit.MachineID}, append(known, n.Name)
		case ruleRole:
			written, known = o.unit.Roles, append(known, n.roles...)
		case ruleMetadata, rulePlacement:
			written = append(o.unit.MachineMetadata.Keys(), o.unit.PlacementMetadata.Keys()...)
			for key := range n.Metadata {
				known = append(known, key)
			}
		}
	}
	slices.Sort(known)
	for _, word := range written {
		if meant := manifest.Suggest(word, slices.Compact(slices.Clone(known))); meant != "" && meant != word {
			return fmt.Sprintf("did you mean %q?", meant)
		}
	}
	switch o.rule {
	case ruleCapacity:
		return "give a machine that much under capacity in its overlay"
	case rulePin:
		return "it runs once that machine joins"
	}
	return "it runs once a machine that suits it joins, or gets the metadata at run time"
}

// guaranteed reports whether a match of a pattern is on every machine that a unit can be on.
func (b *board) guaranteed(u *unit, p *pattern) bool {
	if slices.Contains(u.follows, p) {
		return true
	}
	return slices.ContainsFunc(p.matches, func(needed *unit) bool {
		switch {
		case needed == u, u.group != nil && u.group == needed.group, Follows(u.Unit, needed.Name):
			return true
		case !needed.Global:
			return u.MachineID != "" && u.MachineID == needed.MachineID
		case len(needed.follows) > 0:
			return len(needed.follows) == 1 && slices.Contains(u.matchedBy, needed.follows[0])
		case needed.class() == u.class(), strings.TrimSpace(needed.class()) == "":
			return true
		}
		return len(b.nodes) > 0 && !slices.ContainsFunc(b.nodes, func(n *node) bool {
			return n.unsuited(u, arriving).none() && !n.unsuited(needed, arriving).none()
		})
	})
}
