package record

// Why a copy has started or stopped, or a machine has joined.
const (
	// PlacedHere has the accepted Commit.
	PlacedHere Code = "placed-here"
	// TakesOver has the Machine that the unit comes from, and may have the cause of the move.
	TakesOver Code = "takes-over"
	// MovesAway has the Machine that the unit goes to.
	MovesAway Code = "moves-away"
	// NoLongerHere is for a stop that an earlier leader has ordered.
	NoLongerHere Code = "no-longer-here"
	// ChangedByCommit has the Commit.
	ChangedByCommit Code = "changed-by-commit"
	// GoesBack has the Commit whose version a rollback returns to.
	GoesBack Code = "goes-back"
	// AskedByOperator is for a restart, or the run of a job.
	AskedByOperator Code = "asked-by-operator"
	// LastRunFailed is for the run after a failure.
	LastRunFailed Code = "last-run-failed"
	// NotOrdered says that the leader has given no order which explains it.
	NotOrdered Code = "not-ordered"
	// HostBooted says that the machine has a new boot.
	HostBooted Code = "host-booted"
	// HostShutsDown says that the machine has announced its shutdown.
	HostShutsDown Code = "host-shuts-down"
)
