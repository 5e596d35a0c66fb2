package manifest

import (
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/limit"
	"steward/manifest/unitfile"
)

// Link is a line of systemd's by which one unit refers to another of the repository.
type Link struct {
	// Key and Value are the line, with only the word that leads to Target. Target is a unit's name or a glob.
	Key, Value, Target string
	diag.Position
	kind linkKind
}

// String gives the link as it would be written.
func (l Link) String() string { return l.Key + "=" + l.Value }

// linkKind is what a key asks of the place of the unit that it names.
type linkKind int

const (
	// needsUnit means that the named unit must be on the same machine.
	needsUnit linkKind = iota + 1
	// needsPath means the same for the mounts that a path lies in.
	needsPath
	// ordersUnit means that the line does nothing unless the named unit is on the same machine.
	ordersUnit
	// stopsUnit means that a start of either unit stops the other.
	stopsUnit
	// callsHandler means that systemd starts the named unit when this one ends.
	callsHandler
	// installsUnit means that the named unit starts this one, if that is on the same machine.
	installsUnit
)

// linkKinds has the keys of [Unit] that bear on placement.
var linkKinds = map[string]linkKind{
	"Requires": needsUnit, "BindsTo": needsUnit, "Requisite": needsUnit, "JoinsNamespaceOf": needsUnit,
	"RequiresMountsFor": needsPath,
	"After":             ordersUnit, "Wants": ordersUnit, "PartOf": ordersUnit,
	"Conflicts": stopsUnit,
	"OnFailure": callsHandler, "OnSuccess": callsHandler,
}

// linkEntries selects the entries that have a [linkKind]. An empty assignment resets no dependency.
func linkEntries(entries unitfile.Entries, kind unitfile.Kind) unitfile.Entries {
	var links unitfile.Entries
	for _, e := range entries {
		if e.Section == "Unit" && linkKinds[e.Key] != 0 {
			links = append(links, e)
		}
	}
	return append(links, pathEntries(entries, kind)...)
}

// kindOfLink is for one of [linkEntries].
func kindOfLink(e unitfile.Entry) linkKind {
	if e.Section == "Unit" {
		return linkKinds[e.Key]
	}
	return needsPath
}

// linkWords splits one of [linkEntries] into the names or paths that it has.
func linkWords(e unitfile.Entry) []string {
	if e.Section != "Unit" && managedDirectories[e.Key] == "" {
		return []string{e.Value}
	}
	words, _ := unitfile.Words(e.Value)
	for i, word := range words {
		words[i] = unitfile.Unquote(word)
	}
	return words
}

// linksOf lists what a unit's lines of one kind name, whether or not the repository has it. A socket with
// Accept=yes also has the lines of its service template.
func (l *loader) linksOf(b *unitBuilder, kind linkKind) []Link {
	return append(l.linksIn(b, b.definition.links, kind), l.connectionLinks(b.connectionTemplate, kind)...)
}

// connectionLinks lists the links of a socket's service template, which may be nil. It leaves out a handler that
// is named after the connection.
func (l *loader) connectionLinks(t *unitBuilder, kind linkKind) []Link {
	if t == nil {
		return nil
	}
	return slices.DeleteFunc(l.linksIn(t, t.definition.links, kind), isHandlerOfUnknownInstance)
}

func isHandlerOfUnknownInstance(link Link) bool {
	return link.IsHandler() && strings.Contains(link.Target, unknownInstance)
}

// linksIn lists what the lines of one kind, among some of [linkEntries], name for a unit.
func (l *loader) linksIn(b *unitBuilder, entries unitfile.Entries, kind linkKind) []Link {
	if kind == needsPath && !l.hasMounts {
		return nil
	}
	var links []Link
	for _, e := range entries {
		if kindOfLink(e) != kind {
			continue
		}
		l.hasLinks = true
		words := linkWords(e)
		if !l.totals.Add(limit.Comparisons, e.Position, len(words)+len(e.Value)/unitfile.MaxNameLength) {
			return nil
		}
		for _, word := range words {
			name := b.linkedName(word, kind)
			links = append(links, Link{Key: e.Key, Value: withoutUnknownInstance(name), Target: name, Position: e.Position, kind: kind})
		}
	}
	return links
}

// linkedName expands a word of a link.
func (b *unitBuilder) linkedName(word string, kind linkKind) string {
	if kind == needsPath {
		return b.name.ExpandInPath(word)
	}
	return completedName(b.name, word)
}

// completedName expands a name in a unit's dependency as systemd does, which completes a template's name with
// the unit's own instance or, if it has none, with its prefix.
func completedName(own unitfile.Name, word string) string {
	name := own.ExpandInPath(word)
	n := unitfile.ParseName(name)
	switch {
	case !n.IsTemplate():
		return name
	case own.Templated:
		return n.WithInstance(own.Instance)
	}
	return n.WithInstance(own.Prefix)
}

// repositoryLinks is [loader.linksOf], resolved.
func (l *loader) repositoryLinks(b *unitBuilder, kind linkKind) []Link {
	return l.resolve(b, l.linksOf(b, kind))
}

// resolve narrows a unit's links to the other active units of the repository, by their own names.
// A line that names a unit which is switched off asks for nothing, since the host may have its own.
func (l *loader) resolve(b *unitBuilder, written []Link) []Link {
	var links []Link
	for _, link := range written {
		for _, other := range l.targetsOf(link) {
			if other != nil && other != b && other != b.starts && other.State != Inactive {
				link.Target = other.Name
				links = append(links, link)
			}
		}
	}
	return links
}

// targetsOf finds the units that a link leads to. It gives nil for a name that is no unit's.
func (l *loader) targetsOf(link Link) []*unitBuilder {
	if link.kind != needsPath {
		return []*unitBuilder{l.find(link.Value)}
	}
	var mounts []*unitBuilder
	for _, name := range l.mountsFor(link.Key, link.Target) {
		mounts = append(mounts, l.byName[name])
	}
	return mounts
}

// markRequired sets isRequired.
func (l *loader) markRequired() {
	for _, b := range l.units {
		for _, link := range l.repositoryLinks(b, needsUnit) {
			l.byName[link.Target].isRequired = true
		}
	}
}

// readTies sets Ties, Rivals and LooseLinks, and adds mounts to Pulls and restartsWith. It changes nothing that a hash covers.
func (l *loader) readTies() {
	for _, b := range l.units {
		if b.State == Inactive || len(b.definition.links) == 0 && b.connectionTemplate == nil {
			continue
		}
		for _, link := range slices.Concat(l.repositoryLinks(b, needsUnit), l.repositoryLinks(b, needsPath)) {
			l.addTie(b, link)
		}
		for _, link := range l.resolve(b, l.linksIn(b, b.definition.links, needsPath)) {
			b.restartsWith = append(b.restartsWith, link.Target)
			b.Pulls = append(b.Pulls, link.Target)
		}
		for _, link := range l.linksOf(b, stopsUnit) {
			// Nearly every unit without default dependencies names a target of the host's, such as shutdown.target.
			if isCopyName(link.Target) && (unitfile.KindOf(link.Value) != unitfile.Target || l.byName[link.Value] != nil) {
				b.conflictsWith = append(b.conflictsWith, link.Value)
			}
		}
		for _, link := range l.repositoryLinks(b, stopsUnit) {
			l.addRivals(b, link)
		}
		for _, link := range slices.Concat(l.repositoryLinks(b, ordersUnit), l.repositoryLinks(b, callsHandler)) {
			if !slices.Contains(b.Brings, link.Target) {
				b.LooseLinks = append(b.LooseLinks, link)
			}
		}
	}
	for _, b := range l.units {
		b.Ties, b.Rivals = onePerTarget(b.Ties), onePerTarget(b.Rivals)
	}
}

// onePerTarget sorts links by their targets, and keeps the first for each.
func onePerTarget(links []Link) []Link {
	slices.SortStableFunc(links, func(x, y Link) int { return strings.Compare(x.Target, y.Target) })
	return slices.CompactFunc(links, func(x, y Link) bool { return x.Target == y.Target })
}

func (l *loader) addTie(b *unitBuilder, link Link) {
	other := l.byName[link.Target]
	switch {
	case other.Use.OnDemand, slices.Contains(b.MachineOf, other.Name):
		// It is beside the unit already.
	case other.isTemplate() && link.Value != other.Name:
		b.LooseLinks = append(b.LooseLinks, link) // It names the instance that only one machine has.
	case l.canTie(b, other):
		b.Ties = append(b.Ties, link)
	default:
		b.LooseLinks = append(b.LooseLinks, link)
	}
}

// canTie reports whether a unit can be kept beside one that it needs, and still be what its options ask for.
func (l *loader) canTie(b, needed *unitBuilder) bool {
	switch {
	case b.Use.OnDemand:
		return false
	case needed.Global:
		return b.Global || !l.comesWith(needed, b)
	case b.Global:
		return false
	}
	return !b.Replica || needed.name.Templated && needed.name.Instance == b.name.Instance
}

// comesWith reports whether a global follows a unit, or one of its principals, and so is not there before it.
func (l *loader) comesWith(global, b *unitBuilder) bool {
	isShared := func(pattern string) bool { return slices.Contains(b.MachineOf, pattern) }
	return l.follows(global, b) || slices.ContainsFunc(global.MachineOf, isShared)
}

func (l *loader) follows(b, principal *unitBuilder) bool {
	return l.matchesAny(b.at(), b.MachineOf, principal.Name) || l.matchesAny(b.at(), b.MachineOfAll, principal.Name)
}

// addRivals keeps two units apart that would stop each other. It leaves those alone of which one is started
// only by a person or as a handler, and a triggered unit that is put beside the other on purpose.
func (l *loader) addRivals(b *unitBuilder, link Link) {
	other := l.byName[link.Target]
	isRarelyStarted := func(u *unitBuilder) bool { return u.State != Launched && !u.isRequired || u.Use != Use{} }
	takeTurns := (b.content.Triggered || other.content.Triggered) && (l.follows(b, other) || l.follows(other, b))
	if isRarelyStarted(b) || isRarelyStarted(other) || takeTurns {
		return
	}
	b.Rivals = append(b.Rivals, link)
	link.Target = b.Name
	other.Rivals = append(other.Rivals, link)
}

// IsTie reports whether systemd cannot run a unit as it is meant to, unless the link's target is on its machine.
func (l Link) IsTie() bool { return l.kind == needsUnit || l.kind == needsPath }

// IsHandler reports whether the link's target is started when the unit ends.
func (l Link) IsHandler() bool { return l.kind == callsHandler }

// IsReversed reports whether the line is in the target's [Install], and names the unit that has the link.
func (l Link) IsReversed() bool { return l.kind == installsUnit }

// Link gives a need as a link.
func (n Need) Link() Link {
	return Link{Key: n.Key, Value: n.Target, Target: n.Target, Position: n.Position, kind: needsUnit}
}
