package manifest

import (
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// matches returns the units that a name or glob matches, by name.
func (l *loader) matches(at diag.Position, pattern string) []*draft {
	if !unitfile.IsGlob(pattern) {
		if d := l.units[pattern]; d != nil {
			return []*draft{d}
		}
		return nil
	}
	found, known := l.matched[pattern]
	if known {
		return found
	}
	for _, d := range l.withPrefix(pattern[:strings.IndexAny(pattern, "*?[")]) {
		if !l.spend(at, 4*matchWork(pattern, d.Name)) {
			return nil
		}
		if unitfile.Match(pattern, d.Name) {
			found = append(found, d)
		}
	}
	l.matched[pattern] = found
	return found
}

func (l *loader) withPrefix(prefix string) []*draft {
	byName := func(d *draft, name string) int { return strings.Compare(d.Name, name) }
	from, _ := slices.BinarySearchFunc(l.made, prefix, byName)
	to, _ := slices.BinarySearchFunc(l.made, prefix+"\xff", byName)
	return l.made[from:to]
}

// find returns the unit that a copy of the given name would come from.
func (l *loader) find(name string) *draft {
	if d := l.units[publicName(name)]; d != nil {
		return d
	}
	return l.units[unitfile.ParseName(name).Template()]
}

// nearestUnit gives the hint for a name that is no unit's, or "" if none is close.
func (l *loader) nearestUnit(name string) string {
	if l.templates[unitfile.ParseName(name).Template()] != nil {
		return "add the instance to " + unitfile.ParseName(name).Template() + " with Replicas= or Instances="
	}
	if l.fileNames == nil {
		l.fileNames = strs.SortedKeys(l.files)
	}
	n := unitfile.ParseName(name)
	if n.Kind.Section() == "" && l.find(name+".service") != nil {
		return diag.Suggestion(name + ".service")
	}
	if !n.Templated && l.templates[n.WithInstance("")] != nil {
		return diag.Suggestion(n.WithInstance("*"))
	}
	instance := n.Instance
	n.Instance = ""
	hint, known := l.hints[n.String()]
	if !known {
		hint = l.DidYouMean(n.String(), l.fileNames, "")
		l.hints[n.String()] = hint
	}
	return strings.Replace(hint, "@.", "@"+instance+".", 1)
}

// warnOfUnknown warns once for each line, however many instances it serves.
func (l *loader) warnOfUnknown(at diag.Position, name, format string) {
	if !l.warned[at] && l.work <= maxWork {
		l.warned[at] = true
		l.Warnf(at, l.nearestUnit(name), format, name)
	}
}

// checkRelations tidies the options that name other units, and warns of names that match none.
func (l *loader) checkRelations(d *draft) {
	for _, relation := range []struct {
		key  string
		list *[]string
	}{{"MachineOf", &d.MachineOf}, {"MachineOfAll", &d.MachineOfAll}, {"Conflicts", &d.Conflicts}, {"Replaces", &d.Replaces}} {
		if len(*relation.list) == 0 {
			continue
		}
		var kept []string
		at := d.Position(relation.key)
		for _, written := range *relation.list {
			pattern := publicName(written)
			if pattern == d.Name {
				continue
			}
			kept = append(kept, pattern)
			if l.units[pattern] != nil || d.State == Inactive {
				continue
			}
			// A conflict with a unit that is gone, or has no instances yet, is harmless; a misspelt one is not.
			if len(l.matches(at, pattern)) == 0 &&
				(relation.key != "Conflicts" || strings.HasPrefix(l.nearestUnit(pattern), "did you mean")) {
				l.warnOfUnknown(at, pattern, relation.key+"= names %q, which matches no unit")
			}
		}
		*relation.list = strs.SortedSet(kept)
	}
}

// checkOptions reports options that cannot have their effect.
func (l *loader) checkOptions(d *draft) {
	if len(d.Resources) > 0 {
		l.checkResources(d.Position("Resources"), d.Resources)
	}
	if !d.Global {
		return
	}
	if len(d.Replaces) > 0 {
		l.Errorf(d.Position("Replaces"), "remove one of the two", "Replaces= and Global=true exclude each other")
	}
	if d.Failover == Fenced && d.Position("Failover").Path == d.Path {
		l.Errorf(d.Position("Failover"), "globals keep running and are not replaced; remove it", "a global unit cannot be fenced")
	}
	if d.Spread != "" && d.Position("Spread").Path == d.Path {
		l.Warnf(d.Position("Spread"), "remove it", "Spread= has no effect on a global unit")
	}
}

func (l *loader) checkResources(at diag.Position, resources metadata.Resources) {
	const most = 4 * maxAmount * 1000 // so that no sum in placement can overflow
	for name, amount := range resources {
		metadata.LintResourceName(l.Collector, at, name)
		if before := l.demand[name]; before <= most {
			if l.demand[name] += amount; l.demand[name] > most {
				l.Errorf(at, "", "with this one, all units together ask for more than 4P of %q", name)
			}
		}
	}
}

// readLinks finds the dependencies and [Install] lines that concern the repository's units.
func (l *loader) readLinks(d *draft) {
	c := &d.content
	for _, e := range d.source.links {
		if e.Section == "Install" && e.Value == "" {
			c.Install = slices.DeleteFunc(c.Install, func(s unitfile.Setting) bool { return s.Key == e.Key })
		}
		for word := range strings.FieldsSeq(e.Value) {
			name, _ := d.name.Expand(unitfile.Unquote(word))
			if e.Section != "Install" {
				l.readDependency(d, e, name)
			} else if other := l.find(name); other != nil && other != d && (e.Key == "WantedBy" || e.Key == "RequiredBy") && isCopyName(name) {
				c.Install = append(c.Install, unitfile.Setting{Section: e.Section, Key: e.Key, Value: name})
			}
		}
	}
	c.Globs, c.Install, c.BoundTo = sortedSettings(c.Globs), sortedSettings(c.Install), strs.SortedSet(c.BoundTo)
}

// isCopyName says whether name is fit to be a file's name once the instance is known.
func isCopyName(name string) bool {
	name = withAnyInstance(name)
	return unitfile.CheckName(name) == nil && !unitfile.ParseName(name).IsTemplate()
}

func sortedSettings(list []unitfile.Setting) []unitfile.Setting {
	slices.SortFunc(list, func(a, b unitfile.Setting) int { return strings.Compare(a.Key+"="+a.Value, b.Key+"="+b.Value) })
	return slices.Compact(list)
}

func (l *loader) readDependency(d *draft, e unitfile.Entry, name string) {
	// systemd completes a template's name with the unit's own instance.
	if n := unitfile.ParseName(name); n.IsTemplate() && d.name.Templated {
		name = n.WithInstance(d.name.Instance)
	}
	other, glob := l.find(name), unitfile.IsGlob(name)
	switch {
	case e.Key == "Upholds":
		if other != nil || len(l.matches(e.Position, name)) > 0 {
			l.Errorf(e.Position, "use Wants=; steward restarts its units itself", "Upholds= would restart %q after steward has stopped it", publicName(name))
		}
	case glob:
		if !l.Check(e.Position, unitfile.CheckPattern(withAnyInstance(name))) {
			return
		}
		d.content.Globs = append(d.content.Globs, unitfile.Setting{Section: e.Section, Key: e.Key, Value: name})
		if len(l.matches(e.Position, publicName(name))) == 0 {
			l.warnOfUnknown(e.Position, publicName(name), e.Key+"= names %q, which matches no unit")
		}
		if unitfile.IsHardDependency(e.Key) {
			d.Needs = append(d.Needs, Need{e.Key, publicName(name), e.Position})
		}
	case !unitfile.IsHardDependency(e.Key) || other == d:
	case other != nil:
		d.Needs = append(d.Needs, Need{e.Key, other.Name, e.Position})
		if e.Key == "BindsTo" && isCopyName(name) && l.spend(e.Position, len(d.MachineOf)+len(d.MachineOfAll)) && d.follows(other) {
			d.content.BoundTo = append(d.content.BoundTo, name)
		}
	case d.State != Inactive && !strings.Contains(name, "%") && l.nearestUnit(name) != "":
		l.warnOfUnknown(e.Position, name, e.Key+"= names %q, which is not in the repository")
	}
}

// follows says whether d waits for other to be active before it starts. A triggered service is not
// waited for, since only d's own dependency may ever start it.
func (d *draft) follows(other *draft) bool {
	return !other.triggered && other.State == Launched && other != d.service &&
		slices.ContainsFunc(slices.Concat(d.MachineOf, d.MachineOfAll), func(pattern string) bool { return unitfile.Match(pattern, other.Name) })
}

// breakBindingCycles keeps units that follow and bind to each other from waiting for each other forever.
func (l *loader) breakBindingCycles() {
	const entered, left = 1, 2
	marks := map[*draft]int{}
	var visit func(d *draft)
	visit = func(d *draft) {
		marks[d] = entered
		d.content.BoundTo = slices.DeleteFunc(d.content.BoundTo, func(name string) bool {
			other := l.find(name)
			if marks[other] == 0 {
				visit(other)
			}
			return marks[other] == entered
		})
		marks[d] = left
	}
	for _, d := range l.made {
		if len(d.content.BoundTo) > 0 && marks[d] == 0 {
			visit(d)
		}
	}
}
