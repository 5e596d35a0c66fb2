package history

import (
	"time"

	"steward/internal/record"
	"steward/internal/view"
)

// Entry is a deployment as the API gives it. [record.Deployment] describes the fields.
type Entry struct {
	record.CommitNote
	Earlier     []record.CommitNote  `json:"earlier,omitempty"`
	MoreEarlier int                  `json:"moreEarlier,omitempty"`
	Edits       []record.Edit        `json:"edits,omitempty"`
	MoreEdits   int                  `json:"moreEdits,omitempty"`
	At          time.Time            `json:"at"`
	Ended       time.Time            `json:"ended,omitzero"`
	Outcome     record.CommitOutcome `json:"outcome"`
	Culprit     string               `json:"culprit,omitempty"`
	view.Problems
}

// Show words a deployment.
func Show(d record.Deployment) Entry {
	return Entry{d.CommitNote, d.Earlier, d.MoreEarlier, d.Edits, d.MoreEdits, d.At, d.Ended, d.Outcome, d.Culprit, view.ProblemsOf(d.Reasons)}
}

// Took is how long the commit took to go live or fail. It reports false if it has done neither, or if that is not known.
func (e Entry) Took() (time.Duration, bool) { return max(0, e.Ended.Sub(e.At)), !e.Ended.IsZero() }

// Tone says how much the outcome matters.
func (e Entry) Tone() view.Tone {
	switch {
	case e.Outcome == record.OutcomeLive:
		return view.Good
	case e.Outcome.Failed(), e.Outcome == record.OutcomeRejected:
		return view.Bad
	}
	return view.Warning
}
