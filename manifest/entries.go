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
// For a Quadlet file, they are the outline of its service.
func (c *Content) Entries() unitfile.Entries {
	entries := c.entriesOf(c.Name)
	if c.Quadlet != nil {
		entries = entries.ForSystemd()
	}
	for _, s := range c.Settings {
		entries = append(entries, unitfile.Entry{Setting: s})
	}
	if c.Quadlet != nil {
		return c.quadletUnit(entries).Outline()
	}
	return entries
}

// Sources returns Files, and a Quadlet file with its drop-ins.
func (c *Content) Sources() []File {
	if c.Quadlet == nil {
		return c.Files
	}
	return slices.Concat(c.Quadlet.Files, c.Files)
}

// MayHave reports whether a key or a value can be among the unit's entries. It spares most units a parse.
func (c *Content) MayHave(word string) bool {
	inFile := func(f File) bool { return bytes.Contains(f.Data, []byte(word)) }
	inSetting := func(s unitfile.Setting) bool { return s.Key == word || s.Value == word }
	return c.Quadlet != nil || slices.ContainsFunc(c.Files, inFile) || slices.ContainsFunc(c.Settings, inSetting)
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
	return c.MayHave("ExecStopPost") && len(c.Entries().List("Service", "ExecStopPost")) > 0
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
