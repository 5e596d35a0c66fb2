package record

import (
	"sort"
	"strings"

	"steward/manifest/metadata"
)

// Report is what one machine tells the leader.
type Report struct {
	// Epoch and Serial name the newest assignment that the machine has read.
	Epoch  int64 `json:"epoch"`
	Serial int64 `json:"serial"`
	// SeenEpoch is the store's epoch as the machine last read it. It tells a fresh report from one that a
	// restore has brought back.
	SeenEpoch int64 `json:"seen"`
	// SeenUnreadable is the revision of the machine's assignment, while the machine cannot decode it.
	SeenUnreadable int64 `json:"seenUnreadable,omitempty"`
	// Commit is the last that the machine saw accepted. Like CopyReport.Version, it is there only while
	// the store has lost the machine's assignment.
	Commit string `json:"commit,omitempty"`
	// Metadata is that of the machine's last assignment. It too is there only while the store has lost that.
	Metadata metadata.Metadata `json:"metadata,omitempty"`
	// Holdings are those of the machine's last assignment, for just as long.
	Holdings Holdings `json:"holdings,omitempty"`
	// KnowsTies repeats that of the machine's last assignment, so that the loss of that begins no waiver.
	KnowsTies bool `json:"knowsTies,omitempty"`
	// Started names the copies that have been installed, of those for which the assignment has [Copy.MayLackData].
	Started []string `json:"started,omitempty"`
	// Acted says that Copies is complete for that assignment, so that a unit which is absent is stopped.
	Acted bool `json:"acted"`
	// Copies is sorted by unit.
	Copies []CopyReport `json:"copies"`
	// Fencing says that the machine binds fenced copies to the guard. A lone machine does not.
	Fencing bool `json:"fencing,omitempty"`
	// Foreign lists the repository's unit names for which the host has units of its own.
	Foreign []string `json:"foreign,omitempty"`
	// Jobs is what the machine knows of its jobs and timers, and its assignment does not say. While the store
	// has lost the assignment, it is all that the machine knows of any.
	Jobs Jobs `json:"jobs,omitempty"`
	// Artifacts is about those that the accepted commit gives the machine's units and its [Assignment.Standby]. It is sorted by label.
	Artifacts []ArtifactReport `json:"artifacts,omitempty"`
	// Former lists the last units to have left the machine, whose lines its journal may still have.
	Former []string `json:"former,omitempty"`
	// Problem says why the machine cannot get the accepted commit.
	Problem Reason `json:"problemCause,omitzero"`
}

// Copy finds a unit's state. It is the zero value if the report has none.
func (r Report) Copy(unit string) CopyReport {
	i, found := sort.Find(len(r.Copies), func(i int) int { return strings.Compare(unit, r.Copies[i].Unit) })
	if !found {
		return CopyReport{}
	}
	return r.Copies[i]
}

// CopyReport is the state of one copy, as its machine sees it.
type CopyReport struct {
	Unit string `json:"unit"`
	// Hash and Filling are those of the version to which State and Health apply.
	Hash    string    `json:"hash,omitempty"`
	Filling string    `json:"filling,omitempty"`
	State   CopyState `json:"state"`
	// Load, Active and Sub are systemd's states.
	Load   string `json:"load,omitempty"`
	Active string `json:"active,omitempty"`
	Sub    string `json:"sub,omitempty"`
	Reason Reason `json:"cause,omitzero"`
	Health Health `json:"health,omitempty"`
	// Execution says whether the content has run on this machine.
	Execution Execution `json:"execution,omitempty"`
	// Crashes counts the runs of a long-running copy's content that have ended by themselves, up to [RepeatedCrashes].
	Crashes int `json:"crashes,omitempty"`
	// Runs is zero in a report of the first release.
	Runs Runs `json:"runs,omitzero"`
	// Unbound is set for a fenced copy while the guard does not run. Nothing would then stop it in time.
	Unbound bool `json:"unbound,omitempty"`
	Port    int  `json:"port,omitempty"`
	// Restart is the latest Copy.Restart that the copy has been through.
	Restart int64 `json:"restart,omitempty"`
	// Answer is how the latest run that an operator asked of a job has ended, if this stewardd has seen that.
	Answer Answer `json:"answer,omitzero"`
	// Comparison is there while the copy is to get other ciphertexts, or is on trial with them.
	Comparison Comparison `json:"comparison,omitzero"`
	// Version and Trial repeat the assignment's, while the store has lost that.
	Version *Version `json:"version,omitempty"`
	Trial
	// Waived always repeats the assignment's, since the leader may find that damaged before the machine does.
	Waived []string `json:"waived,omitempty"`
	// Stale says that the copy has yet to load the assignment's addresses.
	Stale bool `json:"stale,omitempty"`
}

// IsOf reports whether the report is of a version.
func (r CopyReport) IsOf(v Version) bool { return r.Hash == v.Hash && r.Filling == v.Filling }

// Confirms reports whether the report is of a version, bound to the guard if it must be.
func (r CopyReport) Confirms(v Version) bool { return r.IsOf(v) && !r.Unbound }

// Serves reports whether the copy is active and healthy, at whichever version.
func (r CopyReport) Serves() bool { return r.Health == Healthy && r.Active == "active" }

// Skipped reports whether systemd has passed over the copy, because a condition of it is not met.
func (r CopyReport) Skipped() bool { return r.State == Loaded && r.Reason.Code == ConditionUnmet }

// RepeatedCrashes is how many crashes of one copy are more than chance.
const RepeatedCrashes = 2

// Execution says whether some content has run on a machine.
type Execution string

// The executions.
const (
	// Executed means that one of its commands has run, or may have.
	Executed Execution = ""
	// Untried means that nothing has tried to start it.
	Untried Execution = "untried"
	// NotExecuted means that every start so far has ended before any of its commands ran.
	NotExecuted Execution = "not-executed"
)

// CopyState is how far a copy has got.
type CopyState string

// The states that an agent reports before anything is installed.
const (
	// Ready means that the machine holds the content of a copy that it is to prepare.
	Ready CopyState = "ready"
	// Missing means that the machine cannot get the content.
	Missing CopyState = "missing"
)

// The states of a copy that systemd has.
const (
	// Pending means that the copy is being installed, started or restarted.
	Pending CopyState = "pending"
	// Running means that the copy is active, which includes a trigger that waits.
	Running CopyState = "running"
	// Loaded means that the copy is installed, and is not for steward to start.
	Loaded CopyState = "loaded"
	// Done means that the copy is a oneshot that has finished.
	Done CopyState = "done"
	// Failed means that the copy has failed or keeps crashing, and is retried with backoff.
	Failed CopyState = "failed"
	// Blocked means that something keeps the copy from being installed or started.
	Blocked CopyState = "blocked"
	// Stopped means that the copy is installed, down, and barred from starting, as an operator has asked.
	Stopped CopyState = "stopped"
	// Stopping means that the copy is withdrawn, and not yet certain to be stopped.
	Stopping CopyState = "stopping"
)

// The states that only a view of the whole cluster can tell. No machine reports them.
const (
	// Waiting means that the copy is placed, and not granted yet.
	Waiting CopyState = "waiting"
	// Updating means that the copy runs another version than it has been given.
	Updating CopyState = "updating"
	// Unknown means that the copy's machine holds no lease, or that its report cannot be read.
	Unknown CopyState = "unknown"
)

// Installed reports whether a machine that reports this state has given the copy to systemd, so that it may be running.
func (s CopyState) Installed() bool { return s != "" && s != Ready && s != Missing }

// Well reports whether the copy is as it should be.
func (s CopyState) Well() bool { return s == Running || s == Loaded || s == Done }

// Health is a machine's verdict on a copy.
type Health string

// The verdicts.
const (
	Undecided Health = ""
	Healthy   Health = "healthy"
	Unhealthy Health = "unhealthy"
)
