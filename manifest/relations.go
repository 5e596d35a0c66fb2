package manifest

import (
	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
)

// resolveRelations brings the options that name other units into their final form.
func (l *loader) resolveRelations() {
	for _, b := range l.units {
		b.MachineOf = l.resolveRelation(b, "MachineOf", b.MachineOf)
		b.MachineOfAll = l.resolveRelation(b, "MachineOfAll", b.MachineOfAll)
		b.Conflicts = l.resolveRelation(b, "Conflicts", b.Conflicts)
		b.Replaces = l.resolveRelation(b, "Replaces", b.Replaces)
	}
}

// resolveRelation returns one option's names and globs as a sorted set without the unit itself.
// It warns of those that match no unit.
func (l *loader) resolveRelation(b *unitBuilder, key string, written []string) []string {
	if len(written) == 0 {
		return written
	}
	var patterns []string
	at := b.Position(key)
	for _, pattern := range written {
		pattern = withoutUnknownInstance(pattern)
		if pattern == b.Name {
			continue
		}
		patterns = append(patterns, pattern)
		if l.byName[pattern] != nil || b.State == Inactive || len(l.matches(at, pattern)) > 0 {
			continue
		}
		// To conflict with or replace a unit that is gone, or has no instances yet, is harmless. To misspell one is not.
		meant := l.correctSpelling(pattern)
		if key != "Conflicts" && key != "Replaces" || meant != "" && meant != b.Name {
			l.warnOfUnknownUnit(at, pattern, key+"= names %q, which matches no unit")
		}
	}
	return strs.SortedSet(patterns)
}

// checkPlacement reports placement options that cannot have their effect.
func (l *loader) checkPlacement() {
	demand := metadata.Resources{}
	for _, b := range l.units {
		if len(b.Resources) > 0 {
			l.addDemand(demand, b)
		}
		if b.Global {
			l.checkGlobal(b)
		}
	}
}

// maxDemand bounds what all units together ask for of one resource, so that no sum in placement can overflow.
const maxDemand = 4 * metadata.MaxAmount * 1000

func (l *loader) addDemand(demand metadata.Resources, b *unitBuilder) {
	at := b.Position("Resources")
	for name, amount := range b.Resources {
		metadata.LintResourceName(l.Collector, at, name)
		if demand[name] > maxDemand {
			continue
		}
		demand[name] += amount
		if demand[name] > maxDemand {
			l.Errorf(at, "", "with this one, all units together ask for more than 4P of %q", name)
		}
	}
}

// checkGlobal lets Failover= and Spread= pass if they come from a preset or a drop-in, which may serve other units too.
func (l *loader) checkGlobal(b *unitBuilder) {
	if len(b.Replaces) > 0 {
		l.Errorf(b.Position("Replaces"), "remove one of the two", "Replaces= and Global=true exclude each other")
	}
	if b.Failover == Fenced && b.Position("Failover").Path == b.Path {
		l.Errorf(b.Position("Failover"), "globals keep running and are not replaced; remove it", "a global unit cannot be fenced")
	}
	if b.Spread != "" && b.Position("Spread").Path == b.Path {
		l.Warnf(b.Position("Spread"), diag.NoEffect, "remove it", "Spread= has no effect on a global unit")
	}
}
