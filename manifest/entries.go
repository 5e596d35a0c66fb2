package manifest

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// Entries returns the unit's assignments, with those of its drop-ins, presets and overlays.
func (c *Content) Entries() unitfile.Entries {
	entries := c.entriesOf(c.Name)
	for _, s := range c.Settings {
		entries = append(entries, unitfile.Entry{Setting: s})
	}
	return entries
}

func (c *Content) entriesOf(unit string) unitfile.Entries {
	var entries unitfile.Entries
	var problems diag.Collector // Load has reported them already.
	for _, file := range c.Files {
		if file.Path == unit || strings.HasPrefix(file.Path, unit+".d/") {
			entries = append(entries, unitfile.Parse(&problems, file.Path, file.Data).Entries...)
		}
	}
	return entries
}

// HasStopPost reports whether the unit has a command in ExecStopPost=.
func (c *Content) HasStopPost() bool {
	const key = "ExecStopPost"
	// Most units never mention it, and need not be parsed.
	inFile := func(f File) bool { return bytes.Contains(f.Data, []byte(key)) }
	inSetting := func(s unitfile.Setting) bool { return s.Key == key }
	if !slices.ContainsFunc(c.Files, inFile) && !slices.ContainsFunc(c.Settings, inSetting) {
		return false
	}
	return len(c.Entries().List("Service", key)) > 0
}

// Service returns the name and the assignments of the service that the content defines: the unit itself, or the
// template that comes with an Accept=yes socket. The name is empty if there is none.
func (c *Content) Service() (name string, entries unitfile.Entries) {
	if unitfile.KindOf(c.Name) == unitfile.Service {
		return c.Name, c.Entries()
	}
	template := unitfile.ParseName(c.Name).ConnectionTemplate()
	if slices.ContainsFunc(c.Files, func(f File) bool { return f.Path == template }) {
		return template, c.entriesOf(template)
	}
	return "", nil
}

// Triggers returns the unit that a timer, socket, path or automount starts, and "" for a unit of another kind.
func (c *Content) Triggers() string {
	name := unitfile.ParseName(c.Name)
	if !name.Kind.IsTrigger() {
		return ""
	}
	written, _ := name.Expand(c.Entries().Starts(name.Kind).Value)
	return cmp.Or(written, strings.TrimSuffix(c.Name, string(name.Kind))+string(name.Kind.Starts()))
}
