package manifest

import (
	"slices"
	"strconv"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/limit"
	"steward/manifest/internal/overlay"
	"steward/manifest/metadata"
	"steward/manifest/quadlet"
	"steward/manifest/unitfile"
	"steward/manifest/yamlnode"
)

var presetKeys = []string{"units", "labels", "set"}

// preset fills in settings that the units it selects leave unset.
type preset struct {
	diag.Position
	globs   []string
	labels  map[string]string
	changes []overlay.Change

	// These record, for lintPreset, whether it has selected any unit and any template.
	selectedUnit, selectedTemplate bool
}

func (l *loader) readPresets(r yamlnode.Reader, list yamlnode.Node) []*preset {
	var presets []*preset
	for _, item := range list.Items() {
		presets = append(presets, l.readPreset(r, item))
	}
	return presets
}

func (l *loader) readPreset(r yamlnode.Reader, item yamlnode.Node) *preset {
	fields := r.Known(item, presetKeys...)
	p := &preset{Position: item.Position, labels: map[string]string{}, changes: overlay.ReadChanges(r, fields["set"])}
	for _, glob := range r.Scalars(fields["units"]) {
		if r.Check(glob.Position, unitfile.CheckPattern(glob.Text)) {
			p.globs = append(p.globs, glob.Text)
		}
	}
	for _, label := range r.Fields(fields["labels"]) {
		if r.CheckScalar(label) && r.Check(label.Position, metadata.CheckKey(label.Key)) {
			p.labels[label.Key] = label.Text
		}
	}
	if item.Kind == yamlnode.Mapping && len(fields["units"].Items())+len(fields["labels"].Children) == 0 {
		r.Errorf(item.Position, `add labels or units; units: "*" selects all`, "the preset does not say which units it is for")
	}
	l.noteSectionOf(p.changes)
	// An invalid option counts even in a preset that selects nothing here, such as another environment's.
	scratch := newUnitBuilder(unitfile.Name{Prefix: "preset", Templated: true, Instance: unknownInstance, Kind: unitfile.Service})
	for _, c := range p.changes {
		if c.IsOption() {
			l.readOptions(scratch, c.Entries())
		}
	}
	return p
}

// selects reports whether the preset is for a unit.
func (p *preset) selects(name, template string, labels map[string]string) bool {
	for key, want := range p.labels {
		if value, set := labels[key]; !set || value != want {
			return false
		}
	}
	return len(p.globs) == 0 || slices.ContainsFunc(p.globs, func(glob string) bool { return overlay.MatchUnit(glob, name, template) })
}

// applyPresets returns def with what the presets for n fill in.
func (l *loader) applyPresets(n unitfile.Name, def *definition) *definition {
	if len(l.config.presets) == 0 {
		return def
	}
	if def.presetOptions == nil || !def.sameForInstances {
		def.presetOptions = newUnitBuilder(n)
		l.readOptions(def.presetOptions, def.options.WithKey("Labels", "Global"))
	}
	selected, key := l.selectPresets(n, def.presetOptions.Labels)
	if selected == nil {
		return def
	}
	if filled := def.withPresets[key]; filled != nil {
		return filled
	}

	filled := &definition{
		main: def.main, dropIns: def.dropIns, selected: selected,
		entries: slices.Clip(def.entries), options: slices.Clip(def.options), dependencies: slices.Clip(def.dependencies),
	}
	for _, c := range l.unsetChanges(def, n.Kind, selected) {
		filled.add(c.Entries())
	}
	for _, e := range filled.entries[len(def.entries):] {
		filled.presets = append(filled.presets, e.Setting)
	}
	filled.summarize(n.Kind)
	l.countDefinition(filled)
	if def.withPresets == nil {
		def.withPresets = map[string]*definition{}
	}
	def.withPresets[key] = filled
	return filled
}

// selectPresets returns the presets for a unit, and a key that is the same for the same list of presets.
func (l *loader) selectPresets(n unitfile.Name, labels map[string]string) (selected []*preset, key string) {
	name, template := withoutUnknownInstance(n.String()), n.Template()
	var indexes []byte
	for i, p := range l.config.presets {
		if !l.totals.Add(limit.Comparisons, p.Position, 1+len(p.labels)+len(p.globs)) {
			break
		}
		if p.selects(name, template, labels) {
			p.selectedUnit = true
			p.selectedTemplate = p.selectedTemplate || name == template
			selected = append(selected, p)
			indexes = append(strconv.AppendInt(indexes, int64(i), 10), ' ')
		}
	}
	return selected, string(indexes)
}

// unsetChanges returns the presets' changes to what a unit leaves unset. The first preset to set a key wins.
func (l *loader) unsetChanges(def *definition, kind unitfile.Kind, presets []*preset) []overlay.Change {
	taken := def.assignedIDs()
	isTemplate := unitfile.ParseName(def.main.Name).IsTemplate()
	// How many copies there are is one choice, whether Replicas=, Instances= or Global=true makes it.
	countChosen := def.presetOptions.Global || taken[unitfile.StewardSection+".Replicas"] || taken[unitfile.StewardSection+".Instances"]
	var changes []overlay.Change
	for _, p := range presets {
		if !l.totals.Add(limit.Lines, p.Position, len(p.changes)) {
			break
		}
		chosenEarlier := countChosen
		for _, c := range p.changes {
			setsInstances := c.IsOption() && isCountOption(c.Key)
			setsGlobal := c.IsOption() && c.Key == "Global"
			switch {
			case taken[c.ID()] || taken[c.KeyID()] || !c.AppliesTo(kind) || !def.source().Takes(c.Section):
				continue
			case (setsInstances || setsGlobal) && chosenEarlier, setsInstances && !isTemplate:
				continue
			case setsInstances, setsGlobal && slices.ContainsFunc(c.Values, isTrueWord):
				countChosen = true
			}
			taken[c.ID()] = true
			// A reset is left out, since all that it could drop is the unit's own.
			if len(c.Values) > 0 {
				changes = append(changes, c)
			}
		}
	}
	return overlay.Latest(changes)
}

// impliedKeys lists the keys that another key sets too, or is an older name of.
var impliedKeys = map[string][]string{
	"Service.TimeoutSec":         {"Service.TimeoutStartSec", "Service.TimeoutStopSec"},
	"Service.TimeoutStartSec":    {"Service.TimeoutSec"},
	"Service.TimeoutStopSec":     {"Service.TimeoutSec"},
	"Service.MemoryLimit":        {"Service.MemoryMax"},
	"Service.CPUShares":          {"Service.CPUWeight"},
	"Service.StartLimitInterval": {"Unit.StartLimitIntervalSec"},
	"Service.StartLimitBurst":    {"Unit.StartLimitBurst"},
	"Unit.StartLimitInterval":    {"Unit.StartLimitIntervalSec"},
}

// assignedIDs holds the IDs of the changes that would override what the files say.
func (def *definition) assignedIDs() map[string]bool {
	ids := map[string]bool{}
	if def.source() != nil {
		for _, key := range quadlet.GeneratedKeys {
			ids["Service."+key] = true
		}
	}
	for _, e := range slices.Concat(def.entries, def.options) {
		c := overlay.Change{Section: e.Section, Key: e.Key}
		if unitfile.IsOptionSection(c.Section) {
			c.Section = unitfile.StewardSection
		}
		var variables []string
		if overlay.HasVariables(c.Section, c.Key) {
			variables, _ = unitfile.Words(e.Value)
		}
		if len(variables) == 0 {
			id := c.ID()
			ids[id] = true
			for _, other := range impliedKeys[id] {
				ids[other] = true
			}
		}
		for _, word := range variables {
			c.Variable, _, _ = strings.Cut(unitfile.Unquote(word), "=")
			ids[c.ID()] = true
		}
	}
	return ids
}
