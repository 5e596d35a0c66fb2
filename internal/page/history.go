package page

import (
	"net/http"
	"slices"
	"time"

	"steward/internal/history"
	"steward/internal/record"
	"steward/internal/words"
)

// deployment is one entry of the history.
type deployment struct {
	Result label     `json:"result"`
	At     time.Time `json:"at"`
	// Commits has the tip first, and then those that were fetched with it.
	Commits     []commit `json:"commits"`
	MoreCommits int      `json:"moreCommits,omitempty"`
	Edits       []edit   `json:"edits,omitempty"`
	MoreEdits   int      `json:"moreEdits,omitempty"`
	Problems    []prose  `json:"problems,omitempty"`
}

type commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject,omitempty"`
	Author  string `json:"author,omitempty"`
}

// edit is what a deployment does to some units, or to some machines.
type edit struct {
	Verb    string   `json:"verb"`
	Names   []string `json:"names"`
	OfUnits bool     `json:"ofUnits,omitempty"`
}

func (d *details) historyPage(r *http.Request) listing[deployment] {
	h, err := d.history.get(r.Context(), "")
	if err != nil {
		return failedListing[deployment](err)
	}
	return deployments(h.Commits)
}

func deployments(entries []history.Entry) listing[deployment] {
	var list listing[deployment]
	for _, e := range entries {
		list.Items = append(list.Items, deploymentOf(e))
	}
	return list
}

func deploymentOf(e history.Entry) deployment {
	d := deployment{Result: label{e.Result(), e.Tone()}, At: e.At, MoreCommits: e.MoreEarlier, MoreEdits: e.MoreEdits}
	for _, c := range commitsOf(e) {
		d.Commits = append(d.Commits, commitOf(c))
	}
	for _, group := range e.EditGroups() {
		slices.SortFunc(group.Names, compareNames)
		d.Edits = append(d.Edits, edit{group.Verb, group.Names, group.Kind != record.MachineChanged})
	}
	for _, cause := range e.Causes {
		d.Problems = append(d.Problems, words.PublicIn("history", cause))
	}
	d.Problems = slices.CompactFunc(d.Problems, slices.Equal) // Several errors on one line read the same here.
	return d
}

func commitsOf(e history.Entry) []record.CommitNote {
	return append([]record.CommitNote{e.CommitNote}, e.Earlier...)
}

func commitOf(c record.CommitNote) commit { return commit{words.Short(c.Commit), c.Subject, c.Author} }
