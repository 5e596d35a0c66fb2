package place

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"steward/manifest"
	"steward/manifest/diag"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// Lint warns of constraints that no known machine meets, and of dependencies that placement does not guarantee.
func Lint(units []*manifest.Unit, machines []Machine) diag.Problems {
	l := linter{
		state:  newState(Input{Units: units, Machines: machines}),
		warned: map[diag.Position]bool{},
		judged: map[string]bool{},
	}
	l.formGroups()
	for _, u := range l.units {
		l.lintConstraints(u)
		l.lintTies(u)
		l.lintDependencies(u)
	}
	for _, name := range slices.Sorted(maps.Keys(l.onDemand)) {
		l.lintDependencies(l.onDemand[name])
	}
	return l.problems
}

// linter judges units against machines that have nothing on them.
type linter struct {
	*state
	problems diag.Problems
	// warned has the lines that have a warning, since all of a template's instances share each line.
	warned map[diag.Position]bool
	// judged has the pairs of a file and selectors that lintConstraints has seen.
	judged map[string]bool
}

func (l *linter) warn(at diag.Position, name diag.WarningName, message, hint string) {
	if !l.warned[at] {
		l.warned[at] = true
		l.problems = append(l.problems, diag.Problem{Position: at, Warning: true, Name: name, Message: message, Hint: hint})
	}
}

// lintConstraints warns if every machine is ruled out for a unit.
func (l *linter) lintConstraints(u *unit) {
	kind := u.Path + "\n" + u.selectors.key()
	if l.judged[kind] {
		return
	}
	l.judged[kind] = true
	nearest := l.nearestMiss(u)
	if !nearest.found() || nearest.rule == rulePodman {
		return
	}
	// A constraint that has no line in the unit comes from its trigger or service, which gets the warning.
	if option, need := nearest.asWritten(); u.Position(option).Line != 0 {
		l.warn(u.Position(option), diag.NoMachine, fmt.Sprintf("no known machine suits %s: it needs %s", u.Family(), need), l.hint(nearest))
	}
}

// nearestMiss finds the obstacle of the machine that comes closest. There is none if some machine may do.
func (l *linter) nearestMiss(u *unit) rejection {
	var nearest rejection
	for _, m := range l.machines {
		r := rejection{u, m.checkSelectors(&u.selectors)}
		if r.none() {
			r.obstacle = m.checkCapacity(&u.constraints)
		}
		if r.none() || m.isOffline() && r.dependsOnHost() {
			return rejection{}
		}
		if nearest.none() || r.rule < nearest.rule {
			nearest = r
		}
	}
	return nearest
}

// isOffline reports whether the machine is known only from the repository. Every real host reports its os.
func (m *machine) isOffline() bool {
	_, reported := m.Metadata["os"]
	return !reported
}

// dependsOnHost reports whether the obstacle is about something that only a real host knows.
func (r rejection) dependsOnHost() bool {
	switch r.rule {
	case ruleMachineID:
		id := strings.ToLower(r.unit.machineID)
		return len(id) >= 8 && strings.Trim(id, "0123456789abcdef") == ""
	case ruleMachineMetadata:
		return slices.ContainsFunc(r.unit.metadata.Keys(), metadata.IsFact)
	case rulePlacementMetadata:
		return slices.ContainsFunc(r.unit.placement.Keys(), metadata.IsFact)
	}
	return false
}

// asWritten names the option behind a result of nearestMiss, and quotes what it asks for.
func (r rejection) asWritten() (option, need string) {
	u := r.unit
	switch r.rule {
	case ruleMachineID:
		return "MachineID", "MachineID=" + u.machineID
	case ruleRole:
		return "Role", "Role=" + strings.Join(u.roles, " ")
	case ruleMachineMetadata:
		return "MachineMetadata", u.metadata.String()
	case rulePlacementMetadata:
		return "PlacementMetadata", u.placement.String() + " (PlacementMetadata=)"
	}
	return "Resources", r.demand.String()
}

// hint says how to mend a result of nearestMiss.
func (l *linter) hint(r rejection) string {
	written, known := l.vocabulary(r)
	for _, word := range written {
		if meant := diag.Suggest(word, known); meant != "" && meant != word {
			return fmt.Sprintf("did you mean %q?", meant)
		}
	}
	switch r.rule {
	case ruleCapacity:
		return "give a machine that much under capacity in its overlay"
	case ruleMachineID:
		return "it runs once that machine joins"
	}
	return "it runs once a machine that suits it joins, or gets the metadata at run time"
}

// vocabulary lists the names that the unit may have misspelt, and the names of that kind that machines have.
func (l *linter) vocabulary(r rejection) (written, known []string) {
	switch r.rule {
	case ruleMachineID:
		written = []string{r.unit.machineID}
		known = namesOf(l.machines)
	case ruleRole:
		written = r.unit.roles
		for _, m := range l.machines {
			known = append(known, m.roles...)
		}
	case ruleMachineMetadata, rulePlacementMetadata:
		written = slices.Concat(r.unit.metadata.Keys(), r.unit.placement.Keys())
		for _, m := range l.machines {
			known = slices.AppendSeq(known, maps.Keys(m.Metadata))
		}
	}
	slices.Sort(known)
	return written, slices.Compact(known)
}

// lintDependencies warns of each unit that this one refers to and that may be on another machine.
func (l *linter) lintDependencies(u *unit) {
	links := slices.Clip(u.LooseLinks)
	for _, need := range u.Needs {
		if unitfile.IsGlob(need.Target) {
			links = append(links, need.Link())
		}
	}
	// One warning is enough for a unit that is both required and ordered after.
	isTold := map[string]bool{}
	for _, link := range links {
		if isTold[link.Target] || l.onDemand[link.Target] != nil || l.isGuaranteed(u, l.pattern(link.Target)) {
			continue
		}
		isTold[link.Target] = true
		message, hint := looseWarning(u, link)
		l.warn(link.Position, diag.RemoteDependency, message, hint)
	}
}

func looseWarning(u *unit, link manifest.Link) (message, hint string) {
	message = fmt.Sprintf("%s has %s, which may not be on the same machine", u.Name, link)
	hint = fmt.Sprintf("add MachineOf=%s to it, or Global=true to that unit", link.Target)
	if u.Use.OnDemand {
		hint = "put that unit on every machine, with Global=true"
	}
	switch {
	case link.IsReversed():
		message = fmt.Sprintf("%s has %s, and may not be on that unit's machine, where the line then does nothing", link.Target, link)
		hint = fmt.Sprintf("add MachineOf=%s to it, or Global=true", u.Name)
	case link.IsHandler():
		hint = "remove the options that place " + link.Target + " or start it, so that it is installed wherever it is needed"
	case !link.IsTie():
		message += ", and the line does nothing across machines"
		hint = fmt.Sprintf("to start and update it after that unit on any machine, write WaitFor=%s in [X-Steward] in place of the line; or %s", link.Target, hint)
	case link.Value != link.Target:
		message = fmt.Sprintf("%s has %s, and %s may not be on the same machine", u.Name, link, link.Target)
	}
	return message, hint
}

// lintTies warns of each unit that this one is kept beside, if no known machine suits both.
func (l *linter) lintTies(u *unit) {
	for _, link := range u.Ties {
		other := l.unitNamed[link.Target]
		if other == nil || l.warned[link.Position] {
			continue
		}
		if keptApart(u, other) {
			message := fmt.Sprintf("%s needs %s on its machine, and also conflicts with it", u.Name, other.Name)
			l.warn(link.Position, diag.NoMachine, message, "remove one of the two")
		} else if l.suitsOnlyApart(u, other) {
			message := fmt.Sprintf("%s needs %s on its machine, and no known machine suits both", u.Name, other.Name)
			l.warn(link.Position, diag.NoMachine, message, "let them share a machine, or remove the line")
		}
	}
}

// suitsOnlyApart reports whether some machines suit each of two units, and none suits both.
func (l *linter) suitsOnlyApart(a, b *unit) bool {
	forA, forB := l.eligible(a), l.eligible(b)
	return forA.size > 0 && forB.size > 0 && !slices.ContainsFunc(l.machines, func(m *machine) bool { return forA.has(m) && forB.has(m) })
}

// isGuaranteed reports whether a match of a pattern is on every machine that a unit can be on.
func (l *linter) isGuaranteed(u *unit, p *pattern) bool {
	return slices.Contains(u.follows, p) || slices.ContainsFunc(p.matches, func(needed *unit) bool { return l.isAlwaysBeside(needed, u) })
}

// isAlwaysBeside reports whether a needed unit is on every machine that another can be on.
func (l *linter) isAlwaysBeside(needed, u *unit) bool {
	sameGroup := u.group != nil && u.group == needed.group
	switch {
	case needed == u, sameGroup, Follows(u.Unit, needed.Name):
		return true
	case !needed.global:
		return u.machineID != "" && u.machineID == needed.machineID
	case len(needed.follows) > len(needed.Ties):
		return len(needed.follows) == len(needed.Ties)+1 && u.isMatchedBy(needed.follows[0])
	}
	var none selectors
	if key := needed.selectors.key(); key == u.selectors.key() || key == none.key() {
		return true
	}
	return len(l.machines) > 0 && !slices.ContainsFunc(l.machines, func(m *machine) bool {
		return m.checkSelectors(&u.selectors).none() && m.checkSelectors(&needed.selectors).found()
	})
}
