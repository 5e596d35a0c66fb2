package page

import (
	"slices"

	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
)

// summary is what the browser is told of the cluster as it is now.
type summary struct {
	Verdict label  `json:"verdict"`
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
	// Fallbacks say which units do not run Commit, because an update has failed.
	Fallbacks     []prose    `json:"fallbacks,omitempty"`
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

// prose is a sentence in pieces. It comes only from [words.PublicIn], so it has nothing but what a reason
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

// unplaced is a unit that fits nowhere or, with Instances, those of a template that do so for one reason.
type unplaced struct {
	Unit      string   `json:"unit"`
	Instances []string `json:"instances,omitempty"`
	Reason    prose    `json:"reason"`
}

func summarize(s view.Status) summary {
	failed := failuresOf(s)
	sum := summary{
		Verdict: label{s.Verdict.Headline(), s.Verdict.Tone()}, Commit: words.Short(s.Commit), Subject: s.Subject, Fallbacks: failed.fallbacks(s.Units),
		MachineCounts: tally(s.Machines, presence), CopyCounts: tally(s.Units, failed.counted), Machines: machines(s, failed), Unplaced: groupUnplaced(s.Unplaced),
	}
	for _, n := range s.Notices {
		details := slices.CompactFunc(public(n.Causes), slices.Equal) // Several errors on one line read the same here.
		sum.Notices = append(sum.Notices, notice{n.Verdict.Tone(), words.Public(n.Cause), details})
	}
	if lost, anyLost := lostNotice(s.Machines); anyLost {
		sum.Notices = slices.Insert(sum.Notices, min(1, len(sum.Notices)), lost) // The first is the cause of the verdict.
	}
	for _, r := range s.Rollouts {
		if !r.Phase.Failed() {
			sum.Rollouts = append(sum.Rollouts, rollout{words.Public(r.Cause), r.Updated, r.Total})
		}
	}
	if len(s.Unplaced) > 0 {
		sum.CopyCounts = append(sum.CopyCounts, count{label{"unplaced", bad}, len(s.Unplaced)})
	}
	return sum
}

// groupUnplaced gives one entry to the instances of a template that share a reason.
func groupUnplaced(units []view.UnitNote) []unplaced {
	type key struct{ family, reason string }
	var groups []unplaced
	index := map[key]int{}
	for _, u := range slices.SortedFunc(slices.Values(units), func(a, b view.UnitNote) int { return compareNames(a.Unit, b.Unit) }) {
		reason := words.Public(u.Cause)
		k := key{familyOf(u.Unit), reason.String()}
		i, isKnown := index[k]
		switch {
		case !isKnown:
			index[k] = len(groups)
			groups = append(groups, unplaced{Unit: u.Unit, Reason: reason})
		case groups[i].Instances == nil:
			groups[i].Instances = []string{groups[i].Unit, u.Unit}
			groups[i].Unit = k.family
		default:
			groups[i].Instances = append(groups[i].Instances, u.Unit)
		}
	}
	return groups
}

func public(reasons []record.Reason) []prose {
	var list []prose
	for _, r := range reasons {
		list = append(list, words.Public(r))
	}
	return list
}

func tally[T any](items []T, labelOf func(T) label) []count {
	counts := []count{}
	for _, c := range view.Tally(items, labelOf) {
		counts = append(counts, count{c.Kind, c.N})
	}
	return counts
}
