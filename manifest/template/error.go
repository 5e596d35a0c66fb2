package template

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"steward/manifest/diag"
)

// Error is a fault in a template. Message and Hint may quote the file, so only Path and Line are safe to publish.
type Error struct {
	// Path is in the repository. Line is 0 if the fault is in no single line.
	Path string
	Line int

	Message, Hint string
	// MissingKey is set if the fault is that the machine's metadata lacks this key.
	MissingKey string
}

// Error gives "path:line: message; hint". It is safe to print to a terminal.
func (e *Error) Error() string {
	text := diag.Error{Message: diag.Printable(diag.Clip(e.Message)), Hint: diag.Printable(e.Hint)}
	return e.Problem().Position.String() + ": " + text.Error()
}

// Problem returns the fault as an error in a repository.
func (e *Error) Problem() diag.Problem {
	return diag.Problem{Position: diag.Position{Path: e.Path, Line: e.Line}, Message: e.Message, Hint: e.Hint}
}

// text/template gives the line of an error, and a key that is missing, only within its text.
var (
	libraryError = regexp.MustCompile(`(?s)^template: ` + rootName + `:(\d+)(?::\d+)?: (?:executing ".*?" )?(.*)`)
	missingKey   = regexp.MustCompile(`map has no entry for key "(.*)"$`)
	// plainNames takes this package's names out of the library's messages.
	plainNames = strings.NewReplacer("template.Address", "Address", "template.scope", "scope", "template.wideScope", "scope", " at "+rootName+":", " on line ")
)

// newError takes an error of text/template apart.
func newError(path string, err error) *Error {
	e := &Error{Path: path, Message: err.Error()}
	if parts := libraryError.FindStringSubmatch(diag.Clip(e.Message)); parts != nil {
		e.Line, _ = strconv.Atoi(parts[1]) // The pattern admits only numbers.
		e.Message = plainNames.Replace(parts[2])
	}
	if ours, ok := errors.AsType[diag.Error](err); ok {
		e.Message, e.Hint = ours.Message, ours.Hint
	} else if key := missingKey.FindStringSubmatch(e.Message); key != nil {
		e.MissingKey = key[1]
	}
	return e
}
