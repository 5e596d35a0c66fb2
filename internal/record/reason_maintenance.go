package record

// The reasons that come of an operator's drain or stop.
const (
	// UnderMaintenance heads a list of drains and stops.
	UnderMaintenance Code = "under-maintenance"
	// MachineDrained says that the operator in Value has drained Machine. Until is zero if that has no end.
	MachineDrained Code = "machine-drained"
	// UnitStopped says that the operator in Value has stopped the copies that Unit describes, Until a time.
	UnitStopped Code = "unit-stopped"
	// TooOldForMaintenance says that a machine's stewardd would pass over drains and stops.
	TooOldForMaintenance Code = "too-old-for-maintenance"
	// ReplaceToMend is the remedy for a damaged record of drains and stops.
	ReplaceToMend Code = "replace-to-mend"

	// StoppedByOperator says that the operator in Value has stopped a copy, Until a time.
	StoppedByOperator Code = "stopped-by-operator"
	// StoppedWithUnit says that a copy requires, is part of or triggers Unit, which is stopped.
	StoppedWithUnit Code = "stopped-with-unit"
	// StopIsLost says that a copy stays stopped although the store cannot tell who stopped it, or until when.
	StopIsLost Code = "stop-is-lost"
	// RunStopped says that a job which was asked for a run has been stopped since.
	RunStopped Code = "run-stopped"
	// UpdatesAtStart says that the stopped copy of Unit on Machine keeps its version.
	UpdatesAtStart Code = "updates-at-start"
	// RequiresStopped says that a copy's next version requires Unit, which is stopped.
	RequiresStopped Code = "requires-stopped"
	// StoppedAtDestination says that a copy stays on Machine, since it would be stopped on the one in Value.
	StoppedAtDestination Code = "stopped-at-destination"
	// StaysWhileStopped says that a unit stays on Machine, which its cause would have it leave, since its group has a stop.
	StaysWhileStopped Code = "stays-while-stopped"
	// StaysForLackOfPlace says that a unit stays on the drained Machine. Its cause says why no other takes it.
	StaysForLackOfPlace Code = "stays-for-lack-of-place"
	// StaysWithUnit says that a unit stays on the drained Machine for the sake of Unit, which fits nowhere else.
	StaysWithUnit Code = "stays-with-unit"
	// StaysAsGlobal and StaysOnDemand say why a drain leaves a global, or a handler or a slice, where it is.
	StaysAsGlobal Code = "stays-as-global"
	StaysOnDemand Code = "stays-on-demand"
)

// The reasons why a drain or a stop has not had its full effect.
const (
	// AwaitsLeader says that the leader has yet to write an assignment, or a machine to act on one.
	AwaitsLeader Code = "awaits-leader"
	// CopiesToMove says that Count copies have yet to leave a machine, or to be healthy in their new places. Its cause tells of one.
	CopiesToMove Code = "copies-to-move"
	// StillListed says that Unit on Machine may still use the address of the copy in Value.
	StillListed Code = "still-listed"
	// TooFewWouldServe says that a reboot would leave too few copies of the family Unit, since those in Names do not serve.
	TooFewWouldServe Code = "too-few-would-serve"
	// LastToServe says that a reboot would stop Unit, which the unit in Value discovers. Its cause says why it stays.
	LastToServe Code = "last-to-serve"
	// NoneWouldServe says that a reboot would stop Unit, which has no other copy in service. Its cause says why it stays.
	NoneWouldServe Code = "none-would-serve"
	// QuorumAtStake says that the store would lose its quorum without Machine, since the servers in Names are away.
	QuorumAtStake Code = "quorum-at-stake"
	// TooFewServers says that the store has no quorum without Machine, although every server is there.
	TooFewServers Code = "too-few-servers"
	// DrainEnded says that Machine has no drain, and StopEnded that the copies which Unit describes have no stop.
	DrainEnded Code = "drain-ended"
	StopEnded  Code = "stop-ended"
)
