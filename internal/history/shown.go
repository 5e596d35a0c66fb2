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
	EndedAs     record.CommitOutcome `json:"endedAs,omitempty"`
	Outcome     record.CommitOutcome `json:"outcome"`
	Culprit     string               `json:"culprit,omitempty"`
	view.Problems
}

// Show words a deployment.
func Show(d record.Deployment) Entry {
	return Entry{d.CommitNote, d.Earlier, d.MoreEarlier, d.Edits, d.MoreEdits, d.At, d.Ended, d.EndedAs, d.Outcome, d.Culprit, view.ProblemsOf(d.Reasons)}
}

// Result words the outcome, with how long it took if that is known.
func (e Entry) Result() string {
	if e.Ended.IsZero() {
		return string(e.Outcome)
	}
	took := " after less than 1s"
	if length := e.Ended.Sub(e.At); length >= time.Second {
		took = " after " + length.String()
	}
	if e.EndedAs != "" && e.EndedAs.Failed() != e.Outcome.Failed() {
		return string(e.EndedAs) + took + ", now " + string(e.Outcome)
	}
	return string(e.Outcome) + took
}

// EditGroup is the edits of one kind.
type EditGroup struct {
	Kind record.EditKind
	// Verb words the kind, and goes before the names.
	Verb  string
	Names []string
}

// EditGroups sorts the edits by kind.
func (e Entry) EditGroups() []EditGroup {
	var groups []EditGroup
	for _, group := range []EditGroup{
		{Kind: record.UnitAdded, Verb: "adds"},
		{Kind: record.UnitChanged, Verb: "changes"},
		{Kind: record.UnitDeleted, Verb: "removes"},
		{Kind: record.MachineChanged, Verb: "changes the metadata of"},
	} {
		for _, edit := range e.Edits {
			if edit.Kind == group.Kind {
				group.Names = append(group.Names, edit.Name)
			}
		}
		if len(group.Names) > 0 {
			groups = append(groups, group)
		}
	}
	return groups
}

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
