package record

import "time"

// EventKind names a kind of event.
type EventKind string

// The events of the leader's decisions.
const (
	MachineLost      EventKind = "machine-lost"
	MassLossNoticed  EventKind = "mass-loss"
	MachineForgotten EventKind = "machine-forgotten"
	MachineTroubled  EventKind = "machine-troubled"
	RecordUnreadable EventKind = "record-unreadable"
	RecoveryBegun    EventKind = "recovery-begun"
	FetchBroke       EventKind = "fetch-broke"
	FetchRecovered   EventKind = "fetch-recovered"
	CommitAccepted   EventKind = "commit-accepted"
	CommitRejected   EventKind = "commit-rejected"
	CommitHeld       EventKind = "commit-held"
	UnitUnplaced     EventKind = "unit-unplaced"
	UnitMoving       EventKind = "unit-moving"
	RolloutBegun     EventKind = "rollout-begun"
	RolloutProven    EventKind = "rollout-proven"
	RolloutStopped   EventKind = "rollout-awaits-promotion"
	RolloutPromoted  EventKind = "rollout-promoted"
	RolloutHalted    EventKind = "rollout-halted"
	RolloutUndone    EventKind = "rollout-rolled-back"
	RolloutFinished  EventKind = "rollout-finished"
)

// The events of an agent's decisions.
const (
	RunningFromDisk EventKind = "running-from-disk"
	TemplateBroke   EventKind = "template-broke"
)

// The events that are only stored. The hosts log what they do themselves.
const (
	LeaderElected  EventKind = "leader-elected"
	MachineJoined  EventKind = "machine-joined"
	MachineStopped EventKind = "machine-stopped"
	MachineLeft    EventKind = "machine-left"
	CommitLive     EventKind = "commit-live"
	CommitFailed   EventKind = "commit-failed"
	CopyStarted    EventKind = "copy-started"
	CopyRestarted  EventKind = "copy-restarted"
	// CopyUpdated is about a copy that has taken a version without a new run.
	CopyUpdated EventKind = "copy-updated"
	CopyStopped EventKind = "copy-stopped"
	// CopyCrashed is about a run that was meant to last, and CopyFailed about any other failure.
	CopyCrashed   EventKind = "copy-crashed"
	CopyFailed    EventKind = "copy-failed"
	CopyBlocked   EventKind = "copy-blocked"
	CopyUnhealthy EventKind = "copy-unhealthy"
	// RunTriggered is about a run that a timer, a socket, another unit or a person on the host has begun.
	RunTriggered EventKind = "run-triggered"
	RunFinished  EventKind = "run-finished"
	CommandGiven EventKind = "command"
)

// Event is something that a decision has noticed or brought about, or a command. Fields that do not apply are empty.
type Event struct {
	// At is set once it is to be stored.
	At      time.Time `json:"at,omitzero"`
	Kind    EventKind `json:"kind"`
	Unit    string    `json:"unit,omitempty"`
	Machine string    `json:"machine,omitempty"`
	// From and To are the machines of a move.
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Subject is the first line of the commit's message.
	Subject string `json:"subject,omitempty"`
	Reason  Reason `json:"reason,omitzero"`
	// By has given Command, which is worded much as it is typed.
	By      string `json:"by,omitempty"`
	Command string `json:"command,omitempty"`
	// Routine marks a command of the sort that programs give all day.
	Routine bool `json:"routine,omitempty"`
	// Times is set if the event stands for repeats that are not kept. It counts the whole series.
	Times int `json:"times,omitempty"`
}
