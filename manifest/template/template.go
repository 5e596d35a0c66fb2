// Package template parses and fills in the .tmpl files that units ship. They are Go's text/template with a few
// more functions. What one gives, and whether it passes a limit, depends on nothing but the template, the copy
// and its [Surroundings], so every machine reaches the same result.
package template

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
)

import gotemplate "text/template"

// rootName is the name that text/template knows every file by.
const rootName = "file"

// Template is a parsed file. It is not safe for concurrent use.
type Template struct {
	path   string
	parsed *gotemplate.Template
	uses   Uses
}

// Uses says which of the things that differ between copies, or over time, a template may read.
type Uses struct {
	Unit, Instance, Port, Addresses bool
	// Roles is set if it reads .Roles or calls hasRole, and Env if it reads .Env.
	Roles, Env bool
	// Discover is set if it calls the function discover.
	Discover bool
	Metadata MetadataUse
}

// MetadataUse says what some templates may read of a machine's metadata. The zero value is nothing.
type MetadataUse struct {
	// Keys are those that they name. All is set if they use the metadata in any other way.
	Keys []string
	All  bool
}

// With returns what either of two uses may read.
func (u MetadataUse) With(other MetadataUse) MetadataUse {
	return MetadataUse{Keys: strs.SortedSet(slices.Concat(u.Keys, other.Keys)), All: u.All || other.All}
}

// Of returns the part of a machine's metadata that may be read. It is nil only for the zero use.
func (u MetadataUse) Of(all metadata.Metadata) metadata.Metadata {
	if !u.All && len(u.Keys) == 0 {
		return nil
	}
	read := metadata.Metadata{}
	if u.All {
		maps.Copy(read, all)
	}
	for _, key := range u.Keys {
		if value, set := all[key]; set {
			read[key] = value
		}
	}
	return read
}

// ListsAddresses reports whether the result may depend on what Discover= finds.
func (u Uses) ListsAddresses() bool { return u.Addresses || u.Discover }

// Parse reads the template at path. It refuses one that calls itself, or names a field that no copy has.
func Parse(path string, data []byte) (*Template, *Error) {
	if len(data) > MaxSize || bytes.Count(data, []byte(":=")) > maxVariables {
		return nil, newError(path, fmt.Errorf("a template is limited to %d KiB and %d variables", MaxSize>>10, maxVariables))
	}
	parsed, err := gotemplate.New(rootName).Option("missingkey=error").Funcs(new(Expansion).functions()).Parse(string(data))
	if err != nil {
		return nil, newError(path, err)
	}
	uses, fault := analyze(path, data, parsed)
	if fault != nil {
		return nil, fault
	}
	for _, defined := range parsed.Templates() {
		addCheckpoints(defined.Root)
	}
	return &Template{path: path, parsed: parsed, uses: uses}, nil
}

// Path returns the path that it was parsed with.
func (t *Template) Path() string { return t.path }

// Uses returns what the template may read.
func (t *Template) Uses() Uses { return t.uses }
