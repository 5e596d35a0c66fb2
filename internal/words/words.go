// Package words is the one place where reasons and events become sentences.
//
// Only the edges import it: the view, the log, and the codec, which stores a sentence beside each
// reason for releases that do not know its code. Nothing may decide by a sentence.
//
// Each code has a template, in the file for its subject. In a template,
//
//   - {unit} stands for that field of the reason; see [field] for the names;
//   - {: cause} stands for the field after that punctuation, or for nothing if the field is empty;
//   - {until|never} stands for the field, or for the text after the bar if the field is empty;
//   - backticks enclose a command. Those in a field's value stay text.
package words

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"steward/internal/record"
)

// Span is a piece of a sentence.
type Span struct {
	Text string `json:"text"`
	// Command is set for something that a reader can type.
	Command bool `json:"command,omitempty"`
}

// Text is a sentence in pieces.
type Text []Span

// String gives the sentence with its commands in backticks.
func (t Text) String() string {
	var out strings.Builder
	for _, span := range t {
		if span.Command {
			out.WriteString("`" + span.Text + "`")
		} else {
			out.WriteString(span.Text)
		}
	}
	return out.String()
}

// Sentence words a reason in full, for an operator. It is empty for the zero reason.
func Sentence(r record.Reason) string {
	if r.IsZero() {
		return ""
	}
	var w writer
	w.reason(r)
	return w.text.String()
}

// Sentences words each of some reasons in full.
func Sentences(reasons []record.Reason) []string {
	var sentences []string
	for _, r := range reasons {
		sentences = append(sentences, Sentence(r))
	}
	return sentences
}

// Public words a reason for the status page. Where its Detail or Quote would stand, it points to `stewardd status`.
func Public(r record.Reason) Text { return PublicIn("status", r) }

// PublicIn is [Public] for a reason that another command shows in full.
func PublicIn(command string, r record.Reason) Text {
	w := writer{referTo: command}
	w.reason(r)
	return w.text
}

// Knows reports whether this release has a sentence for a reason and for all its causes.
func Knows(r record.Reason) bool {
	return templates[r.Code] != "" && !slices.ContainsFunc(r.Causes, func(cause record.Reason) bool { return !Knows(cause) })
}

// Worded is a reason as the API gives it: its sentence and its code.
type Worded struct {
	Reason string      `json:"reason,omitempty"`
	Code   record.Code `json:"code,omitempty"`
	// Cause is the reason itself. It is not sent, so only the process that worded it has it.
	Cause record.Reason `json:"-"`
}

// Of words a reason for the API.
func Of(r record.Reason) Worded { return Worded{Sentence(r), r.Code, r} }

// Codes lists the codes of some reasons, to stand beside their [Sentences] in the API.
func Codes(reasons []record.Reason) []record.Code {
	var codes []record.Code
	for _, r := range reasons {
		codes = append(codes, r.Code)
	}
	return codes
}

const maxNames = 5

// NameList gives "a, b, c and 7 more".
func NameList(names []string) string { return sampleList(names, len(names)) }

// sampleList is NameList for a list of total names, of which only the first are known.
func sampleList(first []string, total int) string {
	if total <= min(len(first), maxNames) {
		return strings.Join(first, ", ")
	}
	shown := min(len(first), maxNames-2)
	return fmt.Sprintf("%s and %d more", strings.Join(first[:shown], ", "), total-shown)
}

// Short abbreviates a commit's ID.
func Short(commit string) string { return commit[:min(len(commit), 7)] }

// Age rounds a length of time down to one unit, as in 45s, 90m, 5h or 12d.
func Age(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/day)
}

var templates = map[record.Code]string{record.Sentence: "{detail}"}

// define adds templates. Each file calls it from init.
func define(more map[record.Code]string) {
	for code, template := range more {
		if templates[code] != "" {
			panic("two sentences for the code " + code)
		}
		templates[code] = template
	}
}

// marker matches a backtick, or a placeholder with its punctuation, its field and its default.
var marker = regexp.MustCompile("`|\\{([^a-z}]*)([a-z]+)(?:\\|([^}]*))?\\}")

// writer builds a sentence.
type writer struct {
	text Text
	// referTo, unless it is empty, is the command that is named in place of Detail and Quote.
	referTo   string
	inCommand bool
}

func (w *writer) write(text string) {
	last := len(w.text) - 1
	switch {
	case text == "":
	case last >= 0 && w.text[last].Command == w.inCommand:
		w.text[last].Text += text
	default:
		w.text = append(w.text, Span{text, w.inCommand})
	}
}

func (w *writer) reason(r record.Reason) {
	template, known := templates[r.Code]
	if !known {
		w.write(string(r.Code))
		return
	}
	w.fill(template, r)
}

func (w *writer) fill(template string, r record.Reason) {
	for {
		at := marker.FindStringSubmatchIndex(template)
		if at == nil {
			w.write(template)
			return
		}
		group := func(i int) string { return template[max(0, at[2*i]):max(0, at[2*i+1])] }
		w.write(template[:at[0]])
		if group(0) == "`" {
			w.inCommand = !w.inCommand
		} else {
			w.placeholder(r, group(1), group(2), group(3))
		}
		template = template[at[1]:]
	}
}

func (w *writer) placeholder(r record.Reason, punctuation, name, fallback string) {
	if name == "cause" && len(r.Causes) > 0 {
		for _, cause := range r.Causes {
			w.write(punctuation)
			w.reason(cause)
			punctuation = "; "
		}
		return
	}
	value := field(r, name)
	switch {
	case w.referTo != "" && (name == "quote" || name == "detail" && value != ""):
		w.fill(punctuation+"see `stewardd "+w.referTo+"`", r)
	case value == "":
		w.fill(fallback, r)
	default:
		w.write(punctuation + value)
	}
}

// field gives the text of a placeholder. {cause} is all the causes, with semicolons between them.
func field(r record.Reason, name string) string {
	switch name {
	case "unit":
		return r.Unit
	case "machine":
		return r.Machine
	case "commit":
		return Short(r.Commit)
	case "names":
		return NameList(r.Names)
	case "sample":
		return sampleList(r.Names, r.Total)
	case "either":
		return strings.Join(r.Names, " or ")
	case "words":
		return strings.Join(r.Names, " ")
	case "first":
		return nameAt(r.Names, 0)
	case "second":
		return nameAt(r.Names, 1)
	case "at":
		return r.At.String()
	case "wait":
		return r.Wait.String()
	case "until":
		if r.Until.IsZero() {
			return ""
		}
		return r.Until.UTC().Format("2006-01-02 15:04:05 MST")
	case "count":
		return strconv.Itoa(r.Count)
	case "total":
		return strconv.Itoa(r.Total)
	case "value":
		return r.Value
	case "detail":
		return r.Detail
	case "quote":
		return r.Quote
	case "cause":
		return ""
	}
	panic("a sentence names the unknown field " + name)
}

func nameAt(names []string, i int) string {
	if i >= len(names) {
		return ""
	}
	return names[i]
}
