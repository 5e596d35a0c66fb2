package executor

import (
	"time"

	"steward/executor/decide"
	"steward/internal/record"
)

// Goal is everything that this machine should have. Units that it leaves out are stopped and removed.
type Goal struct {
	Serial int64
	Copies []Copy
	// Candidates are copies that the machine may be given next. They are checked, and nothing of them is installed.
	// Each has its Content.
	Candidates []Copy
	// Finishing names jobs that the goal leaves out, and whose runs are left to end by themselves. No other run begins.
	Finishing []string
	Artifacts ArtifactGoal
	// Pairs are contents whose secrets are to be compared.
	Pairs []Pair
}

// Copy is one unit of a goal.
type Copy = decide.Copy

// Status is what has become of a goal.
type Status struct {
	// Serial is that of the goal which Copies accounts for. A unit that steward
	// installed and that is absent from Copies is stopped, and cannot start again.
	Serial int64
	// Copies is sorted by name.
	Copies []CopyStatus
	// Unfit says why the machine could not take some of the goal's candidates. It could take the others.
	// The map must not be changed.
	Unfit map[string]record.Reason
	// LacksAhead says, by label, why the machine does not have some of the artifacts that it is to fetch ahead.
	// It has the others. The map must not be changed.
	LacksAhead map[string]record.Reason
	// Traces has the latest of each job and timer that this process has seen, even if the copy has gone.
	// The map must not be changed.
	Traces map[string]decide.Trace
	// SamePlaintext has those of the goal's pairs whose secrets are the same. The map must not be changed.
	SamePlaintext map[PairID]bool
}

// CopyStatus is the state of one copy.
type CopyStatus struct {
	Name string
	// InstalledAt is as in [Tenancy].
	InstalledAt time.Time
	// Hash is that of the content in force: the latest that systemd has loaded and that owes no restart or reload.
	// If the installed content has Failures or is Unloadable, Hash and Restart are its own, even if it never ran.
	// It is empty if no content is in force, as before the first is loaded and while the host's own unit has the name.
	Hash  string
	State record.CopyState
	// Load, Active and Sub are systemd's states.
	Load, Active, Sub string
	// Cause says why a copy is Failed or Blocked; otherwise it may hold a note. It has no counters or times.
	Cause record.Reason
	// Restart is the latest Copy.Restart that owes no restart.
	Restart int64
	// Answer is as in [record.CopyReport].
	Answer record.Answer
	// Reloading says that the running copy has not yet loaded the goal's Shipped.
	Reloading bool
	// Unloadable says that systemd refuses the installed files, so that no retry will help.
	Unloadable bool
	// Run is systemd's ID for the latest run seen.
	Run string
	// Failures counts failed starts, runs and reloads since the content changed or a restart was asked for.
	Failures int
	// Pardons counts the times that the copy's failures were put down to a unit that it requires, and forgotten.
	Pardons int
	// Execution and Crashes are the evidence on the content that Hash names, as in [record.CopyReport].
	Execution record.Execution
	Crashes   int
	// Runs is as in [record.CopyReport].
	Runs record.Runs
	// Interrupted says that a job is taking the run down, to stop or restart it.
	Interrupted bool
	// Mounts are the artifacts of the installed content.
	Mounts []Mount
}
