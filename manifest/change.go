package manifest

import (
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// change is a setting as a preset or an overlay gives it.
type change struct {
	diag.Position
	section, key string
	// variable is set for one variable of Environment=, one label or one resource:
	// these are filled in and overridden one by one.
	variable string
	values   []string // none returns the key to its default
}

// id is the same for changes that replace each other.
func (c change) id() string {
	if c.variable == "" {
		return c.section + "." + c.key
	}
	return c.section + "." + c.key + " " + c.variable
}

func (c change) appliesTo(suffix unitfile.Kind) bool {
	if c.section == unitfile.StewardSection && (c.key == "Port" || c.key == "Secrets" || c.key == "OnChange" && slices.Contains(c.values, string(Reload))) {
		return suffix == ".service"
	}
	return c.section == "Unit" || c.section == unitfile.StewardSection || c.section == suffix.Section()
}

func hasVariables(section, key string) bool {
	return key == "Environment" || unitfile.IsOptionSection(section) && (key == "Labels" || key == "Resources")
}

// readChanges reads {Section: {Key: value}}.
func readChanges(r *diag.Collector, sections node) []change {
	var changes []change
	for _, section := range fieldsOf(r, sections) {
		if !unitfile.IsSection(section.key) && !unitfile.IsOptionSection(section.key) || section.key == "Install" {
			names := []string{"Unit", "Service", "Timer", "Socket", "Path", "Mount", "Automount", "Swap", "Slice", unitfile.StewardSection}
			hint := diag.DidYouMean(section.key, names, diag.OneOf(names))
			if home := unitfile.SectionOf(section.key); home != "" {
				hint = "put it under its section: " + home + ": {" + section.key + ": ...}"
			}
			r.Errorf(section.Position, hint, "section %q cannot be set here", section.key)
			continue
		}
		for _, field := range fieldsOf(r, section) {
			c := change{Position: field.Position, section: section.key, key: field.key}
			if unitfile.IsOptionSection(c.section) {
				c.section, c.key = unitfile.StewardSection, optionName(c.key)
			}
			if r.Check(c.Position, diag.CheckName("key", c.key, "-", maxKey)) {
				changes = append(changes, readValues(r, c, field)...)
			}
		}
	}
	return changes
}

func readValues(r *diag.Collector, c change, field node) []change {
	if hasVariables(c.section, c.key) && (len(field.children) > 0 || field.text != "") {
		return readVariables(r, c, field)
	}
	for _, item := range scalars(r, field) {
		if value := unitfile.Trim(item.text); value != "" && r.Check(item.Position, unitfile.CheckValue(value)) {
			c.values = append(c.values, value)
		}
	}
	if c.section != unitfile.StewardSection {
		s := unitfile.Setting{Section: c.section, Key: c.key, Value: strings.Join(c.values, " ")}
		unitfile.Entry{Setting: s, Position: c.Position}.Lint(r)
		if len(c.values) > 1 && unitfile.IsDirective(c.section, c.key) && unitfile.ListOf(s) == "" && !unitfile.IsDependency(c.key) && c.key != "Sockets" {
			r.Errorf(c.Position, "give one value", "%s.%s takes no list", c.section, c.key)
		}
	}
	return []change{c}
}

// readVariables takes a map or a list, where each entry is one variable and plain text,
// or else one line as it would stand in a unit file.
func readVariables(r *diag.Collector, c change, field node) []change {
	var changes []change
	add := func(at diag.Position, word string) {
		name, _, assigns := strings.Cut(unitfile.Unquote(word), "=")
		if !assigns || name == "" || !strs.MadeOf(name, "_./-") || c.key == "Environment" && !strs.MadeOf(name, "_") {
			r.Errorf(at, "write NAME=value; in a list, each item is one variable and may hold spaces", "invalid variable %q in %s", unitfile.Unquote(word), c.key)
		} else if r.Check(at, unitfile.CheckValue(word)) {
			changes = append(changes, change{at, c.section, c.key, name, []string{word}})
		}
	}
	if field.kind == scalar {
		words, closed := unitfile.Words(unitfile.Trim(field.text))
		if !closed {
			r.Errorf(field.Position, "", "unclosed quote in %q", field.text)
		}
		for _, word := range words {
			add(field.Position, word)
		}
	}
	for _, item := range field.children {
		switch {
		case !isScalar(r, item):
		case field.kind == mapping:
			add(item.Position, unitfile.Quote(item.key+"="+item.text))
		case isQuotedVariable(item.text):
			add(item.Position, item.text)
		default:
			add(item.Position, unitfile.Quote(item.text))
		}
	}
	return changes
}

// isQuotedVariable recognises "A=b c" and A="b c", which were quoted for systemd already.
func isQuotedVariable(text string) bool {
	_, value, _ := strings.Cut(text, "=")
	words, closed := unitfile.Words(text)
	return closed && len(words) == 1 && words[0] == text && (strs.PrefixAmong(text, `"`, "'") != "" || strs.PrefixAmong(value, `"`, "'") != "")
}

// latest keeps the last change of each id, sorted so that the order in a file is no part of a version.
func latest(changes []change) []change {
	var kept []change
	seen := map[string]bool{}
	for _, c := range slices.Backward(changes) {
		// A reset of all variables also drops those that weaker layers set.
		if !seen[c.id()] && !seen[c.section+"."+c.key] {
			kept = append(kept, c)
		}
		seen[c.id()] = true
	}
	slices.SortFunc(kept, func(a, b change) int { return strings.Compare(a.id(), b.id()) })
	return kept
}

// says reports whether s already gives a plain setting the same value, so that nothing need restart.
func (s *source) says(c change) bool {
	own := s.entries.Last(c.section, c.key).Setting
	return len(c.values) == 1 && own.Value == c.values[0] && unitfile.StandsAlone(own)
}

// override returns the assignments that make changes win over all that s sets. A list is reset first,
// and the other keys that its reset drops are assigned again.
func (s *source) override(changes []change) []unitfile.Setting {
	if len(changes) == 0 {
		return nil
	}
	changes = slices.DeleteFunc(latest(changes), s.says)
	var settings []unitfile.Setting
	changed, reset := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		changed[c.id()] = true
	}
	for _, c := range changes {
		empty := unitfile.Setting{Section: c.section, Key: c.key}
		list := unitfile.ListOf(empty)
		if list == "" && len(c.values) == 0 {
			settings = append(settings, empty)
		}
		if list != "" && c.variable == "" && !reset[c.section+list] {
			reset[c.section+list] = true
			settings = append(settings, empty)
			for _, e := range s.entries.List(c.section, list) {
				if !changed[e.Section+"."+e.Key] {
					settings = append(settings, e.Setting)
				}
			}
		}
		for _, value := range c.values {
			settings = append(settings, unitfile.Setting{Section: c.section, Key: c.key, Value: value})
		}
	}
	return settings
}
