package executor

import (
	"steward/executor/decide"
	"steward/internal/record"
)

// Goal is everything that this machine should have. Units that it leaves out are stopped and removed.
type Goal struct {
	Serial int64
	Copies []Copy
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
}

// CopyStatus is the state of one copy.
type CopyStatus struct {
	Name string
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
	// Reloading says that the running copy has not yet loaded the goal's Shipped.
	Reloading bool
	// Unloadable says that systemd refuses the installed files, so that no retry will help.
	Unloadable bool
	// Run is systemd's ID for the latest run seen.
	Run string
	// Failures counts failed starts, runs and reloads since the content changed or a restart was asked for.
	Failures int
}
