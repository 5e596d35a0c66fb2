package page

import (
	"slices"

	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
)

// summary is all that the browser is told. It embeds none of the view's types, so that a field
// added there is not published by accident.
type summary struct {
	Verdict       label      `json:"verdict"`
	Commit        string     `json:"commit"`
	Subject       string     `json:"subject"`
	MachineCounts []count    `json:"machineCounts"`
	CopyCounts    []count    `json:"copyCounts"`
	Notices       []notice   `json:"notices,omitempty"`
	Rollouts      []rollout  `json:"rollouts,omitempty"`
	Unplaced      []unplaced `json:"unplaced,omitempty"`
	Machines      []machine  `json:"machines"`
}

// A tone is a class in page.css, which gives it a colour and a shape.
const good, warning, bad = view.Good, view.Warning, view.Bad

func severity(t view.Tone) int { return slices.Index([]view.Tone{good, warning, bad}, t) }

type label struct {
	Text string    `json:"text"`
	Tone view.Tone `json:"tone"`
}

type count struct {
	label
	Count int `json:"count"`
}

// prose is a sentence in pieces. It comes only from [words.Public], so it has nothing but what a reason
// declares to be safe, and the browser never has to find commands in it.
type prose = words.Text

type notice struct {
	Tone    view.Tone `json:"tone"`
	Text    prose     `json:"text"`
	Details []prose   `json:"details,omitempty"`
}

type rollout struct {
	Text    prose `json:"text"`
	Updated int   `json:"updated"`
	Total   int   `json:"total"`
}

type unplaced struct {
	Unit   string `json:"unit"`
	Reason prose  `json:"reason"`
}

func summarize(s view.Status) summary {
	sum := summary{
		Verdict: label{s.Verdict.Headline(), s.Verdict.Tone()}, Commit: words.Short(s.Commit), Subject: s.Subject, Machines: machines(s),
		MachineCounts: tally(s.Machines, presence), CopyCounts: tally(s.Units, counted),
	}
	for _, n := range s.Notices {
		details := slices.CompactFunc(public(n.Causes), slices.Equal) // Several errors on one line read the same here.
		sum.Notices = append(sum.Notices, notice{n.Verdict.Tone(), words.Public(n.Cause), details})
	}
	for _, r := range s.Rollouts {
		if !r.Phase.Failed() {
			sum.Rollouts = append(sum.Rollouts, rollout{words.Public(r.Cause), r.Updated, r.Total})
		}
	}
	for _, u := range s.Unplaced {
		sum.Unplaced = append(sum.Unplaced, unplaced{u.Unit, words.Public(u.Cause)})
	}
	if len(s.Unplaced) > 0 {
		sum.CopyCounts = append(sum.CopyCounts, count{label{"unplaced", bad}, len(s.Unplaced)})
	}
	return sum
}

func public(reasons []record.Reason) []prose {
	var list []prose
	for _, r := range reasons {
		list = append(list, words.Public(r))
	}
	return list
}

// counted is a copy's label in the totals, where no reason tells one "running" from another.
func counted(c view.Copy) label {
	l := condition(c)
	if c.State.Well() && l.Tone == warning {
		l.Text = "settling"
	}
	return l
}

func tally[T any](items []T, labelOf func(T) label) []count {
	counts := []count{}
	for _, c := range view.Tally(items, labelOf) {
		counts = append(counts, count{c.Kind, c.N})
	}
	return counts
}
