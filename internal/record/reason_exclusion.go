package record

// The reasons why a machine is excluded for a unit. The cause of each is what the machine reported.
const (
	// CannotPrepare says that the machine cannot get, decrypt, fill in or install the unit's content.
	CannotPrepare Code = "cannot-prepare"
	// FailsOnlyHere says that a replica keeps failing on the machine, while its version is healthy on others.
	FailsOnlyHere Code = "fails-only-here"
	// SkippedHere says that systemd skips the unit on the machine, although it ran on the one that it came from.
	SkippedHere Code = "skipped-here"
)

// The reasons that follow from an exclusion.
const (
	// ExcludedFromMachine says that a copy leaves Machine. Its cause is the exclusion's reason.
	ExcludedFromMachine Code = "excluded-from-machine"
	// PlacedAsLastResort says that no machine is better than the excluded Machine. Its cause is the exclusion's reason.
	PlacedAsLastResort Code = "placed-as-last-resort"
	// SuccessorSkipped says that a copy runs on, because systemd skips its successor on Machine.
	SuccessorSkipped Code = "successor-skipped"
	// AwaitsFollower says that a copy stays on Machine until its new machine, in Value, holds the content of Unit, which moves with it.
	AwaitsFollower Code = "awaits-follower"
)

// The reasons for a replica's return to the Machine that a failover or a drain took it from.
const (
	// ReturnsToOrigin says that the replica is on its way back.
	ReturnsToOrigin Code = "returns-to-origin"
	// ReturnsLater says that it goes back after another Wait.
	ReturnsLater Code = "returns-later"
)
