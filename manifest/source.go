package manifest

import (
	"slices"
	"strings"
	"time"
)

// source is a unit file with its drop-ins and presets. The instances of a template usually share one.
type source struct {
	main    *unitFile
	dropIns []*unitFile

	entries []entry   // for systemd: the files' in order, then the presets'
	presets []Setting // the presets' part of entries
	options []entry   // for steward, under today's names
	links   []entry   // the entries that name other units
	// weight is the work of reading it for one instance.
	weight int

	// These are worked out once, not for each instance.
	activates         entry // Unit= or Service= of a trigger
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
func (l *loader) sourceOf(n unitName, main *unitFile) *source {
	dropIns := l.dropInsOf(n)
	key := main.path + "\x00" + main.name
	for _, f := range dropIns {
		key += "\x00" + f.path + "\x00" + f.name
	}
	s := l.sources[key]
	if s == nil {
		s = &source{main: main, dropIns: dropIns}
		for _, f := range s.files() {
			s.add(f.entries)
		}
		l.sources[key] = l.finish(s, n)
	}
	return l.applyPresets(n, s)
}

func (s *source) files() []*unitFile { return append([]*unitFile{s.main}, s.dropIns...) }

// dropInsOf follows systemd: drop-ins apply in the order of their names, and of two
// with one name the more specific counts.
func (l *loader) dropInsOf(n unitName) []*unitFile {
	if len(l.dropIns) == 0 {
		return nil
	}
	owners := []string{n.String(), n.template()}
	for i := len(n.prefix) - 1; i > 0; i-- {
		if n.prefix[i] == '-' {
			owners = append(owners, n.prefix[:i+1]+n.suffix)
		}
	}
	var found []*unitFile
	for _, owner := range append(owners, n.suffix[1:]) {
		if files := l.dropIns[owner]; files != nil && l.spend(Position{Path: files[0].path}, 10*len(files)*len(files)) {
			l.usedDropIns[owner] = true
			found = append(found, files...)
		}
	}
	slices.SortStableFunc(found, func(a, b *unitFile) int { return strings.Compare(a.name, b.name) })
	return slices.CompactFunc(found, func(a, b *unitFile) bool { return a.name == b.name })
}

func (s *source) add(entries []entry) {
	s.entries = slices.Grow(s.entries, len(entries))
	for _, e := range entries {
		switch {
		case isOptions(e.Section):
			e.Key = optionName(e.Key)
			s.options = append(s.options, e)
		case e.Section == "Install":
			s.links = append(s.links, e)
		case e.Section == "" || strings.HasPrefix(e.Section, "X-") || strings.HasPrefix(e.Key, "X-"):
		default:
			s.entries = append(s.entries, e)
			if e.Section == "Unit" && (globDependencies[e.Key] || e.Key == "Upholds") {
				s.links = append(s.links, e)
			}
		}
	}
}

func (l *loader) finish(s *source, n unitName) *source {
	size := 0
	for _, f := range s.files() {
		size += len(f.data)/16 + 10*len(f.entries)
	}
	l.spend(Position{Path: s.main.path}, size+10*len(s.presets))
	s.hasState = len(s.list("Service", "StateDirectory")) > 0
	s.reloads = len(s.list("Service", "ExecReload")) > 0 || s.last("Service", "Type").Value == "notify-reload"
	s.fence = defaultFence
	for _, e := range s.entries {
		s.fence = fenceAfter(s.fence, e.Setting)
	}
	s.accepts = n.suffix == ".socket" && s.isTrue("Socket", "Accept")
	if key, isTrigger := triggerKeys[n.suffix]; isTrigger {
		s.activates = s.last(typeSections[n.suffix], key)
	}
	s.uniform = !slices.ContainsFunc(s.options, func(e entry) bool {
		return strings.Contains(e.Value, "%i") || strings.Contains(e.Value, "%n") || strings.Contains(e.Value, "%N")
	})
	s.weight = len(s.entries) / 16
	for _, e := range s.options {
		if options[e.Key].late || options[e.Key].line { // these take longer to check
			s.weight += 40*(1+strings.Count(e.Value, " ")) + len(e.Value)/2
		}
	}
	for _, entries := range [][]entry{s.options, s.links, {s.activates}} {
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

// last returns the assignment of a key that counts.
func (s *source) last(section, key string) entry {
	for _, e := range slices.Backward(s.entries) {
		if e.Key == key && e.Section == section {
			return e
		}
	}
	return entry{}
}

func (s *source) isTrue(section, key string) bool {
	value := strings.ToLower(s.last(section, key).Value)
	return trueWords[value] || value == "y"
}

// list returns the assignments to a list, as named by listOf, since its last reset.
func (s *source) list(section, list string) []entry {
	var kept []entry
	for _, e := range s.entries {
		switch {
		case e.Section != section || listOf(e.Setting) != list:
		case e.Value == "":
			kept = nil
		default:
			kept = append(kept, e)
		}
	}
	return kept
}
