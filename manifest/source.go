package manifest

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// source is a unit file with its drop-ins and presets. The instances of a template usually share one.
type source struct {
	main    *unitFile
	dropIns []*unitFile

	entries []entry   // for systemd: the files' in order, then the presets'
	presets []Setting // the presets' part of entries
	options []entry   // for steward, under today's names
	links   []entry   // the entries that name other units
	version string
	// weight is the work of reading it for one instance.
	weight int

	// These are worked out once, not for each instance.
	activates         entry // Unit= or Service= of a trigger
	accepts, hasState bool
	checked, escapes  bool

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
	if l.spend(Position{Path: s.main.path}, size+10*len(s.presets)) {
		s.version = versionOf(s.entries)
	}
	s.hasState = len(s.list("Service", "StateDirectory")) > 0
	s.accepts = n.suffix == ".socket" && s.isTrue("Socket", "Accept")
	if key, isTrigger := triggerKeys[n.suffix]; isTrigger {
		s.activates = s.last(typeSections[n.suffix], key)
	}
	s.weight = len(s.entries) / 16
	for _, e := range slices.Concat(s.options, s.links, []entry{s.activates}) {
		// A specifier can grow to a whole name, and each word is kept for each instance.
		s.weight += 2 + len(e.Value)/8 + 4*strings.Count(e.Value, " ") + strings.Count(e.Value, "%")*(1+len(n.String())/16)
	}
	return s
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

// applyPresets returns s with what the presets for n fill in. The first preset to set a key wins.
func (l *loader) applyPresets(n unitName, s *source) *source {
	if len(l.presets) == 0 {
		return s
	}
	own := newDraft(n)
	l.spend(Position{Path: s.main.path}, s.weight)
	own.readOptions(l.report, slices.DeleteFunc(slices.Clone(s.options), func(e entry) bool { return e.Key != "Labels" && e.Key != "Global" }))
	var selected []*preset
	var key []byte
	template := n.template()
	for i, p := range l.presets {
		if l.spend(p.Position, p.work(own.Name)) && p.selects(own.Name, template, own.Labels) {
			p.used, p.metTemplate, selected = true, p.metTemplate || own.Name == template, append(selected, p)
			key = append(strconv.AppendInt(key, int64(i), 10), ' ')
		}
	}
	if selected == nil {
		return s
	}
	if filled := s.withPresets[string(key)]; filled != nil {
		return filled
	}
	filled := &source{main: s.main, dropIns: s.dropIns, entries: slices.Clone(s.entries), options: slices.Clone(s.options), links: slices.Clone(s.links)}
	for _, c := range l.gaps(own, s, selected) {
		filled.add(c.entries())
	}
	for _, e := range filled.entries[len(s.entries):] {
		filled.presets = append(filled.presets, e.Setting)
	}
	if s.withPresets == nil {
		s.withPresets = map[string]*source{}
	}
	s.withPresets[string(key)] = l.finish(filled, n)
	return filled
}

// gaps returns the presets' changes to what a unit leaves unset.
func (l *loader) gaps(own *draft, s *source, presets []*preset) []change {
	taken := s.assigned()
	// How many copies there are is one choice, however it is written.
	counted := own.Global || taken[stewardSection+".Replicas"] || taken[stewardSection+".Instances"]
	var gaps []change
	for _, p := range presets {
		if !l.spend(p.Position, 10*len(p.changes)) {
			break
		}
		before := counted
		for _, c := range p.changes {
			counts := c.section == stewardSection && (c.key == "Replicas" || c.key == "Instances" || c.key == "Global")
			if taken[c.id()] || taken[c.section+"."+c.key] || !c.appliesTo(own.name.suffix) ||
				counts && (before || c.key != "Global" && !splitName(s.main.name).isTemplate()) {
				continue
			}
			taken[c.id()] = true
			counted = counted || counts && (c.key != "Global" || slices.ContainsFunc(c.values, isTrueWord))
			// Among assignments that nothing precedes, a reset could only drop the unit's own.
			if len(c.values) > 0 && l.spend(c.Position, len(strings.Join(c.values, ""))/16) {
				gaps = append(gaps, c)
			}
		}
	}
	return latest(gaps)
}

// implied lists the keys that another key sets too, or is an older name of.
var implied = map[string][]string{
	"Service.TimeoutSec":         {"Service.TimeoutStartSec", "Service.TimeoutStopSec"},
	"Service.TimeoutStartSec":    {"Service.TimeoutSec"},
	"Service.TimeoutStopSec":     {"Service.TimeoutSec"},
	"Service.MemoryLimit":        {"Service.MemoryMax"},
	"Service.CPUShares":          {"Service.CPUWeight"},
	"Service.StartLimitInterval": {"Unit.StartLimitIntervalSec"},
	"Service.StartLimitBurst":    {"Unit.StartLimitBurst"},
	"Unit.StartLimitInterval":    {"Unit.StartLimitIntervalSec"},
}

// assigned holds the ids of the changes that would override what the files say.
func (s *source) assigned() map[string]bool {
	ids := map[string]bool{}
	for _, e := range slices.Concat(s.entries, s.options) {
		c := change{section: e.Section, key: e.Key}
		if isOptions(c.section) {
			c.section = stewardSection
		}
		if words, _ := rawWords(e.Value); hasVariables(c.section, c.key) && len(words) > 0 {
			for _, word := range words {
				c.variable, _, _ = strings.Cut(unquote(word), "=")
				ids[c.id()] = true
			}
		} else {
			ids[c.id()] = true
		}
	}
	for id := range maps.Clone(ids) {
		for _, other := range implied[id] {
			ids[other] = true
		}
	}
	return ids
}
