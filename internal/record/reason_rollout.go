package record

// The ways in which a version fails, beyond what the machine says of the copy itself.
const (
	// NowSkipped says that a copy which was serving does not start any more, because a condition is not met.
	NowSkipped Code = "now-skipped"
	// SkippedEverywhere says the same of a global on each of its machines.
	SkippedEverywhere Code = "skipped-everywhere"
	// KeepsCrashing says that the copy's runs end by themselves again and again. A cause says how, if the last has just ended.
	KeepsCrashing Code = "keeps-crashing"
	// FailedWithMetadata says that a copy whose unit is unchanged has failed since the keys in Names changed.
	FailedWithMetadata Code = "failed-with-metadata"
	// DependentFailed says that Unit, which systemd restarted with the copy, is unhealthy since. The cause says how.
	DependentFailed Code = "dependent-failed"
)

// Further reasons why a copy is behind.
const (
	// AwaitsPilot says that the family in Unit is first to try a change which they share.
	AwaitsPilot Code = "awaits-pilot"
	// PilotFailed says that the family in Unit has failed with a change which they share.
	PilotFailed Code = "pilot-failed"
	// HeldBack says that the rollout of the units in Names does not go on, with one of those two as its cause.
	HeldBack Code = "held-back"
	// PutBack says that the copy was put back, because its machine skips the unproven version.
	PutBack Code = "put-back"
	// AwaitsTurnForAddresses says that the copy must restart for other addresses, and too many of its family are changing.
	AwaitsTurnForAddresses Code = "awaits-turn-for-addresses"
	// AddressesStalled says that a copy which restarted for other addresses before it is unhealthy.
	AddressesStalled Code = "addresses-stalled"
	// RestartsForAddresses says that the copy is restarting for other addresses, or with a copy that is.
	RestartsForAddresses Code = "restarts-for-addresses"
)

// The reasons why a copy stays where it no longer belongs.
const (
	// StillRequired says that systemd would stop Unit with it.
	StillRequired Code = "still-required"
	// SuccessorLost says that it was about to move, and now has nowhere to go.
	SuccessorLost Code = "successor-lost"
)

// The reasons that a preview gives for a change that is no edit of the unit.
const (
	// TemplatesChanged says that the copy's templates give another result.
	TemplatesChanged Code = "templates-changed"
	// AddressesChange says that the copy discovers Unit, whose address comes, goes or is withdrawn for a while.
	AddressesChange Code = "addresses-change"
	// StopsWithSocket says that the service is stopped for the restart of its socket, in Unit.
	StopsWithSocket Code = "stops-with-socket"
	// StopsWithUnit says that systemd stops the copy together with Unit, without which it cannot start.
	StopsWithUnit Code = "stops-with-unit"
	// StartsAfterUnit says that systemd stops the copy together with Unit, and that steward starts it again.
	StartsAfterUnit Code = "starts-after-unit"
	// PulledIn says that systemd starts the copy for Unit, and PulledBack that it does so after steward has stopped it.
	PulledIn   Code = "pulled-in"
	PulledBack Code = "pulled-back"
	// RestartsWithUnit says that systemd restarts the copy together with Unit.
	RestartsWithUnit Code = "restarts-with-unit"
)
