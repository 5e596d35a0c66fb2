// Package template parses and fills in the .tmpl files that units ship. They are Go's text/template with a few
// more functions. What one gives, and whether it passes a limit, depends on nothing but the template, the copy
// and its [Surroundings], so every machine reaches the same result.
package template

import (
	"bytes"
	"fmt"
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

// Uses says which of the things that differ between copies on one machine a template may read.
type Uses struct {
	Unit, Instance, Port, Addresses bool
	// Discover is set if it calls the function discover.
	Discover bool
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
