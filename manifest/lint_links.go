package manifest

import (
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/limit"
	"steward/manifest/internal/overlay"
	"steward/manifest/unitfile"
)

// lintLinks warns of the links that cannot lead to the unit that they are meant for.
func (l *loader) lintLinks() {
	for _, b := range l.units {
		if b.State == Inactive || b.isMadeForCaller {
			continue
		}
		b.definition.once(linksCheck, func() {
			l.lintMisspeltLinks(b)
			if b.connectionTemplate != nil {
				l.lintConnectionHandlers(b.connectionTemplate)
			}
		})
	}
}

// lintMisspeltLinks warns of a name that is close to one of the repository's. Any other is taken for the host's
// own. readDependency does the same for the hard dependencies.
func (l *loader) lintMisspeltLinks(b *unitBuilder) {
	links := sliceLinks(b, b.definition.slice)
	for _, kind := range []linkKind{needsUnit, ordersUnit, stopsUnit, callsHandler} {
		links = append(links, l.linksOf(b, kind)...)
	}
	for _, link := range links {
		// Nearly every unit names some of the host's targets, and those are alike.
		isExempt := unitfile.IsHardDependency(link.Key) || unitfile.IsGlob(link.Value) || unitfile.KindOf(link.Value) == unitfile.Target
		if isExempt || !isCopyName(link.Target) || l.find(link.Value) != nil {
			continue
		}
		if meant := l.correctSpelling(link.Value); meant != "" && l.find(meant) != b {
			l.warnOfUnknownUnit(link.Position, link.Value, link.Key+"= names %q, which is not in the repository")
		}
	}
}

// sliceLinks gives the link of a Slice=, if the entry is not empty.
func sliceLinks(b *unitBuilder, e unitfile.Entry) []Link {
	if e.Value == "" {
		return nil
	}
	name := b.name.ExpandInPath(e.Value)
	return []Link{{Key: e.Key, Value: withoutUnknownInstance(name), Target: name, Position: e.Position, kind: needsUnit}}
}

// lintConnectionHandlers warns of a handler that the template of a socket with Accept=yes names after its instance.
func (l *loader) lintConnectionHandlers(t *unitBuilder) {
	for _, link := range l.linksIn(t, t.definition.links, callsHandler) {
		handler := l.templates[unitfile.ParseName(link.Target).Template()]
		if handler != nil && isHandlerOfUnknownInstance(link) {
			l.Warnf(link.Position, diag.UnknownUnit, "name the instance with %p",
				"%s= names an instance of %s that cannot be installed, since each connection has another", link.Key, handler.Name)
		}
	}
}

// lintRuleLinks warns of an overlay's settings that refer to a unit of the repository. Placement reads no overlay,
// so nothing but Global=true or the unit's own lines brings the other to its machine.
func (l *loader) lintRuleLinks(rule *overlay.Rule, units []*unitBuilder) {
	for _, c := range rule.Changes {
		kind := linkKinds[c.Key]
		isLink := c.Section == "Unit" && kind != 0 || c.Key == "Slice"
		if !l.readsLinks || !isLink || !l.totals.Add(limit.Comparisons, c.Position, len(units)) {
			continue
		}
		for _, b := range units {
			if b.State == Inactive || !c.AppliesTo(b.name.Kind) {
				continue
			}
			if name := l.strayTarget(b, c.Entries(), kind); name != "" {
				l.Warnf(c.Position, diag.RemoteDependency, "write it in the unit, a drop-in or a preset",
					"%s= leads to %s, and placement does not heed a line that an overlay adds", c.Key, name)
				break
			}
		}
	}
}

// strayTarget names a unit of the repository that some entries from an overlay lead to, and that placement may
// put where they do not work. It is empty if there is none. The kind is zero for Slice=.
func (l *loader) strayTarget(b *unitBuilder, entries unitfile.Entries, kind linkKind) string {
	var links []Link
	if kind != 0 {
		links = l.linksIn(b, entries, kind)
	} else if len(entries) > 0 {
		links = sliceLinks(b, entries[len(entries)-1])
	}
	for _, link := range links {
		if t := l.templates[unitfile.ParseName(link.Target).Template()]; link.IsHandler() && t != nil && l.find(link.Value) == nil {
			return t.Name
		}
	}
	for _, link := range l.resolve(b, links) {
		if !l.isHeededAnyway(b, link) {
			return link.Target
		}
	}
	return ""
}

// isHeededAnyway reports whether the units' own lines and options see to what a link asks for.
func (l *loader) isHeededAnyway(b *unitBuilder, link Link) bool {
	other := l.byName[link.Target]
	isTarget := func(own Link) bool { return own.Target == other.Name }
	switch {
	case link.kind == stopsUnit:
		return slices.ContainsFunc(b.Rivals, isTarget) ||
			l.matchesAny(link.Position, b.Conflicts, other.Name) || l.matchesAny(link.Position, other.Conflicts, b.Name)
	case link.IsHandler() && other.startsByItself() && !other.Use.Handler:
		return false
	case other.Use.OnDemand:
		return slices.Contains(b.Brings, other.Name)
	}
	isPinnedAlike := b.MachineID != "" && strings.EqualFold(b.MachineID, other.MachineID)
	return other.Global || isPinnedAlike || l.follows(b, other) || l.follows(other, b) || slices.ContainsFunc(b.Ties, isTarget)
}
