package manifest

import (
	"slices"
	"strings"

	"steward/manifest/diag"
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
func ReadSettings(path string, data []byte, known []string) (HostSettings, diag.Problems) {
	var r diag.Collector
	top, _ := parseYAML(&r, path, data)
	settings := HostSettings{Values: map[string]HostSetting{}}
	lines := map[string]int{}
	for _, field := range fieldsOf(&r, top) {
		key := strings.ReplaceAll(field.key, "_", "-")
		switch {
		case !slices.Contains(known, key):
			r.Errorf(field.Position, r.DidYouMean(key, known, ""), "unknown setting %q", field.key)
		case lines[key] != 0:
			r.Errorf(field.Position, "remove one", "duplicate key %q; the first is on line %d", field.key, lines[key])
		case key == "metadata" && field.kind == mapping:
			settings.Metadata = readMetadata(&r, field.children).layer()
		case field.kind != null:
			settings.Values[key] = HostSetting{texts(scalars(&r, field)), field.Line}
		}
		lines[key] = field.Line
	}
	return settings, r.Problems()
}

// ReadHostMetadata reads a host's metadata file: a flat map, or roles and metadata as in an overlay.
// The layer is nil if there is an error.
func ReadHostMetadata(path string, data []byte) (Layer, diag.Problems) {
	var r diag.Collector
	top, _ := parseYAML(&r, path, data)
	var fields []node
	for _, field := range fieldsOf(&r, top) {
		if field.key == "metadata" && field.kind != scalar {
			fields = append(fields, fieldsOf(&r, field)...)
		} else {
			fields = append(fields, field)
		}
	}
	layer := readMetadata(&r, fields).layer()
	if r.HasErrors() {
		layer = nil
	}
	return layer, r.Problems()
}
