package record

import (
	"slices"
	"time"

	"steward/manifest/diag"
)

// Code names a kind of reason. Codes are part of the API, so a code never changes its meaning.
type Code string

// Sentence is the code of a reason that another release wrote, and that has no code which this one
// knows. Its Detail is that release's own sentence.
const Sentence Code = "sentence"

// Reason says why something is as it is. The zero value means that there is nothing to say.
//
// Text from a host's own files belongs in no field: a reason can reach every machine.
type Reason struct {
	Code Code `json:"code"`

	// The subjects are what the reason is about; each code documents those that it uses. Anyone who
	// may see the status page may see them.
	Unit    string        `json:"unit,omitempty"`
	Machine string        `json:"machine,omitempty"`
	Commit  string        `json:"commit,omitempty"`
	Names   []string      `json:"names,omitempty"`
	At      diag.Position `json:"at,omitzero"`
	Wait    time.Duration `json:"wait,omitempty"`
	Until   time.Time     `json:"until,omitzero"`
	Count   int           `json:"count,omitempty"`
	Total   int           `json:"total,omitempty"`
	// Value is a subject that is known to be safe to show, such as systemd's name for a result.
	Value string `json:"value,omitempty"`

	// Detail is text that steward did not write, such as a service's answer to a health check. It is stored and
	// shown to operators, and is kept off the status page.
	Detail string `json:"detail,omitempty"`
	// Quote is a message that may quote a file of the repository. It is never stored and is kept off the
	// status page. A reader that wants it works it out again from its own clone.
	Quote string `json:"-"`

	// Causes are the reasons behind this one.
	Causes []Reason `json:"causes,omitempty"`
}

// IsZero reports whether there is no reason.
func (r Reason) IsZero() bool { return r.Code == "" }

// Or returns r, or the fallback if r is zero.
func (r Reason) Or(fallback Reason) Reason {
	if r.IsZero() {
		return fallback
	}
	return r
}

// Because returns r with one cause, or with none if that is zero.
func (r Reason) Because(cause Reason) Reason {
	r.Causes = nil
	if !cause.IsZero() {
		r.Causes = []Reason{cause}
	}
	return r
}

// Equal reports whether two reasons say the same.
func (r Reason) Equal(other Reason) bool {
	return r.Code == other.Code && r.Unit == other.Unit && r.Machine == other.Machine && r.Commit == other.Commit &&
		slices.Equal(r.Names, other.Names) && r.At == other.At && r.Wait == other.Wait && r.Until.Equal(other.Until) &&
		r.Count == other.Count && r.Total == other.Total && r.Value == other.Value &&
		r.Detail == other.Detail && r.Quote == other.Quote && EqualReasons(r.Causes, other.Causes)
}

// EqualReasons reports whether two lists say the same in the same order.
func EqualReasons(a, b []Reason) bool { return slices.EqualFunc(a, b, Reason.Equal) }

// Unquoted returns the reason as it is stored: with no Quote at any depth.
func (r Reason) Unquoted() Reason {
	r.Quote = ""
	r.Causes = Unquoted(r.Causes)
	return r
}

// Unquoted returns the reasons as they are stored.
func Unquoted(reasons []Reason) []Reason {
	var stored []Reason
	for _, r := range reasons {
		stored = append(stored, r.Unquoted())
	}
	return stored
}
