package manifest

import (
	"slices"
	"strconv"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// makeUnits turns files into units: plain ones, the instances of templates, and global templates.
func (l *loader) makeUnits() {
	names := strs.SortedKeys(l.files)
	var templates []*draft
	hasFiles := map[string]bool{}
	for _, name := range names {
		if n := unitfile.ParseName(name); n.IsTemplate() {
			n.Instance = unknownInstance
			l.templates[name] = l.read(n, l.files[name])
			templates = append(templates, l.templates[name])
		} else {
			hasFiles[n.Template()] = true
		}
	}
	for _, t := range templates {
		l.findHeirs(t, hasFiles[t.Name])
	}
	for _, t := range templates {
		for i := 1; i <= t.replicas; i++ {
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
	l.bequeath(0)
	made := len(l.made)
	for _, t := range templates {
		if t.Global {
			l.makeGlobalTemplate(t)
		}
	}
	l.bequeath(made)
	slices.SortFunc(l.made, func(a, b *draft) int { return strings.Compare(a.Name, b.Name) })
}

// read makes the draft of one unit or template from its file.
func (l *loader) read(n unitfile.Name, file *namedFile) *draft {
	s, d := l.sourceOf(n, file), newDraft(n)
	d.Path, d.source = file.Path, s
	switch {
	case !l.spend(diag.Position{Path: d.Path}, s.weight):
	case !n.Templated || n.Instance == unknownInstance:
		d.readOptions(l.Collector, s.options)
		l.checkCount(d)
	case s.uniform && s.first != nil:
		d.copyOptions(s.first)
	default:
		d.readOptions(l.Collector, keep(s.options, func(key string) bool { return !isCount(key) }))
		s.first = d
	}
	return d
}

func isCount(key string) bool { return key == "Replicas" || key == "Instances" }

// checkCount reports options that disagree on how many copies there are.
func (l *loader) checkCount(d *draft) {
	key := "Replicas"
	if d.replicas < 0 {
		key = "Instances"
	}
	switch {
	case d.replicas < 0 && d.instances == nil:
	case !d.name.Templated:
		l.Errorf(d.Position(key), "rename the file to "+d.name.WithInstance(""), "%s= needs a template", key)
	case d.replicas >= 0 && d.instances != nil:
		l.Errorf(d.Position(key), "use Replicas= for interchangeable copies, or Instances= for named ones", "Replicas= and Instances= exclude each other")
	case d.replicas >= 0 && d.Global:
		l.Errorf(d.Position(key), "a global unit has one copy on every machine; remove one of the two", "Replicas= and Global=true exclude each other")
	}
}

// findHeirs notes from which templates t takes instances, and which take its own.
func (l *loader) findHeirs(t *draft, hasFiles bool) {
	if t.replicas < 0 && t.instances == nil && !hasFiles {
		for _, principal := range t.MachineOf {
			if n := unitfile.ParseName(principal); n.Instance == unknownInstance {
				l.heirs[n.Template()] = append(l.heirs[n.Template()], t)
			}
		}
	}
	if n := unitfile.ParseName(t.target()); n.Instance == unknownInstance && l.templates[n.Template()] != nil {
		l.heirs[n.Template()] = append(l.heirs[n.Template()], t)
		l.heirs[t.Name] = append(l.heirs[t.Name], l.templates[n.Template()])
	}
}

// instantiate makes the unit called name, from its own file or else its template, unless it exists.
func (l *loader) instantiate(name string, replica bool) {
	if l.units[name] != nil || len(l.made) > maxUnits || l.work > maxWork {
		return
	}
	n := unitfile.ParseName(name)
	file, t := l.files[name], l.templates[n.Template()]
	// A symlink to the template is the template.
	if t != nil && (file == nil || file.Path == t.Path) {
		file = t.source.main
	}
	if file == nil || !l.Check(diag.Position{Path: file.Path}, unitfile.CheckName(name)) {
		return
	}
	d := l.read(n, file)
	d.Replica = replica
	if n.Templated && t == nil {
		for _, e := range keep(file.Entries, isCount) {
			l.Warnf(e.Position, "rename the file to "+n.Template(), "%s= has no effect in an instance's own file", e.Key)
		}
	}
	l.admit(d)
}

func (l *loader) admit(d *draft) {
	l.units[d.Name], l.made = d, append(l.made, d)
	l.instantiated[d.name.Template()] = true
	if len(l.made) > maxUnits {
		l.Errorf(diag.Position{Path: d.Path}, "", "the repository has more than %d units and instances", maxUnits)
	}
}

// bequeath gives heirs their instances and triggers their services, for the units made since start.
func (l *loader) bequeath(start int) {
	for i := start; i < len(l.made); i++ {
		d := l.made[i]
		for _, heir := range l.heirs[d.name.Template()] {
			if !l.spend(diag.Position{Path: heir.Path}, 4) {
				return
			}
			if d.name.Instance == unknownInstance {
				l.makeGlobalTemplate(heir)
			} else {
				l.instantiate(heir.name.WithInstance(d.name.Instance), d.Replica)
			}
		}
		if target := d.target(); target != "" && !d.source.accepts && unitfile.HasNameCharacters(target) && !unitfile.ParseName(target).IsTemplate() {
			l.instantiate(target, false)
		}
	}
}

// makeGlobalTemplate makes a template that has no instances a unit, with one instance per machine.
func (l *loader) makeGlobalTemplate(t *draft) {
	if l.instantiated[t.Name] || t.replicas >= 0 || t.notGlobal || l.isAccepted(t) {
		return
	}
	l.checkWithoutInstance(t)
	if len(t.Name)+maxMachineName > unitfile.MaxNameLength {
		l.Errorf(diag.Position{Path: t.Path}, "shorten it", "a global template's name is limited to %d characters", unitfile.MaxNameLength-maxMachineName)
	}
	t.Global = true
	l.admit(t)
}

// checkWithoutInstance reports an option that needs an instance, in a template that is placed as a whole.
func (l *loader) checkWithoutInstance(t *draft) {
	if e := t.perInstance; e != nil {
		l.Errorf(e.Position, "leave it out, or name the instances with Instances=",
			"%s= uses the instance's name, which is not known until the template is on a machine", e.Key)
	}
}

// isAccepted says whether a socket with Accept=yes starts the template, once for each connection.
func (l *loader) isAccepted(t *draft) bool {
	socket := l.units[t.name.Prefix+".socket"]
	if socket == nil {
		socket = l.templates[t.name.Prefix+"@.socket"]
	}
	return t.name.Kind == ".service" && socket != nil && socket.source.accepts
}
