package manifest

import (
	"slices"
	"strings"
	"time"

	"steward/manifest/diag"
	"steward/manifest/internal/catalog"
	"steward/manifest/internal/limit"
	"steward/manifest/quadlet"
	"steward/manifest/unitfile"
)

// definition is a unit file with its drop-ins and presets. The instances of a template usually share one.
type definition struct {
	main    *catalog.File
	dropIns []*catalog.File
	// quadlet is set for the service of a Quadlet file. Its entries are then the outline of that service.
	quadlet *quadletDefinition

	// entries is what systemd sees: the files' in order, then the presets'. presets is the latter part.
	entries unitfile.Entries
	presets []unitfile.Setting
	// selected are the presets that select it.
	selected []*preset
	// options is what steward sees, under today's names.
	options unitfile.Entries
	// dependencies has [Install], and the dependencies that steward acts on.
	dependencies unitfile.Entries

	// summarize works these out once, not for each instance.

	// starts is the Unit= or Service= of a trigger.
	starts unitfile.Entry
	// pulls has the entries by which it has systemd start other units.
	pulls unitfile.Entries
	// links has the entries that bear on its place beside other units, and slice is its Slice=.
	links unitfile.Entries
	slice unitfile.Entry
	// accepts is set for a socket with Accept=yes.
	accepts bool
	// stateDirectories and exclusiveSettings are what the functions of those names give.
	stateDirectories  []string
	exclusiveSettings unitfile.Entries
	canReload         bool
	// isOneshot is set for a service whose start is all that it does.
	isOneshot bool
	// stopTimeout is how long it gets to stop if it is fenced.
	stopTimeout time.Duration
	// sameForInstances is set if no option uses the instance's name, so that one instance can stand for all.
	sameForInstances bool
	// words and bytes are the size of what has to be read again for each instance.
	words, bytes int

	// The rest is filled in when it is first needed.

	// firstInstance has the options that the other instances may copy.
	firstInstance *unitBuilder
	// presetOptions has the options that decide which presets apply.
	presetOptions *unitBuilder
	// withPresets holds the definitions that presets make of this one, by the list of those presets.
	withPresets map[string]*definition
	// done holds the checks that have been made of it.
	done    [numDefinitionChecks]bool
	version string
}

// definitionCheck names a check whose result is the same for all units with one definition.
type definitionCheck int

const (
	loadableCheck definitionCheck = iota
	cgroupCheck
	connectionOptionsCheck
	statefulReplicaCheck
	linksCheck
	numDefinitionChecks
)

// definitionOf gathers what applies to the unit called n, whose file is main.
func (l *loader) definitionOf(n unitfile.Name, main *catalog.File) *definition {
	def := l.writtenDefinitionOf(n, main)
	if main.Kind.IsQuadlet() {
		return l.outline(n, def)
	}
	return def
}

// writtenDefinitionOf is [loader.definitionOf] without what Podman adds to a Quadlet file.
func (l *loader) writtenDefinitionOf(n unitfile.Name, main *catalog.File) *definition {
	dropIns := l.catalog.UseDropIns(n)
	if main.Kind.IsQuadlet() {
		dropIns = append(l.catalog.UseDropIns(quadlet.FileName(main.Name, n)), dropIns...)
	}
	var key strings.Builder
	for _, f := range append([]*catalog.File{main}, dropIns...) {
		key.WriteString(f.Path + "\x00" + f.Name + "\x00")
	}
	def := l.definitions[key.String()]
	if def == nil {
		def = &definition{main: main, dropIns: dropIns}
		for _, f := range def.files() {
			if main.Kind.IsQuadlet() && !f.Kind.IsQuadlet() {
				def.add(f.Entries.ForSystemd()) // Podman does not read the service's drop-ins.
			} else {
				def.add(f.Entries)
			}
		}
		def.summarize(n.Kind)
		l.countDefinition(def)
		l.definitions[key.String()] = def
	}
	return l.applyPresets(n, def)
}

// countDefinition counts a new definition towards the repository's totals.
func (l *loader) countDefinition(def *definition) {
	at := diag.Position{Path: def.main.Path}
	lines, size := len(def.presets), 0
	for _, f := range def.files() {
		lines += len(f.Entries)
		size += len(f.Data)
	}
	for _, s := range def.presets {
		size += len(s.Value)
	}
	l.totals.Add(limit.Lines, at, lines)
	l.totals.Add(limit.Bytes, at, size)
}

func (def *definition) files() []*catalog.File {
	return append([]*catalog.File{def.main}, def.dropIns...)
}

// otherDependencies are those that steward reads, besides the ones that take globs.
var otherDependencies = []string{"Upholds", "PartOf", "StopPropagatedFrom", "PropagatesStopTo", "RequiresMountsFor"}

// add sorts assignments into those for systemd and those for steward, and drops those that neither reads.
func (def *definition) add(entries unitfile.Entries) {
	def.entries = slices.Grow(def.entries, len(entries))
	for _, e := range entries {
		switch {
		case unitfile.IsOptionSection(e.Section):
			e.Key = unitfile.OptionName(e.Key)
			def.options = append(def.options, e)
		case e.Section == "Install":
			def.dependencies = append(def.dependencies, e)
		case e.Section == "" || strings.HasPrefix(e.Section, "X-") || strings.HasPrefix(e.Key, "X-"):
		default:
			def.entries = append(def.entries, e)
			if e.Section == "Unit" && (unitfile.TakesGlobs(e.Key) || slices.Contains(otherDependencies, e.Key)) {
				def.dependencies = append(def.dependencies, e)
			}
		}
	}
}

func (def *definition) summarize(kind unitfile.Kind) {
	es := def.entries
	def.starts = es.Starts(kind)
	def.pulls = es.WithKey(pullingKeys...)
	def.links = linkEntries(es, kind)
	def.slice = es.Last(kind.Section(), "Slice")
	def.accepts = kind == unitfile.Socket && es.IsTrue("Socket", "Accept")
	def.stateDirectories = stateDirectories(es)
	def.exclusiveSettings = exclusiveSettings(es)
	def.canReload = kind == unitfile.Mount || len(es.List("Service", "ExecReload")) > 0 || es.Last("Service", "Type").Value == "notify-reload"
	def.isOneshot = kind == unitfile.Service && (es.Last("Service", "Type").Value == "oneshot" || len(es.List("Service", "ExecStart")) == 0)
	def.stopTimeout = defaultStopTimeout
	if def.quadlet != nil {
		def.stopTimeout = max(def.stopTimeout, def.quadlet.StopTimeout())
	}
	for _, e := range es {
		def.stopTimeout = stopTimeoutAfter(def.stopTimeout, e.Setting)
	}
	def.sameForInstances = !slices.ContainsFunc(def.options, func(e unitfile.Entry) bool { return unitfile.UsesInstance(e.Value) })
	for _, entries := range []unitfile.Entries{def.options, def.dependencies, {def.starts}, es.WithKey("OnFailure", "OnSuccess")} {
		for _, e := range entries {
			def.words += 1 + strings.Count(e.Value, " ")
			def.bytes += len(e.Value)
		}
	}
}

// once calls check unless it has been called for this definition before.
func (def *definition) once(which definitionCheck, check func()) {
	if !def.done[which] {
		def.done[which] = true
		check()
	}
}
