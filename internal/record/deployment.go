package record

import (
	"fmt"
	"time"
)

// Deployment is one entry of the history: a tip of the branch, and what has become of it. Package history keeps them.
type Deployment struct {
	// Number rises with each.
	Number int64 `json:"number"`
	CommitNote
	// Earlier are the latest of the commits that were fetched with it and share its outcome, the latest first.
	// MoreEarlier counts the rest.
	Earlier     []CommitNote `json:"earlier,omitempty"`
	MoreEarlier int          `json:"moreEarlier,omitempty"`
	// Edits are the first of those that all these commits make together. MoreEdits counts the rest.
	Edits     []Edit `json:"edits,omitempty"`
	MoreEdits int    `json:"moreEdits,omitempty"`

	// At is when it was accepted or refused, or else when it was found accepted.
	At time.Time `json:"at"`
	// Untimed is set if it was listed too late to tell how long it took, as after an upgrade.
	Untimed bool `json:"untimed,omitempty"`
	// Ended is when it first went live or failed, and EndedAs says which.
	Ended   time.Time     `json:"ended,omitzero"`
	EndedAs CommitOutcome `json:"endedAs,omitempty"`
	Outcome CommitOutcome `json:"outcome"`
	// Culprit is the commit at fault for a failure, if one is known to be.
	Culprit string `json:"culprit,omitempty"`
	// Reasons are the first few for an outcome that is not good. While it is under way, they are the first failures.
	Reasons []Reason `json:"causes,omitempty"`
}

// Key is the deployment's. Keys sort by number.
func (d Deployment) Key() Key { return DeploymentKind.Of(fmt.Sprintf("%010d", d.Number)) }

// FirstReason is zero for a deployment with none.
func (d Deployment) FirstReason() Reason {
	if len(d.Reasons) == 0 {
		return Reason{}
	}
	return d.Reasons[0]
}

// CommitNote is what the history keeps of a commit.
type CommitNote struct {
	Commit  string `json:"commit"`
	Author  string `json:"author,omitempty"`
	Subject string `json:"subject,omitempty"`
}

// Edit is something that a commit changes.
type Edit struct {
	Kind EditKind `json:"edit"`
	// Name is a unit's, a template's or a machine's.
	Name string `json:"name"`
}

// EditKind says how something has changed.
type EditKind string

// The kinds of edit.
const (
	UnitAdded   EditKind = "added"
	UnitChanged EditKind = "changed"
	UnitDeleted EditKind = "removed"
	// MachineChanged is about the metadata that overlays give a machine.
	MachineChanged EditKind = "machine"
)

// CommitOutcome is what has become of a commit. Those that a wait can end with have the same words there.
type CommitOutcome string

// The outcomes.
const (
	OutcomeUnderWay   CommitOutcome = "under way"
	OutcomePromotable CommitOutcome = "awaiting promotion"
	OutcomeLive       CommitOutcome = "live"
	OutcomeRolledBack CommitOutcome = "rolled back"
	OutcomeFailed     CommitOutcome = "failed"
	OutcomeRejected   CommitOutcome = "rejected"
	OutcomeHeld       CommitOutcome = "held"
	// OutcomeReplaced means that a force-push took it off the branch while it was under way.
	OutcomeReplaced CommitOutcome = "replaced"
)

// Open reports whether the commit is accepted, and has neither gone live nor failed yet.
func (o CommitOutcome) Open() bool { return o == OutcomeUnderWay || o == OutcomePromotable }

// Refused reports whether the commit has not been accepted.
func (o CommitOutcome) Refused() bool { return o == OutcomeRejected || o == OutcomeHeld }

// Failed reports whether the commit was accepted, and what it asked for does not run.
func (o CommitOutcome) Failed() bool { return o == OutcomeRolledBack || o == OutcomeFailed }
