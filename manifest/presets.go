package manifest

import (
	"slices"
	"strconv"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// preset fills in settings that the units it selects leave unset.
type preset struct {
	diag.Position
	globs   []string
	labels  map[string]string
	changes []change

	used, metTemplate bool // it selects some unit; some template
}

func readPresets(r *diag.Collector, list node) []*preset {
	var presets []*preset
	for _, item := range list.items() {
		fields := knownFields(r, item, presetKeys...)
		p := &preset{Position: item.Position, labels: map[string]string{}, changes: readChanges(r, fields["set"])}
		for _, glob := range scalars(r, fields["units"]) {
			if r.Check(glob.Position, unitfile.CheckPattern(glob.text)) {
				p.globs = append(p.globs, glob.text)
			}
		}
		for _, label := range fieldsOf(r, fields["labels"]) {
			if isScalar(r, label) && r.Check(label.Position, metadata.CheckKey(label.key)) {
				p.labels[label.key] = label.text
			}
		}
		if item.kind == mapping && len(fields["units"].items())+len(fields["labels"].children) == 0 {
			r.Errorf(item.Position, `add labels or units; units: "*" selects all`, "the preset does not say which units it is for")
		}
		// Mistakes count even in a preset that selects nothing here, such as another environment's.
		probe := newDraft(unitfile.ParseName("preset@" + unknownInstance + ".service"))
		for _, c := range p.changes {
			if c.section == unitfile.StewardSection {
				probe.readOptions(r, c.entries())
			}
		}
		presets = append(presets, p)
	}
	return presets
}

func (c change) entries() unitfile.Entries {
	values := c.values
	if len(values) == 0 {
		values = []string{""}
	}
	entries := make(unitfile.Entries, len(values))
	for i, value := range values {
		entries[i] = unitfile.Entry{Setting: unitfile.Setting{Section: c.section, Key: c.key, Value: value}, Position: c.Position}
	}
	return entries
}

// selects says whether the preset is for a unit. An instance also goes by its template's name.
func (p *preset) selects(name, template string, labels map[string]string) bool {
	for key, want := range p.labels {
		if value, set := labels[key]; !set || value != want {
			return false
		}
	}
	return len(p.globs) == 0 || slices.ContainsFunc(p.globs, func(glob string) bool { return matchUnit(glob, name, template) })
}

func (p *preset) work(name string) int {
	steps := 1 + len(p.labels)
	for _, glob := range p.globs {
		steps += matchWork(glob, name)
	}
	return steps
}

func matchUnit(glob, name, template string) bool {
	return glob == template || unitfile.Match(glob, name)
}

// applyPresets returns s with what the presets for n fill in. The first preset to set a key wins.
func (l *loader) applyPresets(n unitfile.Name, s *source) *source {
	if len(l.presets) == 0 {
		return s
	}
	if s.selected == nil || !s.uniform {
		s.selected = newDraft(n)
		l.spend(diag.Position{Path: s.main.Path}, s.weight)
		s.selected.readOptions(l.Collector, keep(s.options, func(key string) bool { return key == "Labels" || key == "Global" }))
	}
	own, name, template := s.selected, publicName(n.String()), n.Template()
	var selected []*preset
	var key []byte
	for i, p := range l.presets {
		if l.spend(p.Position, p.work(name)) && p.selects(name, template, own.Labels) {
			p.used, p.metTemplate, selected = true, p.metTemplate || name == template, append(selected, p)
			key = append(strconv.AppendInt(key, int64(i), 10), ' ')
		}
	}
	if selected == nil {
		return s
	}
	if filled := s.withPresets[string(key)]; filled != nil {
		return filled
	}
	filled := &source{main: s.main, dropIns: s.dropIns, entries: slices.Clip(s.entries), options: slices.Clip(s.options), links: slices.Clip(s.links)}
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

func keep(entries unitfile.Entries, wanted func(key string) bool) unitfile.Entries {
	var kept unitfile.Entries
	for _, e := range entries {
		if wanted(e.Key) {
			kept = append(kept, e)
		}
	}
	return kept
}

// gaps returns the presets' changes to what a unit leaves unset.
func (l *loader) gaps(own *draft, s *source, presets []*preset) []change {
	taken := s.assigned()
	// How many copies there are is one choice, however it is written.
	counted := own.Global || taken[unitfile.StewardSection+".Replicas"] || taken[unitfile.StewardSection+".Instances"]
	var gaps []change
	for _, p := range presets {
		if !l.spend(p.Position, 10*len(p.changes)) {
			break
		}
		before := counted
		for _, c := range p.changes {
			counts := c.section == unitfile.StewardSection && (isCount(c.key) || c.key == "Global")
			if taken[c.id()] || taken[c.section+"."+c.key] || !c.appliesTo(own.name.Kind) ||
				counts && (before || c.key != "Global" && !unitfile.ParseName(s.main.name).IsTemplate()) {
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
		if unitfile.IsOptionSection(c.section) {
			c.section = unitfile.StewardSection
		}
		if words, _ := unitfile.Words(e.Value); hasVariables(c.section, c.key) && len(words) > 0 {
			for _, word := range words {
				c.variable, _, _ = strings.Cut(unitfile.Unquote(word), "=")
				ids[c.id()] = true
			}
		} else {
			id := c.id()
			ids[id] = true
			for _, other := range implied[id] {
				ids[other] = true
			}
		}
	}
	return ids
}
