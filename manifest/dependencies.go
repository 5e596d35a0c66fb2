package manifest

import (
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// readDependencies finds the dependencies and [Install] lines that concern the repository's units.
func (l *loader) readDependencies(b *unitBuilder) {
	c := &b.content
	for _, e := range b.definition.dependencies {
		if e.Section == "Install" && e.Value == "" {
			c.Install = slices.DeleteFunc(c.Install, func(s unitfile.Setting) bool { return s.Key == e.Key })
		}
		for word := range strings.FieldsSeq(e.Value) {
			name, _ := b.name.Expand(unitfile.Unquote(word))
			if e.Section == "Install" {
				l.readInstall(b, e, name)
			} else {
				l.readDependency(b, e, name)
			}
		}
	}
	c.Globs = sortedSettings(c.Globs)
	c.Install = sortedSettings(c.Install)
	c.BoundTo = strs.SortedSet(c.BoundTo)
	for _, need := range b.Needs {
		b.restartsWith = append(b.restartsWith, need.Target)
	}
}

func sortedSettings(list []unitfile.Setting) []unitfile.Setting {
	slices.SortFunc(list, func(a, b unitfile.Setting) int { return strings.Compare(a.Key+"="+a.Value, b.Key+"="+b.Value) })
	return slices.Compact(list)
}

// isCopyName reports whether name is fit to be a file's name once the instance is known.
func isCopyName(name string) bool {
	name = withAnyInstance(name)
	return unitfile.CheckName(name) == nil && !unitfile.ParseName(name).IsTemplate()
}

// readInstall reads one name of an entry in [Install].
func (l *loader) readInstall(b *unitBuilder, e unitfile.Entry, name string) {
	if e.Key != "WantedBy" && e.Key != "RequiredBy" {
		return
	}
	if other := l.find(name); other != nil && other != b && isCopyName(name) {
		b.content.Install = append(b.content.Install, unitfile.Setting{Section: e.Section, Key: e.Key, Value: name})
		other.Pulls = append(other.Pulls, b.Name)
		if b.State != Inactive {
			link := Link{Key: e.Key, Value: other.Name, Target: b.Name, Position: e.Position, kind: installsUnit}
			other.LooseLinks = append(other.LooseLinks, link)
		}
		if e.Key == "RequiredBy" {
			other.restartsWith = append(other.restartsWith, b.Name)
		}
	}
}

// readDependency reads one name or glob of an entry in [Unit].
func (l *loader) readDependency(b *unitBuilder, e unitfile.Entry, name string) {
	// systemd completes a template's name with the unit's own instance.
	if n := unitfile.ParseName(name); n.IsTemplate() && b.name.Templated {
		name = n.WithInstance(b.name.Instance)
	}
	other := l.find(name)
	if slices.Contains(pullingKeys, e.Key) && (other != nil || unitfile.IsGlob(name)) {
		b.Pulls = append(b.Pulls, withoutUnknownInstance(name))
	}
	switch {
	case e.Key == "Upholds":
		if other != nil || len(l.matches(e.Position, name)) > 0 {
			l.Errorf(e.Position, "use Wants=; steward restarts its units itself", "Upholds= would restart %q after steward has stopped it", withoutUnknownInstance(name))
		}
	case e.Key == "PropagatesStopTo":
		if other != nil {
			other.restartsWith = append(other.restartsWith, b.Name)
		}
	case e.Key == "PartOf", e.Key == "StopPropagatedFrom":
		if other != nil {
			b.restartsWith = append(b.restartsWith, other.Name)
		}
	case e.Key == "RequiresMountsFor":
		b.restartsWith = append(b.restartsWith, l.mountsFor(e.Key, name)...)
	case unitfile.IsGlob(name):
		l.readGlobDependency(b, e, name)
	case !unitfile.IsHardDependency(e.Key) || other == b:
	case other != nil:
		b.Needs = append(b.Needs, Need{e.Key, other.Name, e.Position})
		if e.Key == "BindsTo" && isCopyName(name) && l.waitsFor(e.Position, b, other) {
			b.content.BoundTo = append(b.content.BoundTo, name)
		}
	default:
		b.HostNeeds = append(b.HostNeeds, Need{e.Key, name, e.Position})
		if b.State != Inactive && !strings.Contains(name, "%") && l.hintForUnknownUnit(name) != "" {
			l.warnOfUnknownUnit(e.Position, name, e.Key+"= names %q, which is not in the repository")
		}
	}
}

func (l *loader) readGlobDependency(b *unitBuilder, e unitfile.Entry, glob string) {
	if !l.Check(e.Position, unitfile.CheckPattern(withAnyInstance(glob))) {
		return
	}
	b.content.Globs = append(b.content.Globs, unitfile.Setting{Section: e.Section, Key: e.Key, Value: glob})
	glob = withoutUnknownInstance(glob)
	if len(l.matches(e.Position, glob)) == 0 {
		l.warnOfUnknownUnit(e.Position, glob, e.Key+"= names %q, which matches no unit")
	}
	if unitfile.IsHardDependency(e.Key) {
		b.Needs = append(b.Needs, Need{e.Key, glob, e.Position})
	}
}

// waitsFor reports whether b, which binds to other, follows it and so starts only once it is active.
// A triggered service is not waited for, since only b's own dependency may ever start it.
func (l *loader) waitsFor(at diag.Position, b, other *unitBuilder) bool {
	if other.content.Triggered || other.State != Launched || other == b.starts {
		return false
	}
	return l.matchesAny(at, b.MachineOf, other.Name) || l.matchesAny(at, b.MachineOfAll, other.Name)
}

// breakBindingCycles keeps units that follow and bind to each other from waiting for each other for ever.
func (l *loader) breakBindingCycles() {
	type mark int
	const (
		unvisited mark = iota
		visiting
		visited
	)
	marks := map[*unitBuilder]mark{}
	var visit func(b *unitBuilder)
	visit = func(b *unitBuilder) {
		marks[b] = visiting
		kept := b.content.BoundTo[:0]
		for _, name := range b.content.BoundTo {
			other := l.find(name)
			if marks[other] == unvisited {
				visit(other)
			}
			if marks[other] == visited {
				kept = append(kept, name)
			}
		}
		b.content.BoundTo = kept
		marks[b] = visited
	}
	for _, b := range l.units {
		if len(b.content.BoundTo) > 0 && marks[b] == unvisited {
			visit(b)
		}
	}
}
