package record

// The reasons that concern jobs.
const (
	// NotRetried says that a job's run has not succeeded, and that Restart=no forbids another. Its cause, if
	// it has one, says how the run failed.
	NotRetried Code = "not-retried"
	// HasHadItsRun says that a job gets a version which has run already, so that nothing starts.
	HasHadItsRun Code = "has-had-its-run"
	// AwaitsRun says that a copy's departure from Machine waits for a run of Unit to end.
	AwaitsRun Code = "awaits-run"
	// RunOverdue says that it has waited for longer than Wait.
	RunOverdue Code = "run-overdue"
	// ResultUnknown says that Machine has lost its lease or the copy since it was asked for a run.
	ResultUnknown Code = "result-unknown"
	// RunCalledOff says that a copy does not get the run that was asked for, as that of another copy has failed.
	RunCalledOff Code = "run-called-off"
)
