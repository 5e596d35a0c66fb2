package record

// The reasons why a commit is not live.
const (
	// UnitIsSkipped says that a long-running Unit runs nowhere. Its cause says why.
	UnitIsSkipped Code = "unit-is-skipped"
	// WasRolledBack, WasHalted and WasInTrouble say what was wrong with Unit until Commit was accepted.
	// WasInTrouble has the kind of trouble in Value.
	WasRolledBack Code = "was-rolled-back"
	WasHalted     Code = "was-halted"
	WasInTrouble  Code = "was-in-trouble"
	// AwaitsOutcome says that the leader has not written what it makes of the cluster's latest state.
	AwaitsOutcome Code = "awaits-outcome"
)
