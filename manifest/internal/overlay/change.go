package overlay

import (
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
	"steward/manifest/yamlnode"
)

const maxKeyLength = 128

// Change is a setting as a preset or an overlay gives it.
type Change struct {
	diag.Position
	Section, Key string
	// Variable is set for one variable of Environment=, one label or one resource,
	// since those are filled in and overridden one by one.
	Variable string
	// Values is empty for a change that returns the key to its default.
	Values []string
}

// ID is the same for changes that replace each other.
func (c Change) ID() string {
	if c.Variable == "" {
		return c.KeyID()
	}
	return c.KeyID() + " " + c.Variable
}

// KeyID is the ID of a change to the whole key: Section.Key.
func (c Change) KeyID() string { return c.Section + "." + c.Key }

// IsOption reports whether the change sets one of steward's options.
func (c Change) IsOption() bool { return c.Section == unitfile.StewardSection }

// AppliesTo reports whether the change can mean anything to a kind of unit.
func (c Change) AppliesTo(kind unitfile.Kind) bool {
	if !c.IsOption() {
		return c.Section == "Unit" || c.Section == kind.Section() || kind == unitfile.Service && unitfile.IsQuadletSection(c.Section)
	}
	needsService := c.Key == "Port" || c.Key == "Secrets" || c.Key == "OnChange" && slices.Contains(c.Values, "reload")
	return !needsService || kind == unitfile.Service
}

// isKnown reports whether systemd or Podman knows the key.
func (c Change) isKnown() bool {
	return unitfile.IsDirective(c.Section, c.Key) || unitfile.IsQuadletKey(c.Section, c.Key)
}

// Entries returns the change as the lines of a unit file.
func (c Change) Entries() unitfile.Entries {
	values := c.Values
	if len(values) == 0 {
		values = []string{""}
	}
	entries := make(unitfile.Entries, len(values))
	for i, value := range values {
		entries[i] = unitfile.Entry{Setting: c.setting(value), Position: c.Position}
	}
	return entries
}

func (c Change) setting(value string) unitfile.Setting {
	return unitfile.Setting{Section: c.Section, Key: c.Key, Value: value}
}

// HasVariables reports whether a key's value is a list of NAME=value.
func HasVariables(section, key string) bool {
	return key == "Environment" || unitfile.IsOptionSection(section) && (key == "Labels" || key == "Resources")
}

// ReadChanges reads {Section: {Key: value}}.
func ReadChanges(r yamlnode.Reader, sections yamlnode.Node) []Change {
	var changes []Change
	for _, section := range r.Fields(sections) {
		if !r.Check(section.Position, checkSection(section.Key)) {
			continue
		}
		for _, field := range r.Fields(section) {
			c := Change{Position: field.Position, Section: section.Key, Key: field.Key}
			if unitfile.IsOptionSection(c.Section) {
				c.Section = unitfile.StewardSection
				c.Key = unitfile.OptionName(c.Key)
			}
			if !r.Check(c.Position, diag.CheckName("key", c.Key, "-", maxKeyLength)) {
				continue
			}
			if unitfile.IsQuadletSection(c.Section) && c.Key == "ServiceName" {
				r.Errorf(c.Position, "set it in the unit", "%s cannot be set here, since units are selected by that name", c.KeyID())
			} else if HasVariables(c.Section, c.Key) && (len(field.Children) > 0 || field.Text != "") {
				changes = append(changes, readVariables(r, c, field)...)
			} else {
				changes = append(changes, readValues(r, c, field))
			}
		}
	}
	return changes
}

func checkSection(name string) error {
	if unitfile.IsSection(name) && name != "Install" || unitfile.IsOptionSection(name) || unitfile.IsQuadletSection(name) {
		return nil
	}
	usual := []string{"Unit", "Service", "Timer", "Socket", "Path", "Mount", "Automount", "Swap", "Slice", unitfile.StewardSection}
	hint := diag.DidYouMean(name, usual, diag.OneOf(usual))
	if section := unitfile.SectionOf(name); section != "" {
		hint = "put it under its section: " + section + ": {" + name + ": ...}"
	}
	return diag.Errorf(hint, "section %q cannot be set here", name)
}

// readValues returns c with the value, or the list of values, in field.
func readValues(r yamlnode.Reader, c Change, field yamlnode.Node) Change {
	for _, item := range r.Scalars(field) {
		value := unitfile.Trim(item.Text)
		if value != "" && r.Check(item.Position, unitfile.CheckValue(value)) {
			c.Values = append(c.Values, value)
		}
	}
	if c.IsOption() {
		return c
	}
	s := c.setting(strings.Join(c.Values, " "))
	unitfile.Entry{Setting: s, Position: c.Position}.Lint(r.Collector)
	takesList := unitfile.ListOf(s) != "" || unitfile.IsDependency(c.Key) || c.Key == "Sockets"
	if len(c.Values) > 1 && c.isKnown() && !takesList {
		r.Errorf(c.Position, "give one value", "%s takes no list", c.KeyID())
	}
	return c
}

// readVariables takes a map or a list, where each entry is one variable and plain text,
// or else one line as it would stand in a unit file.
func readVariables(r yamlnode.Reader, c Change, field yamlnode.Node) []Change {
	punctuation := "_./-"
	if c.Key == "Environment" {
		punctuation = "_"
	}
	var changes []Change
	add := func(at diag.Position, word string) {
		name, _, assigns := strings.Cut(unitfile.Unquote(word), "=")
		if !assigns || name == "" || !strs.MadeOf(name, punctuation) {
			r.Errorf(at, "write NAME=value; in a list, each item is one variable and may hold spaces", "invalid variable %q in %s", unitfile.Unquote(word), c.Key)
		} else if r.Check(at, unitfile.CheckValue(word)) {
			changes = append(changes, Change{Position: at, Section: c.Section, Key: c.Key, Variable: name, Values: []string{word}})
		}
	}
	if field.Kind == yamlnode.Scalar {
		words, closed := unitfile.Words(unitfile.Trim(field.Text))
		if !closed {
			r.Errorf(field.Position, "", "unclosed quote in %q", field.Text)
		}
		for _, word := range words {
			add(field.Position, word)
		}
	}
	for _, item := range field.Children {
		if !r.CheckScalar(item) {
			continue
		}
		switch {
		case field.Kind == yamlnode.Mapping:
			add(item.Position, unitfile.Quote(item.Key+"="+item.Text))
		case isQuotedVariable(item.Text):
			add(item.Position, item.Text)
		default:
			add(item.Position, unitfile.Quote(item.Text))
		}
	}
	return changes
}

// isQuotedVariable recognises "A=b c" and A="b c", which were quoted for systemd already.
func isQuotedVariable(text string) bool {
	_, value, _ := strings.Cut(text, "=")
	words, closed := unitfile.Words(text)
	isOneWord := closed && len(words) == 1 && words[0] == text
	return isOneWord && (strs.HasAnyPrefix(text, `"`, "'") || strs.HasAnyPrefix(value, `"`, "'"))
}
