package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Problem is something wrong with a file. Unless it is a warning, it rejects the commit.
type Problem struct {
	Position
	Warning bool   `json:"warning,omitempty"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

// String gives "path:line: message" and a second line with the hint. It is safe to print to a terminal.
func (p Problem) String() string {
	text := p.Position.String() + ": "
	if p.Warning {
		text += "warning: "
	}
	text += Printable(p.Message)
	if p.Hint != "" {
		text += "\nhint: " + Printable(p.Hint)
	}
	return text
}

// String gives "path:line", or the path alone.
func (p Position) String() string {
	if p.Line == 0 {
		return Printable(p.Path)
	}
	return Printable(p.Path) + ":" + strconv.Itoa(p.Line)
}

// Problems is a list of problems, sorted by position.
type Problems []Problem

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

// hinted is an error together with the way to mend it.
type hinted struct{ message, hint string }

func (h hinted) Error() string {
	if h.hint == "" {
		return h.message
	}
	return h.message + "; " + h.hint
}

func mistake(hint, format string, args ...any) error {
	return hinted{fmt.Sprintf(format, args...), hint}
}

// report collects problems. All instances of a template share its lines, so a repeat is dropped.
type report struct {
	seen     map[Problem]bool
	problems Problems
	errors   int
	// suggestions counts the names compared, since each misspelling is compared with every unit.
	suggestions int
}

func (r *report) errorf(at Position, hint, format string, args ...any) {
	r.add(Problem{at, false, fmt.Sprintf(format, args...), hint})
}

func (r *report) warnf(at Position, hint, format string, args ...any) {
	r.add(Problem{at, true, fmt.Sprintf(format, args...), hint})
}

// check reports err, if any, and says whether all is well.
func (r *report) check(at Position, err error) bool {
	if h, ok := err.(hinted); ok { //nolint:errorlint // a wrapped hint is already in the text
		r.add(Problem{at, false, h.message, h.hint})
	} else if err != nil {
		r.add(Problem{Position: at, Message: err.Error()})
	}
	return err == nil
}

func (r *report) add(p Problem) {
	if r.full(p.Warning) {
		return
	}
	p.Message, p.Hint = Printable(clip(p.Message)), Printable(clip(p.Hint))
	if r.seen[p] {
		return
	}
	if r.seen == nil {
		r.seen = map[Problem]bool{}
	}
	r.seen[p] = true
	r.problems = append(r.problems, p)
	if !p.Warning {
		r.errors++
	}
}

// full counts warnings and errors apart, so that no number of warnings can hide an error.
func (r *report) full(warning bool) bool {
	if warning {
		return len(r.problems)-r.errors >= maxProblems
	}
	return r.errors >= maxProblems
}

func (r *report) sorted() Problems {
	slices.SortFunc(r.problems, func(a, b Problem) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), a.Line-b.Line, strings.Compare(a.Message, b.Message))
	})
	if r.full(true) || r.full(false) {
		last := r.problems[len(r.problems)-1]
		return append(r.problems, Problem{last.Position, true, fmt.Sprintf("only the first %d errors and warnings of each kind are listed", maxProblems), ""})
	}
	return r.problems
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

// clip shortens a message that quotes a very long value, keeping both its ends.
func clip(text string) string {
	const end = 250
	if len(text) <= 2*end {
		return text
	}
	return strings.ToValidUTF8(text[:end]+"…"+text[len(text)-end:], "")
}
