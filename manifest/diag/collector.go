package diag

import (
	"cmp"
	"fmt"
	"slices"
)

// maxProblems limits errors and warnings apart, so that no number of warnings can hide an error.
const maxProblems = 1000

// Collector gathers problems. It drops repeats, since all instances of a template share its lines.
// The zero value is ready to use.
type Collector struct {
	// MaxErrors replaces the usual limit on errors, unless it is 0.
	MaxErrors int

	seen      map[Problem]bool
	problems  Problems
	errors    int
	silencers Silencers
	// compared counts the candidates that [Collector.Suggest] has looked at.
	compared int
}

// Errorf adds an error.
func (c *Collector) Errorf(at Position, hint, format string, args ...any) {
	c.Add(Problem{Position: at, Message: fmt.Sprintf(format, args...), Hint: hint})
}

// Warnf adds a warning, unless a comment silences it.
func (c *Collector) Warnf(at Position, name WarningName, hint, format string, args ...any) {
	c.Add(Problem{Position: at, Warning: true, Name: name, Message: fmt.Sprintf(format, args...), Hint: hint})
}

// Check adds err as an error unless it is nil, and reports whether it is nil.
func (c *Collector) Check(at Position, err error) bool {
	switch err := err.(type) { //nolint:errorlint // The hint of a wrapped Error is in the text already.
	case nil:
		return true
	case Error:
		c.Add(Problem{Position: at, Message: err.Message, Hint: err.Hint})
	default:
		c.Add(Problem{Position: at, Message: err.Error()})
	}
	return false
}

// Add adds a problem, with its texts clipped and made printable.
func (c *Collector) Add(p Problem) {
	if c.silencers.Silence(p) || p.Warning && c.WarningsFull() || !p.Warning && c.ErrorsFull() {
		return
	}
	p.Via = Position{} // However many lines lead to a problem, it is listed once.
	p.Message = Printable(Clip(p.Message))
	p.Hint = Printable(Clip(p.Hint))
	if c.seen[p] {
		return
	}
	if c.seen == nil {
		c.seen = map[Problem]bool{}
	}
	c.seen[p] = true
	c.problems = append(c.problems, p)
	if !p.Warning {
		c.errors++
	}
}

// HasErrors reports whether any problem is more than a warning.
func (c *Collector) HasErrors() bool { return c.errors > 0 }

// ErrorsFull reports whether further errors would be dropped.
func (c *Collector) ErrorsFull() bool { return c.errors >= cmp.Or(c.MaxErrors, maxProblems) }

// WarningsFull reports whether further warnings would be dropped.
func (c *Collector) WarningsFull() bool { return len(c.problems)-c.errors >= maxProblems }

// Problems returns the problems by position. If some may have been dropped, a last warning says so.
func (c *Collector) Problems() Problems {
	c.problems.Sort()
	if !c.ErrorsFull() && !c.WarningsFull() {
		return c.problems
	}
	return append(slices.Clip(c.problems), Problem{
		Position: c.problems[len(c.problems)-1].Position,
		Warning:  true,
		Name:     TooMany,
		Message:  fmt.Sprintf("only the first %d errors and warnings of each kind are listed", maxProblems),
	})
}
