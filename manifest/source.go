package manifest

import (
	"slices"
	"strings"
	"time"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// source is a unit file with its drop-ins and presets. The instances of a template usually share one.
type source struct {
	main    *namedFile
	dropIns []*namedFile

	entries unitfile.Entries   // for systemd: the files' in order, then the presets'
	presets []unitfile.Setting // the presets' part of entries
	options unitfile.Entries   // for steward, under today's names
	links   unitfile.Entries   // the entries that name other units
	// weight is the work of reading it for one instance.
	weight int

	// These are worked out once, not for each instance.
	activates         unitfile.Entry // Unit= or Service= of a trigger
	accepts, hasState bool
	reloads           bool
	checked, escapes  bool
	digest            string
	fence             time.Duration

	// uniform means that its options read the same for every instance, so that the first
	// instance, and the options by which presets select it, can stand for the others.
	uniform         bool
	first, selected *draft

	withPresets map[string]*source // by the list of presets
}

// sourceOf gathers what applies to the unit called n, whose file is main.
func (l *loader) sourceOf(n unitfile.Name, main *namedFile) *source {
	dropIns := l.dropInsOf(n)
	key := main.Path + "\x00" + main.name
	for _, f := range dropIns {
		key += "\x00" + f.Path + "\x00" + f.name
	}
	s := l.sources[key]
	if s == nil {
		s = &source{main: main, dropIns: dropIns}
		for _, f := range s.files() {
			s.add(f.Entries)
		}
		l.sources[key] = l.finish(s, n)
	}
	return l.applyPresets(n, s)
}

func (s *source) files() []*namedFile { return append([]*namedFile{s.main}, s.dropIns...) }

// dropInsOf follows systemd: drop-ins apply in the order of their names, and of two
// with one name the more specific counts.
func (l *loader) dropInsOf(n unitfile.Name) []*namedFile {
	if len(l.dropIns) == 0 {
		return nil
	}
	var found []*namedFile
	for _, owner := range n.DropInOwners() {
		if files := l.dropIns[owner]; files != nil && l.spend(diag.Position{Path: files[0].Path}, 10*len(files)*len(files)) {
			l.usedDropIns[owner] = true
			found = append(found, files...)
		}
	}
	slices.SortStableFunc(found, func(a, b *namedFile) int { return strings.Compare(a.name, b.name) })
	return slices.CompactFunc(found, func(a, b *namedFile) bool { return a.name == b.name })
}

func (s *source) add(entries unitfile.Entries) {
	s.entries = slices.Grow(s.entries, len(entries))
	for _, e := range entries {
		switch {
		case unitfile.IsOptionSection(e.Section):
			e.Key = optionName(e.Key)
			s.options = append(s.options, e)
		case e.Section == "Install":
			s.links = append(s.links, e)
		case e.Section == "" || strings.HasPrefix(e.Section, "X-") || strings.HasPrefix(e.Key, "X-"):
		default:
			s.entries = append(s.entries, e)
			if e.Section == "Unit" && (unitfile.TakesGlobs(e.Key) || e.Key == "Upholds") {
				s.links = append(s.links, e)
			}
		}
	}
}

func (l *loader) finish(s *source, n unitfile.Name) *source {
	size := 0
	for _, f := range s.files() {
		size += len(f.Data)/16 + 10*len(f.Entries)
	}
	l.spend(diag.Position{Path: s.main.Path}, size+10*len(s.presets))
	s.hasState = len(s.entries.List("Service", "StateDirectory")) > 0
	s.reloads = len(s.entries.List("Service", "ExecReload")) > 0 || s.entries.Last("Service", "Type").Value == "notify-reload"
	s.fence = defaultFence
	for _, e := range s.entries {
		s.fence = fenceAfter(s.fence, e.Setting)
	}
	s.accepts = n.Kind == ".socket" && s.entries.IsTrue("Socket", "Accept")
	s.activates = s.entries.Starts(n.Kind)
	s.uniform = !slices.ContainsFunc(s.options, func(e unitfile.Entry) bool {
		return strings.Contains(e.Value, "%i") || strings.Contains(e.Value, "%n") || strings.Contains(e.Value, "%N")
	})
	s.weight = len(s.entries) / 16
	for _, e := range s.options {
		if options[e.Key].late || options[e.Key].line { // these take longer to check
			s.weight += 40*(1+strings.Count(e.Value, " ")) + len(e.Value)/2
		}
	}
	for _, entries := range []unitfile.Entries{s.options, s.links, {s.activates}} {
		for _, e := range entries {
			// A specifier can grow to a whole name, and each word is kept for each instance.
			s.weight += 2 + len(e.Value)/8 + 4*strings.Count(e.Value, " ") + strings.Count(e.Value, "%")*(1+len(n.String())/16)
		}
	}
	return s
}

func (s *source) version() string {
	if s.digest == "" {
		s.digest = versionOf(s.entries)
	}
	return s.digest
}
