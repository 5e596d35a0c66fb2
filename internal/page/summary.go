package page

import (
	"regexp"
	"slices"
	"strings"

	"steward/internal/commits"
	"steward/internal/view"
)

// summary is all that the browser is told. It embeds no type of another package, so that a field
// added elsewhere is not published by accident.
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

type notice struct {
	label
	Details []string `json:"details,omitempty"`
	verdict string
}

type rollout struct {
	Text    string `json:"text"`
	Updated int    `json:"updated"`
	Total   int    `json:"total"`
}

type unplaced struct {
	Unit   string `json:"unit"`
	Reason string `json:"reason"`
}

func summarize(s view.Status) summary {
	sum := summary{
		Commit: commits.Short(s.Commit), Subject: s.Subject, Notices: notices(s), Machines: machines(s),
		MachineCounts: tally(s.Machines, presence), CopyCounts: tally(s.Units, counted),
	}
	sum.Verdict = verdict(s, sum.Notices)
	for _, r := range s.Rollouts {
		if r.Failure == nil {
			sum.Rollouts = append(sum.Rollouts, rollout{r.String(), r.Updated, r.Total})
		}
	}
	for _, u := range s.Unplaced {
		sum.Unplaced = append(sum.Unplaced, unplaced{u.Unit, unquoted(u.Reason)})
	}
	if len(s.Unplaced) > 0 {
		sum.CopyCounts = append(sum.CopyCounts, count{label{"unplaced", bad}, len(s.Unplaced)})
	}
	return sum
}

// verdict answers whether the latest commit is live.
func verdict(s view.Status, notices []notice) label {
	switch {
	case len(notices) > 0:
		return label{notices[0].verdict, notices[0].Tone}
	case s.Commit == "":
		return label{"No commit accepted yet", warning}
	case len(s.Rollouts) > 0:
		return label{"Rolling out", warning}
	case !s.Converged:
		return label{"Not converged", warning}
	case len(s.Unplaced) > 0:
		return label{"Live, but not all is placed", warning}
	}
	return label{"The latest commit is live", good}
}

// notices gives the cluster's, with nothing that they quote from a file.
func notices(s view.Status) []notice {
	var list []notice
	for _, n := range s.Notices() {
		shown := notice{label{unquoted(n.Text), n.Tone}, n.Details, n.Headline}
		if len(n.Problems) > 0 {
			shown.Text += ". For the messages, run `stewardd status`"
		}
		for _, problem := range n.Problems {
			place, _, _ := strings.Cut(problem, ": ")
			shown.Details = slices.Compact(append(shown.Details, place))
		}
		list = append(list, shown)
	}
	return list
}

// fileMessage finds where a reason goes on about what is in a file of the repository: a machine's own
// rejection of a commit, a template's error, or the values on which two roles disagree.
var fileMessage = regexp.MustCompile(`(?s)(rejects commit \w+: .*?|\.tmpl(?::\d+)?| disagree on .*?): .*`)

// unquoted keeps the subject of such a message and drops the rest, which may quote the file.
func unquoted(reason string) string {
	return fileMessage.ReplaceAllString(reason, "$1: see `stewardd status`")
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
