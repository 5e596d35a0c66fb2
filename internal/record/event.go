package record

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
	RolloutFinished  EventKind = "rollout-finished"
)

// The events of an agent's decisions.
const (
	RunningFromDisk EventKind = "running-from-disk"
	TemplateBroke   EventKind = "template-broke"
)

// Event is something that a decision has noticed or brought about. Fields that do not apply are empty.
type Event struct {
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
}
