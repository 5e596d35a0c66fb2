// Package diag describes what is wrong with a file: where, what, and how to fix it.
//
// A check that knows no position returns an [Error]. The reader of the file gives it one and adds it to a
// [Collector], which ends with a sorted list of [Problems].
package diag

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Position is a place in a file. Line is 0 when it is the file as a whole.
type Position struct {
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
}

// String gives "path:line", or the path alone. It is safe to print to a terminal.
func (p Position) String() string {
	if p.Line == 0 {
		return Printable(p.Path)
	}
	return Printable(p.Path) + ":" + strconv.Itoa(p.Line)
}

// Problem is something wrong with a file. Unless it is a warning, it rejects the commit.
// Message and Hint may quote the file.
type Problem struct {
	Position
	Warning bool `json:"warning,omitempty"`
	// Name is set for a warning.
	Name    WarningName `json:"name,omitempty"`
	Message string      `json:"message"`
	Hint    string      `json:"hint,omitempty"`
	// Objection marks an error that would not by itself keep the repository from being read.
	Objection bool `json:"-"`
	// Via is the line that brings the problem's file into use, if a comment there may silence it too.
	Via Position `json:"-"`
}

// String gives "path:line: message" and a second line with the hint. It is safe to print to a terminal.
func (p Problem) String() string {
	text := p.Position.String() + ": "
	if p.Warning {
		text += "warning: "
	}
	text += Printable(p.NamedMessage())
	if p.Hint != "" {
		text += "\nhint: " + Printable(p.Hint)
	}
	return text
}

// NamedMessage is the message, followed by a warning's name.
func (p Problem) NamedMessage() string {
	if p.Name == "" {
		return p.Message
	}
	return p.Message + " [" + string(p.Name) + "]"
}

// Problems is a list of problems, sorted by position.
type Problems []Problem

// Sort puts the problems in the order of their positions.
func (ps Problems) Sort() {
	slices.SortFunc(ps, func(a, b Problem) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), a.Line-b.Line, strings.Compare(a.Message, b.Message))
	})
}

// Errors leaves out the warnings.
func (ps Problems) Errors() Problems {
	var errs Problems
	for _, p := range ps {
		if !p.Warning {
			errs = append(errs, p)
		}
	}
	return errs
}

// String gives each problem on its own lines.
func (ps Problems) String() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Printable escapes what a terminal would act on instead of showing.
func Printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strings.ToValidUTF8(text, "\uFFFD")
	}
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// Clip shortens a message that quotes a very long value, and keeps both its ends.
func Clip(text string) string {
	const end = 250
	if len(text) <= 2*end {
		return text
	}
	return strings.ToValidUTF8(text[:end]+"…"+text[len(text)-end:], "")
}
