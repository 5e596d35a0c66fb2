package executor

import "steward/manifest"

// Goal is everything that this machine should have. Units that it leaves out are stopped and removed.
type Goal struct {
	Serial int64
	Copies []Copy
}

// Copy is one unit of a goal.
type Copy struct {
	Name string
	// Content is nil when it is not at hand: whatever is installed then stays as it is.
	// It must not be modified after [Executor.Set].
	Content *manifest.Content
	// Commit is for the log.
	Commit string
	// Extra are more lines for the generated drop-in. A change to them reloads but never restarts.
	Extra []manifest.Setting
	// Hold, if set, is the reason to install the copy but neither start nor restart it.
	Hold string
	// Shipped is Content.Shipped with its templates filled in. It can change while Content does not.
	Shipped []manifest.Shipped
	// Restart asks for one restart whenever it is higher than it was. Like Shipped, it is ignored while Content is nil.
	Restart int64
}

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
	// Hash is that of the latest content that systemd has loaded and that owes no restart or
	// reload. While Failures is above zero, Hash and Restart are those that the failures belong to.
	Hash  string
	State State
	// Load, Active and Sub are systemd's states.
	Load, Active, Sub string
	// Reason says why a copy is Failed or Blocked; otherwise it may hold a note. It has no counters or times.
	Reason string
	// Restart is the latest Copy.Restart that owes no restart.
	Restart int64
	// Reloading says that the running copy has not yet loaded the goal's Shipped.
	Reloading bool
	// Run is systemd's ID for the latest run seen.
	Run string
	// Failures counts failed starts, runs and reloads since the content changed or a restart was asked for.
	Failures int
}

// State sums up a copy.
type State string

// The states of a copy.
const (
	Pending  State = "pending"  // being installed, started or restarted
	Running  State = "running"  // active, which includes a trigger that waits
	Loaded   State = "loaded"   // installed, and not for steward to start
	Done     State = "done"     // a oneshot that has finished
	Failed   State = "failed"   // failed or crash-looping, and retried with backoff
	Blocked  State = "blocked"  // kept from being installed or started
	Stopping State = "stopping" // no longer in the goal, and not yet certain to be stopped
)
