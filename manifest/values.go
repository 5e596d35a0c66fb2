package manifest

import (
	"cmp"
	"slices"

	"steward/manifest/diag"
	"steward/manifest/internal/catalog"
	"steward/manifest/internal/overlay"
	"steward/manifest/unitfile"
	"steward/manifest/unitfile/verify"
)

// maxReverified bounds the size of the definitions that are gone through again, for another instance or with an overlay.
// Past it they are left unchecked: a new cap could reject a commit that is running.
const maxReverified = 32 << 20

// verifyUnit reports what systemd would refuse or ignore in a unit's definition.
func (l *loader) verifyUnit(b *unitBuilder) {
	def := b.definition
	isFirst := false
	def.once(loadableCheck, func() { isFirst = true })
	if isFirst || l.instanceHasFindings(b) {
		l.verifyDefinition(b, b.State)
	}
	if t := b.connectionTemplate; t != nil && isFirst {
		l.verifyDefinition(t, b.State)
	}
}

// instanceHasFindings reports whether an instance's name leads to a fault in a value. One replica stands for all,
// since their instances are all numbers.
func (l *loader) instanceHasFindings(b *unitBuilder) bool {
	if b.Replica || !l.mayReverify(b.definition.entries) {
		return false
	}
	var dependent unitfile.Entries
	for _, e := range b.definition.entries {
		if verify.DependsOnInstance(e) {
			dependent = append(dependent, e)
		}
	}
	return len(verify.Values(b.nameForSystemd(), dependent)) > 0
}

// mayReverify counts entries towards maxReverified, and reports whether they are within that.
func (l *loader) mayReverify(entries unitfile.Entries) bool {
	const perEntry = 16
	if l.reverified > maxReverified {
		return false
	}
	l.reverified++
	for _, e := range entries {
		l.reverified += perEntry + len(e.Value)
	}
	return l.reverified <= maxReverified
}

func (l *loader) verifyDefinition(b *unitBuilder, state State) {
	def := b.definition
	isBroken := slices.ContainsFunc(def.files(), func(f *catalog.File) bool { return f.Broken })
	for _, f := range verify.Unit(b.nameForSystemd(), def.entries) {
		// An inactive unit is never loaded, and what a broken file lacks may be in the part that was not read.
		if f.Effect >= verify.Refused && state == Inactive || f.Effect == verify.Unloadable && isBroken {
			continue
		}
		f.Position = cmp.Or(f.Position, diag.Position{Path: def.main.Path, Line: 1})
		l.reportFinding(f)
	}
}

// nameForSystemd is the unit's name or, if its instance is not known, its template's.
func (b *unitBuilder) nameForSystemd() unitfile.Name {
	return unitfile.ParseName(withoutUnknownInstance(b.name.String()))
}

func (l *loader) reportFinding(f verify.Finding) {
	switch f.Effect {
	case verify.Doubtful:
		l.Warnf(f.Position, diag.DoubtfulValue, f.Hint, "%s", f.Message)
	case verify.Ignored:
		l.Warnf(f.Position, diag.IgnoredSetting, f.Hint, "%s", f.Message)
	case verify.Refused, verify.Unloadable:
		l.objections.Errorf(f.Position, f.Hint, "%s", f.Message)
	}
}

// verifyRule reports what systemd would refuse or ignore in an overlay's settings for some units.
func (l *loader) verifyRule(rule *overlay.Rule, units []*unitBuilder) {
	var entries unitfile.Entries
	for _, c := range rule.Changes {
		entries = append(entries, c.Entries()...)
	}
	refused := map[diag.Position]bool{}
	if slices.ContainsFunc(entries, verify.BearsOnLoading) {
		for _, f := range l.refusalsWithRule(rule, entries, units) {
			refused[f.Position] = refused[f.Position] || f.Effect == verify.Refused
			l.reportFinding(f)
		}
	}
	for _, f := range verify.Values(unitfile.Name{}, entries) {
		if !refused[f.Position] || f.Effect == verify.Refused {
			l.reportFinding(f)
		}
	}
}

// refusalsWithRule finds those of a rule's entries that keep one of the units from loading.
func (l *loader) refusalsWithRule(rule *overlay.Rule, entries unitfile.Entries, units []*unitBuilder) []verify.Finding {
	var found []verify.Finding
	seen := map[*definition]bool{}
	for _, b := range units {
		if !l.mayReverify(nil) {
			break
		}
		if seen[b.definition] || b.State == Inactive || !l.mayReverify(b.definition.entries) || !l.mayReverify(entries) {
			continue
		}
		seen[b.definition] = true
		for _, f := range verify.Unit(b.nameForSystemd(), rule.Apply(b.definition.entries, b.name.Kind)) {
			if f.Path != rule.Path || f.Effect < verify.Refused {
				continue
			}
			if f.Effect == verify.Unloadable {
				f.Effect = verify.Doubtful // Another overlay of the machine may set what is missing.
			}
			found = append(found, f)
		}
	}
	return found
}
