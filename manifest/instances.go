package manifest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/catalog"
	"steward/manifest/internal/limit"
	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

const (
	maxUnits    = 200_000
	maxReplicas = 10_000
)

// followerTemplates gives, for each template's name, the templates that get an instance for each of its own.
type followerTemplates map[string][]*unitBuilder

// makeUnits turns files into units: plain ones, the instances of templates, and global templates.
func (l *loader) makeUnits() {
	names := strs.SortedKeys(l.catalog.Units)
	templates := l.readTemplates(names)
	followers := l.findFollowerTemplates(templates)
	for _, t := range templates {
		for i := 1; t.replicas != nil && i <= *t.replicas; i++ {
			l.instantiate(t.name.WithInstance(strconv.Itoa(i)), true)
		}
		for _, instance := range t.instances {
			l.instantiate(t.name.WithInstance(instance), false)
		}
	}
	for _, name := range names {
		if l.templates[name] == nil {
			l.instantiate(name, false)
		}
	}
	l.propagateInstances(followers, 0)

	// Only now is it known which global templates have no instances.
	propagated := len(l.units)
	for _, t := range templates {
		if t.Global {
			l.makeGlobalTemplate(t)
		}
	}
	l.propagateInstances(followers, propagated)
	if l.readsLinks {
		l.instantiateHandlers()
		l.settleMadeHandlers()
	}
	slices.SortFunc(l.units, func(a, b *unitBuilder) int { return strings.Compare(a.Name, b.Name) })
}

// readTemplates reads the templates among the named files, for an instance that is not known yet.
func (l *loader) readTemplates(names []string) []*unitBuilder {
	var templates []*unitBuilder
	for _, name := range names {
		n := unitfile.ParseName(name)
		if !n.IsTemplate() || l.tooLarge() {
			continue
		}
		n.Instance = unknownInstance
		l.templates[name] = l.readUnit(n, l.catalog.Units[name])
		templates = append(templates, l.templates[name])
	}
	return templates
}

// readUnit makes the builder of one unit or template from its file.
func (l *loader) readUnit(n unitfile.Name, file *catalog.File) *unitBuilder {
	def := l.definitionOf(n, file)
	b := newUnitBuilder(n)
	b.Path = file.Path
	b.definition = def
	l.totals.Add(limit.Words, b.at(), def.words+len(def.dropIns))
	l.totals.Add(limit.Bytes, b.at(), def.bytes)
	switch {
	case l.totals.Exceeded():
	case !n.Templated || b.isTemplate():
		l.readOptions(b, def.options)
		l.checkCount(b)
	case def.sameForInstances && def.firstInstance != nil:
		b.copyOptions(def.firstInstance)
	default:
		l.readOptions(b, slices.DeleteFunc(slices.Clone(def.options), func(e unitfile.Entry) bool { return isCountOption(e.Key) }))
		def.firstInstance = b
	}
	return b
}

// isCountOption reports whether an option makes instances. Only a template's own counts.
func isCountOption(key string) bool { return key == "Replicas" || key == "Instances" }

func (b *unitBuilder) hasCount() bool { return b.replicas != nil || b.instances != nil }

// checkCount reports options that disagree on how many copies there are.
func (l *loader) checkCount(b *unitBuilder) {
	key := "Replicas"
	if b.replicas == nil {
		key = "Instances"
	}
	switch {
	case !b.hasCount():
	case !b.name.Templated:
		l.Errorf(b.Position(key), "rename the file to "+b.name.WithInstance(""), "%s= needs a template", key)
	case b.replicas != nil && b.instances != nil:
		l.Errorf(b.Position(key), "use Replicas= for interchangeable copies, or Instances= for named ones", "Replicas= and Instances= exclude each other")
	case b.replicas != nil && b.Global:
		l.Errorf(b.Position(key), "a global unit has one copy on every machine; remove one of the two", "Replicas= and Global=true exclude each other")
	}
}

// findFollowerTemplates lets a template with no instances of its own take those of MachineOf=other@%i.service,
// or of its pod, and lets a trigger and its service take each other's.
func (l *loader) findFollowerTemplates(templates []*unitBuilder) followerTemplates {
	hasInstanceFile := map[string]bool{}
	for name := range l.catalog.Units {
		if n := unitfile.ParseName(name); n.Instance != "" {
			hasInstanceFile[n.Template()] = true
		}
	}
	followers := followerTemplates{}
	for _, t := range templates {
		if !t.hasCount() && !hasInstanceFile[t.Name] {
			for _, principal := range t.MachineOf {
				if n := unitfile.ParseName(principal); n.Instance == unknownInstance {
					followers[n.Template()] = append(followers[n.Template()], t)
				}
			}
		}
		for _, used := range t.definition.usedServices() {
			pod := l.templates[withoutUnknownInstance(used)]
			if pod != nil && pod.definition.isKind(unitfile.Pod) && !t.hasCount() && !hasInstanceFile[t.Name] {
				followers[pod.Name] = append(followers[pod.Name], t)
			}
		}
		started := unitfile.ParseName(t.startedName())
		if service := l.templates[started.Template()]; service != nil && started.Instance == unknownInstance {
			followers[service.Name] = append(followers[service.Name], t)
			followers[t.Name] = append(followers[t.Name], service)
		}
	}
	return followers
}

// instantiate makes the unit called name, from its own file or else its template, unless it exists.
func (l *loader) instantiate(name string, replica bool) {
	if l.byName[name] != nil || l.tooLarge() {
		return
	}
	n := unitfile.ParseName(name)
	file, t := l.catalog.Units[name], l.templates[n.Template()]
	// A symlink to the template is the template.
	if t != nil && (file == nil || file.Path == t.Path) {
		file = t.definition.main
	}
	if file == nil || !l.Check(diag.Position{Path: file.Path}, unitfile.CheckName(name)) {
		return
	}
	b := l.readUnit(n, file)
	b.Replica = replica
	if n.Templated && t == nil {
		for _, e := range file.Entries.WithKey("Replicas", "Instances") {
			l.Warnf(e.Position, diag.NoEffect, "rename the file to "+n.Template(), "%s= has no effect in an instance's own file", e.Key)
		}
	}
	l.addUnit(b)
}

func (l *loader) addUnit(b *unitBuilder) {
	l.units = append(l.units, b)
	l.byName[b.Name] = b
	l.hasMounts = l.hasMounts || b.name.Kind == unitfile.Mount
	l.instantiated[b.name.Template()] = true
	l.totals.Add(limit.Shipped, b.at(), len(b.files)+len(b.secrets))
	if len(l.units) > maxUnits {
		l.Errorf(b.at(), "", "the repository has more than %d units and instances", maxUnits)
	}
}

// propagateInstances gives follower templates their instances, and triggers and Quadlet files what they need. It does so
// for the units from index start on, which include those that it makes itself.
func (l *loader) propagateInstances(followers followerTemplates, start int) {
	for i := start; i < len(l.units) && !l.tooLarge(); i++ {
		b := l.units[i]
		for _, follower := range followers[b.name.Template()] {
			if b.isTemplate() {
				l.makeGlobalTemplate(follower)
			} else {
				l.instantiate(follower.name.WithInstance(b.name.Instance), b.Replica)
			}
		}
		l.instantiateUsed(b)
		started := b.startedName()
		if started != "" && !b.definition.accepts && unitfile.HasNameCharacters(started) && !unitfile.ParseName(started).IsTemplate() {
			l.instantiate(started, false)
		}
	}
}

// instantiateUsed makes the instances of the pods, volumes, networks and images that a unit uses.
func (l *loader) instantiateUsed(b *unitBuilder) {
	for _, name := range b.definition.usedServices() {
		switch n := unitfile.ParseName(name); {
		case n.Instance != unknownInstance:
			l.instantiate(name, b.Replica && n.Instance == b.name.Instance)
		case l.templates[n.Template()] != nil:
			l.makeGlobalTemplate(l.templates[n.Template()])
		}
	}
}

// makeGlobalTemplate makes a template that has no instances a unit, with one instance for each machine.
func (l *loader) makeGlobalTemplate(t *unitBuilder) {
	if l.instantiated[t.Name] || t.replicas != nil || t.notGlobal || l.isConnectionTemplate(t) {
		return
	}
	l.checkNeedsNoInstance(t)
	const maxLength = unitfile.MaxNameLength - metadata.MaxMachineNameLength
	if len(t.Name) > maxLength {
		l.Errorf(t.at(), "shorten it", "a global template's name is limited to %d characters", maxLength)
	}
	t.Global = true
	l.addUnit(t)
}

// checkNeedsNoInstance reports an option that needs an instance, in a template that is placed as a whole.
func (l *loader) checkNeedsNoInstance(t *unitBuilder) {
	if e := t.needsInstance; e != nil {
		l.Errorf(e.Position, "leave it out, or name the instances with Instances=",
			"%s= uses the instance's name, which is not known until the template is on a machine", e.Key)
	}
}

// isConnectionTemplate reports whether a socket with Accept=yes starts the template, once for each connection.
func (l *loader) isConnectionTemplate(t *unitBuilder) bool {
	name := unitfile.Name{Prefix: t.name.Prefix, Kind: unitfile.Socket}
	socket := cmp.Or(l.byName[name.String()], l.templates[name.WithInstance("")])
	return t.name.Kind == unitfile.Service && socket != nil && socket.definition.accepts
}
