package config

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"steward/manifest/diag"
	"steward/manifest/metadata"
	"steward/manifest/yamlnode"
)

// settingsFile is the content of the host's settings file.
type settingsFile struct {
	// values is keyed by the setting's name, however the file spells it. A key with no value is left out.
	values map[string]sourcedValue
	// metadata is set in place of values["metadata"] when the file gives a map.
	metadata metadata.Layer
}

// settingNames lists the keys that the settings file may have.
func settingNames() []string {
	var names []string
	new(Config).Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "config" {
			names = append(names, flag.Name)
		}
	})
	return names
}

func newReader() yamlnode.Reader {
	return yamlnode.Reader{Collector: &diag.Collector{}, Confidential: true}
}

func readSettings(path string) (settingsFile, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return settingsFile{}, unreadable(path, "the settings file", err)
	}
	file, faults := parseSettings(path, data)
	return file, Join(faults)
}

// parseSettings reads a map of settings to values or lists. It returns what it could read even if there are errors.
func parseSettings(path string, data []byte) (settingsFile, []*FileError) {
	r := newReader()
	top, _ := r.Parse(path, data)
	flags := new(Config).Flags()
	known := settingNames()
	file := settingsFile{values: map[string]sourcedValue{}}
	lines := map[string]int{}
	for _, field := range r.Fields(top) {
		name := strings.ReplaceAll(field.Key, "_", "-")
		switch {
		case !slices.Contains(known, name):
			reportUnknown(r, field, r.Suggest(name, known))
		case lines[name] != 0:
			r.Errorf(field.Position, "remove one", "duplicate key %q; the first is on line %d", name, lines[name])
		case name == "metadata" && field.Kind == yamlnode.Mapping:
			file.metadata = readMetadata(r, field.Children, data)
		case takesOnePublicValue(flags.Lookup(name)) && isFolded(field, data):
			r.Errorf(field.Position, "give the next line a key of its own, or remove it", "the value of %s runs on into the next line", name)
		case field.Kind != yamlnode.Null:
			source := fmt.Sprintf("%s:%d", path, field.Line)
			file.values[name] = sourcedValue{origin: fromFile, source: source, at: field.Position, values: yamlnode.Texts(r.Scalars(field))}
		}
		lines[name] = field.Line
	}
	return file, fileErrors(r.Problems())
}

// reportUnknown quotes a key only if it is a near miss of a setting that is no secret. Any other
// may be a token without its key, or a secret's key and its value run together.
func reportUnknown(r yamlnode.Reader, field yamlnode.Node, meant string) {
	resembling := Resembling(field.Key)
	switch {
	case meant == "" && slices.Equal(resembling, []string{"metadata"}):
		r.Errorf(field.Position, `it may belong under "metadata", as in metadata: {role: web, ip: 192.0.2.7}`, "unknown setting")
	case meant == "" && len(resembling) > 0:
		r.Errorf(field.Position, diag.Suggestion(strings.Join(resembling, `" or "`)), "unknown setting")
	case meant == "":
		r.Errorf(field.Position, "`stewardd run --help` lists the settings; put a space after a key's colon", "unknown setting")
	case isSecret(strings.TrimSuffix(meant, "-file")):
		r.Errorf(field.Position, diag.Suggestion(meant), "unknown setting")
	default:
		r.Errorf(field.Position, diag.Suggestion(meant), "unknown setting %q", field.Key)
	}
}

// takesOnePublicValue reports whether a setting is neither a list nor a secret.
func takesOnePublicValue(flag *pflag.Flag) bool {
	_, isList := flag.Value.(pflag.SliceValue)
	return !isList && !isSecret(flag.Name)
}

// isFolded reports whether YAML has joined an indented line to an unquoted value. If that line is a token without
// its key, the token would become part of a branch or a path, and show wherever that does.
func isFolded(field yamlnode.Node, data []byte) bool {
	return field.Plain && utf8.Valid(data) && !bytes.Contains(data, []byte(field.Text))
}

// readMetadata reads the fields of a file's data as metadata, which the whole cluster gets to see.
func readMetadata(r yamlnode.Reader, fields []yamlnode.Node, data []byte) metadata.Layer {
	for _, field := range fields {
		if field.Kind == yamlnode.Scalar && isFolded(field, data) {
			r.Errorf(field.Position, "give the next line a key of its own, or remove it", "the value runs on into the next line")
		}
	}
	return metadata.Read(r, fields).Layer()
}

// parseMetadataFile reads a flat map, or the keys roles and metadata as an overlay has them.
func parseMetadataFile(path string, data []byte) (metadata.Layer, []*FileError) {
	r := newReader()
	top, _ := r.Parse(path, data)
	var fields []yamlnode.Node
	for _, field := range r.Fields(top) {
		if field.Key == "metadata" && field.Kind != yamlnode.Scalar {
			fields = append(fields, r.Fields(field)...)
		} else {
			fields = append(fields, field)
		}
	}
	layer := readMetadata(r, fields, data)
	return layer, fileErrors(r.Problems())
}
