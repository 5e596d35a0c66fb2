package record

import (
	"slices"
	"time"
)

// Outcomes is what has become of the latest accepted commits. Package outcome keeps it.
type Outcomes struct {
	// Commits has the oldest first, and their serials have no gaps.
	Commits []Acceptance `json:"commits"`
	// Troubles are those that have not ended, the oldest first.
	Troubles []Trouble `json:"troubles,omitempty"`
}

// Latest is the last acceptance. It is zero if there is none.
func (o Outcomes) Latest() Acceptance {
	if len(o.Commits) == 0 {
		return Acceptance{}
	}
	return o.Commits[len(o.Commits)-1]
}

// Equal reports whether two records agree in every field.
func (o Outcomes) Equal(p Outcomes) bool {
	return slices.Equal(o.Troubles, p.Troubles) && slices.EqualFunc(o.Commits, p.Commits, func(a, b Acceptance) bool {
		return a.Serial == b.Serial && a.Commit == b.Commit && a.At.Equal(b.At) && a.Adopted == b.Adopted &&
			a.Settled == b.Settled && slices.Equal(a.Faults, b.Faults)
	})
}

// Acceptance is one accepted commit. It also stands for the commits that were fetched with it.
type Acceptance struct {
	// Serial counts from 1.
	Serial int64     `json:"serial"`
	Commit string    `json:"commit"`
	At     time.Time `json:"at"`
	// Adopted is set if the commit was found accepted, as after an upgrade or a restore. At is then when it
	// was found, and what was wrong before it is not known.
	Adopted bool `json:"adopted,omitempty"`
	// Settled is set once nothing has been under way, with this commit or a later one accepted.
	Settled bool `json:"settled,omitempty"`
	// Faults are the first few reasons why it has failed for good.
	Faults []Fault `json:"faults,omitempty"`
}

// Fault is trouble that counted against a commit until a later one ended it.
type Fault struct {
	Kind TroubleKind `json:"kind"`
	Unit string      `json:"unit"`
	// Culprit is the trouble's. EndedBy is the commit that was the accepted one when it ended.
	Culprit string `json:"culprit,omitempty"`
	EndedBy string `json:"endedBy"`
}

// TroubleKind is a way in which a unit does not run as Git asks.
type TroubleKind string

// The kinds of trouble.
const (
	// TroubleRolledBack and TroubleHalted are about a family whose rollout has failed.
	TroubleRolledBack TroubleKind = "rolled-back"
	TroubleHalted     TroubleKind = "halted"
	// TroubleFailed is about a copy that is not fine.
	TroubleFailed   TroubleKind = "failed"
	TroubleUnplaced TroubleKind = "unplaced"
	TroubleSkipped  TroubleKind = "skipped"
	// TroubleWithheld is about a family that may not have its version, or an instance that may not start,
	// because of other trouble.
	TroubleWithheld TroubleKind = "withheld"
	// TroubleUnfetched is about a family that may not have its version, because a machine cannot get an artifact of that.
	TroubleUnfetched TroubleKind = "unfetched"
)

// OfRollout reports whether the trouble is a failed rollout.
func (k TroubleKind) OfRollout() bool { return k == TroubleRolledBack || k == TroubleHalted }

// TroubleID tells one trouble from another. The zero value stands for none.
type TroubleID struct {
	Kind TroubleKind `json:"kind"`
	Unit string      `json:"unit"`
	// Machine is set only for a global's failed copy. Any other unit takes its trouble along when it moves.
	Machine string `json:"machine,omitempty"`
	// Version is the start of a digest of the content, for the kinds in which other content makes other trouble.
	Version string `json:"version,omitempty"`
}

// Trouble is something that is wrong, with the acceptances that it counts against. Those are given by serial.
type Trouble struct {
	TroubleID
	Stage  TroubleStage  `json:"stage"`
	Origin TroubleOrigin `json:"origin"`
	// It counts against the acceptances from From to Since, which is as a rule the one under which it began.
	From  int64 `json:"from,omitempty"`
	Since int64 `json:"since,omitempty"`
	// Author is the acceptance that brought what has failed, if that is known.
	Author int64 `json:"author,omitempty"`
	// Again is a later acceptance under which the version failed, on a retry or after its own had settled.
	Again int64 `json:"again,omitempty"`
	// Culprit is the very commit at fault, if one is known to be.
	Culprit string `json:"culprit,omitempty"`
}

// BeganWith reports whether the trouble has counted against an acceptance from its start.
func (t Trouble) BeganWith(serial int64) bool {
	return serial == t.Author || t.From <= serial && serial <= t.Since
}

// CountsAgainst reports whether the trouble keeps an acceptance from being live.
func (t Trouble) CountsAgainst(serial int64) bool { return t.BeganWith(serial) || serial == t.Again }

// TroubleStage is how certain a trouble is.
type TroubleStage string

// The stages.
const (
	// Suspected means that it may yet pass by itself, as a first crash may.
	Suspected TroubleStage = "suspected"
	Confirmed TroubleStage = "confirmed"
	// Retried means that it was confirmed, and that the same content is being tried again.
	Retried TroubleStage = "retried"
)

// TroubleOrigin is what a trouble is put down to.
type TroubleOrigin string

// The origins.
const (
	// FromCommit is trouble that a commit brought.
	FromCommit TroubleOrigin = "commit"
	// FromRunning is trouble that came of running the cluster: a restart, runtime metadata, or a crash after
	// the commit had settled. It counts only while it lasts.
	FromRunning TroubleOrigin = "running"
	// FromElsewhere is trouble that follows from a machine's loss or from other trouble. It counts against no commit.
	FromElsewhere TroubleOrigin = "elsewhere"
	// Undated is trouble that may be older than the record.
	Undated TroubleOrigin = "undated"
)
