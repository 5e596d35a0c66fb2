package manifest

import (
	"cmp"
	"slices"

	"steward/manifest/diag"
	"steward/manifest/internal/limit"
	"steward/manifest/internal/overlay"
	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// matchRules marks the units that overlays set something for, verifies those settings, and finds the ones that
// several roles give.
func (l *loader) matchRules() {
	for _, b := range l.units {
		// A glob may match some copies of a global template without matching its name.
		b.overridable = b.isTemplate()
	}
	matched := map[string][]*unitBuilder{}
	unitsOf := func(rule *overlay.Rule) []*unitBuilder {
		if _, known := matched[rule.Glob]; !known {
			matched[rule.Glob] = l.markOverridable(rule)
		}
		if len(matched[rule.Glob]) == 0 && !l.totals.Exceeded() {
			l.Warnf(rule.Position, diag.NoEffect, cmp.Or(l.hintForUnknownUnit(rule.Glob), "correct the name, or remove the entry"), "%q matches no unit", rule.Glob)
		}
		l.noteSectionOf(rule.Changes)
		l.verifyRule(rule, matched[rule.Glob])
		l.lintRuleLinks(rule, matched[rule.Glob])
		return matched[rule.Glob]
	}

	roleRules := map[string][]*overlay.Rule{}
	for _, rule := range rulesIn(l.overlays.Roles) {
		units := unitsOf(rule)
		if !l.totals.Add(limit.Comparisons, rule.Position, len(units)) {
			return
		}
		for _, b := range units {
			roleRules[b.Name] = append(roleRules[b.Name], rule)
		}
	}
	for _, rule := range rulesIn(l.overlays.Machines) {
		unitsOf(rule)
	}
	l.overlays.FindSharedSettings(roleRules, l.totals)
}

// rulesIn lists the rules of the overlays in the order of their names.
func rulesIn(overlays map[string]*overlay.Overlay) []*overlay.Rule {
	var rules []*overlay.Rule
	for _, name := range strs.SortedKeys(overlays) {
		rules = append(rules, overlays[name].Rules...)
	}
	return rules
}

// markOverridable marks and returns the units that a rule may apply to.
func (l *loader) markOverridable(rule *overlay.Rule) []*unitBuilder {
	units := l.matches(rule.Position, rule.Glob)
	n := unitfile.ParseName(rule.Glob)
	if n.IsTemplate() && !unitfile.IsGlob(rule.Glob) {
		units = l.matches(rule.Position, n.WithInstance("*"))
	} else if global := l.byName[n.Template()]; global != nil && !slices.Contains(units, global) {
		units = append(slices.Clip(units), global)
	}
	for _, b := range units {
		b.overridable = true
	}
	return units
}

// checkMachines reports roles that disagree on a machine of the repository.
func (l *loader) checkMachines() {
	for _, h := range hostsOf(&l.overlays) {
		applied := overlaysOf(&l.overlays, h)
		at := l.overlays.Machines[h.Name].Metadata[metadata.RoleKey].Position
		if !l.totals.Add(limit.Comparisons, at, l.overlays.Comparisons(applied)) {
			return
		}
		for _, conflict := range l.overlays.Conflicts(h.Name, applied, nil) {
			l.Errorf(at, "settle it in this file, or make the roles agree", "%s", conflict)
		}
	}
}
