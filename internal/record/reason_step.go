package record

// The reasons why a copy may not start yet. Machine is the one that the copy is to leave.
const (
	// AwaitsContent says that the copy stays on Machine until its new machine, in Value, holds its content.
	AwaitsContent Code = "awaits-content"
	// AwaitsTurnToMove says that too many of its family are moving already.
	AwaitsTurnToMove Code = "awaits-turn-to-move"
	// MoveStalled says that a copy which was moved or updated before it is unhealthy.
	MoveStalled Code = "move-stalled"
	// AwaitsStop says that a live Machine has yet to confirm the stop.
	AwaitsStop Code = "awaits-stop"
	// AwaitsFence says that a lost Machine's copy may run for another Wait.
	AwaitsFence Code = "awaits-fence"
	// MayStillRun says that no wait makes it certain that a lost Machine's copy is dead.
	MayStillRun Code = "may-still-run"
	// AwaitsResume says that the store was wiped or restored.
	AwaitsResume Code = "awaits-resume"
	// UnknownGrants says that Machine's assignment cannot be read, and might have granted the copy.
	UnknownGrants Code = "unknown-grants"
	// AwaitsPrincipal says that the Unit which it follows may not start yet.
	AwaitsPrincipal Code = "awaits-principal"
	// AwaitsPort says that Unit has yet to stop and free the port in Count.
	AwaitsPort Code = "awaits-port"
	// AwaitsRival says that Unit, which may not share its machine, has yet to stop.
	AwaitsRival Code = "awaits-rival"
	// AwaitsResource says that Unit has yet to stop and free the resource in Value.
	AwaitsResource Code = "awaits-resource"
	// NoGoodVersion says that a new instance waits for a rollout, since the last good Commit lacks it.
	NoGoodVersion Code = "no-good-version"
)

// The reasons why a copy may not have the accepted commit's version yet.
const (
	// AwaitsComparison says that its machine has yet to give its [Comparison].
	AwaitsComparison Code = "awaits-comparison"
	// AwaitsTurnToUpdate says that the rollout has not reached it.
	AwaitsTurnToUpdate Code = "awaits-turn-to-update"
	// Quarantined says that the version has failed on another copy.
	Quarantined Code = "quarantined"
	// RollbackStalled says that it keeps the failed version, since a copy that went back is unhealthy.
	RollbackStalled Code = "rollback-stalled"
	// MachineCannotUpdate says that its machine cannot take a version now. A cause says why, if one is known.
	MachineCannotUpdate Code = "machine-cannot-update"
)

// The reasons why a rollout has stopped.
const (
	// UpdateHalted and UpdateRolledBack say that Unit failed on Machine at Commit. The cause says how.
	UpdateHalted     Code = "update-halted"
	UpdateRolledBack Code = "update-rolled-back"
	// MachinesLost says that the machines in Names were each lost while they tried an unproven version.
	MachinesLost Code = "machines-lost"
)
