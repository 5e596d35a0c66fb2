package manifest

import (
	"slices"
	"strings"
	"unicode"
)

// change is a setting as a preset or an overlay gives it.
type change struct {
	Position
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

func (c change) appliesTo(suffix string) bool {
	if c.section == stewardSection && (c.key == "Port" || c.key == "Secrets" || c.key == "OnChange" && slices.Contains(c.values, string(Reload))) {
		return suffix == ".service"
	}
	return c.section == "Unit" || c.section == stewardSection || c.section == typeSections[suffix]
}

func hasVariables(section, key string) bool {
	return key == "Environment" || isOptions(section) && (key == "Labels" || key == "Resources")
}

// readChanges reads {Section: {Key: value}}.
func (r *report) readChanges(sections node) []change {
	var changes []change
	for _, section := range r.fields(sections) {
		if _, known := directives()[section.key]; !known && !isOptions(section.key) || section.key == "Install" {
			names := []string{"Unit", "Service", "Timer", "Socket", "Path", "Mount", "Automount", "Swap", "Slice", stewardSection}
			hint := didYouMean(section.key, names, oneOf(names))
			if home := homeOf(section.key); home != "" {
				hint = "put it under its section: " + home + ": {" + section.key + ": ...}"
			}
			r.errorf(section.Position, hint, "section %q cannot be set here", section.key)
			continue
		}
		for _, field := range r.fields(section) {
			c := change{Position: field.Position, section: section.key, key: field.key}
			if isOptions(c.section) {
				c.section, c.key = stewardSection, optionName(c.key)
			}
			if r.check(c.Position, checkName("key", c.key, "-", maxKey)) {
				changes = append(changes, r.readValues(c, field)...)
			}
		}
	}
	return changes
}

func (r *report) readValues(c change, field node) []change {
	if hasVariables(c.section, c.key) && (len(field.children) > 0 || field.text != "") {
		return r.readVariables(c, field)
	}
	for _, item := range r.scalars(field) {
		if value := strings.Trim(item.text, blanks); value != "" && r.check(item.Position, checkLine(value)) {
			c.values = append(c.values, value)
		}
	}
	if c.section != stewardSection {
		s := Setting{c.section, c.key, strings.Join(c.values, " ")}
		lintEntry(r, entry{s, c.Position})
		if len(c.values) > 1 && isDirective(c.section, c.key) && listOf(s) == "" && !dependencies[c.key] && c.key != "Sockets" {
			r.errorf(c.Position, "give one value", "%s.%s takes no list", c.section, c.key)
		}
	}
	return []change{c}
}

// checkLine makes sure that a value stays within its line of the generated drop-in.
func checkLine(value string) error {
	if !systemdText(value) || strings.ContainsFunc(value, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		return mistake("write it on one line, or as a list", "value %q holds a line break or another control character", value)
	}
	if continues(value) {
		return mistake(`remove it, or write \\`, "value %q ends in a backslash, which would swallow the next line", value)
	}
	return nil
}

var quoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// readVariables takes a map or a list, where each entry is one variable and plain text,
// or else one line as it would stand in a unit file.
func (r *report) readVariables(c change, field node) []change {
	var changes []change
	add := func(at Position, word string) {
		name, _, assigns := strings.Cut(unquote(word), "=")
		if !assigns || name == "" || !madeOf(name, "_./-") || c.key == "Environment" && !madeOf(name, "_") {
			r.errorf(at, "write NAME=value; in a list, each item is one variable and may hold spaces", "invalid variable %q in %s", unquote(word), c.key)
		} else if r.check(at, checkLine(word)) {
			changes = append(changes, change{at, c.section, c.key, name, []string{word}})
		}
	}
	if field.kind == scalar {
		words, closed := rawWords(strings.Trim(field.text, blanks))
		if !closed {
			r.errorf(field.Position, "", "unclosed quote in %q", field.text)
		}
		for _, word := range words {
			add(field.Position, word)
		}
	}
	for _, item := range field.children {
		switch {
		case !r.isScalar(item):
		case field.kind == mapping:
			add(item.Position, asWord(item.key+"="+item.text))
		case isQuotedVariable(item.text):
			add(item.Position, item.text)
		default:
			add(item.Position, asWord(item.text))
		}
	}
	return changes
}

// asWord quotes text so that systemd reads it as one word.
func asWord(text string) string {
	if strings.ContainsAny(text, " \t\"'\\") {
		return `"` + quoter.Replace(text) + `"`
	}
	return text
}

// isQuotedVariable recognises "A=b c" and A="b c", which were quoted for systemd already.
func isQuotedVariable(text string) bool {
	_, value, _ := strings.Cut(text, "=")
	words, closed := rawWords(text)
	return closed && len(words) == 1 && words[0] == text && (prefixAmong(text, `"`, "'") != "" || prefixAmong(value, `"`, "'") != "")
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
	own := s.last(c.section, c.key).Setting
	return len(c.values) == 1 && own.Value == c.values[0] && listOf(own) == "" && orderGroup(own) == own.Key
}

// override returns the assignments that make changes win over all that s sets. A list is reset first,
// and the other keys that its reset drops are assigned again.
func (s *source) override(changes []change) []Setting {
	if len(changes) == 0 {
		return nil
	}
	changes = slices.DeleteFunc(latest(changes), s.says)
	var settings []Setting
	changed, reset := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		changed[c.id()] = true
	}
	for _, c := range changes {
		empty := Setting{Section: c.section, Key: c.key}
		list := listOf(empty)
		if list == "" && len(c.values) == 0 {
			settings = append(settings, empty)
		}
		if list != "" && c.variable == "" && !reset[c.section+list] {
			reset[c.section+list] = true
			settings = append(settings, empty)
			for _, e := range s.list(c.section, list) {
				if !changed[e.Section+"."+e.Key] {
					settings = append(settings, e.Setting)
				}
			}
		}
		for _, value := range c.values {
			settings = append(settings, Setting{c.section, c.key, value})
		}
	}
	return settings
}
