package events

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest/unitfile"
)

// Event is an event as the API gives it.
type Event struct {
	At   time.Time        `json:"at"`
	Kind record.EventKind `json:"kind"`
	// Headline words the kind.
	Headline string `json:"headline"`
	// Tone is empty for an event that is no trouble.
	Tone    view.Tone `json:"tone,omitempty"`
	Unit    string    `json:"unit,omitempty"`
	Machine string    `json:"machine,omitempty"`
	// From and To are the machines of a move.
	From    string `json:"from,omitempty"`
	To      string `json:"to,omitempty"`
	Commit  string `json:"commit,omitempty"`
	Subject string `json:"subject,omitempty"`
	words.Worded
	// By has given Command.
	By      string `json:"by,omitempty"`
	Command string `json:"command,omitempty"`
	// Times is set if the event stands for repeats that are not kept. It counts the whole series.
	Times int `json:"times,omitempty"`
}

var tones = map[slog.Level]view.Tone{slog.LevelWarn: view.Warning, slog.LevelError: view.Bad}

// Show words an event.
func Show(e record.Event) Event {
	return Event{
		At: e.At, Kind: e.Kind, Headline: words.Headline(e.Kind), Tone: tones[words.Level(e.Kind)], Unit: e.Unit, Machine: e.Machine,
		From: e.From, To: e.To, Commit: e.Commit, Subject: e.Subject, Worded: words.Of(e.Reason), By: e.By, Command: e.Command, Times: e.Times,
	}
}

// Filter chooses events by their subjects. An empty glob matches any event.
type Filter struct {
	// Unit may leave out the suffix. A template stands for its instances, and an instance also for its template.
	Unit    string
	Machine string
}

// Check says why a filter can match nothing.
func (f Filter) Check() error {
	for _, glob := range []string{f.Unit, f.Machine} {
		if glob != "" && unitfile.CheckPattern(glob) != nil {
			return fmt.Errorf("%q is neither a name nor a glob; write it as in web-1 or 'web*'", glob)
		}
	}
	return nil
}

// Matches reports whether the filter lets an event through.
func (f Filter) Matches(e record.Event) bool {
	machines := []string{e.Machine, e.From, e.To, e.Reason.Machine}
	onMachine := slices.ContainsFunc(machines, func(name string) bool { return name != "" && unitfile.Match(f.Machine, name) })
	return (f.Machine == "" || onMachine) && (f.Unit == "" || f.matchesUnit(e.Unit))
}

func (f Filter) matchesUnit(unit string) bool {
	if unit == "" {
		return false
	}
	template := unitfile.TemplateOf(unit)
	for _, glob := range []string{f.Unit, f.Unit + ".*", f.Unit + "@.*"} {
		if unitfile.Match(glob, unit) || unitfile.Match(glob, template) {
			return true
		}
	}
	prefix, _, isInstance := strings.Cut(f.Unit, "@")
	return isInstance && unitfile.Match(prefix+"@.*", unit)
}

// Text says what the headline leaves out: the subjects, and then the reason in the wording that the caller gives.
func (e Event) Text(reason string) string { return e.Prose(words.Text{{Text: reason}}).String() }

// Prose is [Event.Text] in pieces. The first has the subjects, and may be empty.
func (e Event) Prose(reason words.Text) words.Text {
	hasReason := reason.String() != ""
	var text string
	switch {
	case e.Command != "":
		text = e.Command + ", by " + e.By
	case e.From != "":
		text = fmt.Sprintf("%s from %s to %s", e.Unit, e.From, e.To)
	case e.Unit != "" && e.Machine != "":
		text = e.Unit + " on " + e.Machine
	case e.Unit != "" && e.Commit != "" && !hasReason:
		text = e.Unit + " at commit " + words.Short(e.Commit)
	default:
		text = cmp.Or(e.Unit, e.Machine, strings.TrimSpace(words.Short(e.Commit)+" "+e.Subject))
	}
	if text != "" && hasReason {
		text += ": "
	}
	prose := append(words.Text{{Text: text}}, reason...)
	if e.Times > 0 {
		prose = append(prose, words.Span{Text: fmt.Sprintf(" (%d times in all)", e.Times)})
	}
	return prose
}
