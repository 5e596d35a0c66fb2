package manifest

import (
	"slices"
	"strings"
)

// HostSettings is the content of a host's settings file.
type HostSettings struct {
	// Values is keyed by the known key, however the file spells it. A key with no value is left out.
	Values map[string]HostSetting
	// Metadata is set in place of Values["metadata"] when the file gives a map.
	Metadata Layer
}

// HostSetting is one setting. A scalar is a list of one.
type HostSetting struct {
	Values []string
	Line   int
}

// ReadSettings reads a host's settings file: a map of known keys to values or lists.
func ReadSettings(path string, data []byte, known []string) (HostSettings, Problems) {
	var r report
	top, _ := parseYAML(&r, path, data)
	settings := HostSettings{Values: map[string]HostSetting{}}
	lines := map[string]int{}
	for _, field := range r.fields(top) {
		key := strings.ReplaceAll(field.key, "_", "-")
		switch {
		case !slices.Contains(known, key):
			r.errorf(field.Position, r.suggest(key, known, ""), "unknown setting %q", field.key)
		case lines[key] != 0:
			r.errorf(field.Position, "remove one", "duplicate key %q; the first is on line %d", field.key, lines[key])
		case key == "metadata" && field.kind == mapping:
			settings.Metadata = r.readMetadata(field.children).layer()
		case field.kind != null:
			settings.Values[key] = HostSetting{texts(r.scalars(field)), field.Line}
		}
		lines[key] = field.Line
	}
	return settings, r.sorted()
}

// ReadHostMetadata reads a host's metadata file: a flat map, or roles and metadata as in an overlay.
// The layer is nil if there is an error.
func ReadHostMetadata(path string, data []byte) (Layer, Problems) {
	var r report
	top, _ := parseYAML(&r, path, data)
	var fields []node
	for _, field := range r.fields(top) {
		if field.key == "metadata" && field.kind != scalar {
			fields = append(fields, r.fields(field)...)
		} else {
			fields = append(fields, field)
		}
	}
	layer := r.readMetadata(fields).layer()
	if r.errors > 0 {
		layer = nil
	}
	return layer, r.sorted()
}
