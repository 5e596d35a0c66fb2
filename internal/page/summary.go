package page

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"steward/internal/commits"
	"steward/internal/view"
	"steward/planner"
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

// tone is a class in page.css, which gives it a colour and a shape.
type tone string

const (
	good    tone = "good"
	warning tone = "warning"
	bad     tone = "bad"
)

func (t tone) severity() int { return slices.Index([]tone{good, warning, bad}, t) }

type label struct {
	Text string `json:"text"`
	Tone tone   `json:"tone"`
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

// notices lists what concerns the whole cluster, starting with what most decides whether a push goes live.
func notices(s view.Status) []notice {
	var list []notice
	add := func(t tone, verdict, text string, details ...string) {
		list = append(list, notice{label{text, t}, details, verdict})
	}
	if s.Stale != "" {
		add(bad, "Stale", "showing only this host, because "+s.Stale)
	}
	if s.StoreProblem != "" {
		add(bad, "The store has a problem", s.StoreProblem)
	}
	if s.Recovering {
		add(warning, "Recovering", "the store was wiped or restored; no one-copy unit starts until `stewardd resume`")
	}
	if s.FetchError != "" {
		add(bad, "Cannot fetch", "the leader cannot fetch: "+s.FetchError)
	}
	if s.Refusal != nil {
		list = append(list, refusal(s))
	}
	for _, r := range s.Rollouts {
		if r.Failure != nil {
			failure := *r.Failure
			failure.Reason, r.Failure = unquoted(failure.Reason), &failure
			add(bad, failureVerdict(failure), r.String())
		}
	}
	if s.Pause != nil {
		add(warning, "Paused", s.Pause.String())
	}
	if s.Leader == "" && s.Stale == "" {
		add(warning, "No leader", "nothing is fetched or moved until a machine leads")
	}
	return list
}

func failureVerdict(f planner.Failure) string {
	if f.RolledBack {
		return "Rolled back"
	}
	return "Rollout halted"
}

func refusal(s view.Status) notice {
	running := "nothing has been accepted yet"
	if s.Commit != "" {
		running = "still running " + commits.Short(s.Commit)
	}
	text := fmt.Sprintf("commit %s %s; %s", commits.Short(s.Announced), s.Refusal.Verdict(), running)
	verdict := "The latest commit is " + s.Refusal.Verdict()
	if s.Refusal.Held {
		return notice{label{text, warning}, s.Refusal.Problems, verdict}
	}
	places := make([]string, len(s.Refusal.Problems))
	for i, problem := range s.Refusal.Problems {
		places[i], _, _ = strings.Cut(problem, ": ") // the message may quote the file
	}
	return notice{label{text + ". For the messages, run `stewardd status`", bad}, slices.Compact(places), verdict}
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

// tally counts items by their label, the commonest first.
func tally[T any](items []T, labelOf func(T) label) []count {
	counts := []count{}
	for _, item := range items {
		l := labelOf(item)
		i := slices.IndexFunc(counts, func(c count) bool { return c.label == l })
		if i < 0 {
			i, counts = len(counts), append(counts, count{label: l})
		}
		counts[i].Count++
	}
	slices.SortStableFunc(counts, func(a, b count) int { return cmp.Compare(b.Count, a.Count) })
	return counts
}
