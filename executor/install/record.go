package install

import (
	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
)

// Record is what steward has installed for one copy. The records that a [Store] returns are read-only.
type Record struct {
	Content *manifest.Content
	// Extra are the lines that the goal adds to the generated drop-in.
	Extra []unitfile.Setting
	// Shipped are the files of Files=, with their templates filled in.
	Shipped []manifest.Shipped
	Generated
	// Paths lists every unit file and drop-in that steward may have written. It is empty once they are removed.
	Paths    []string
	Progress Progress
}

// HasFiles reports whether there is a record, and its files have not been removed.
func (r *Record) HasFiles() bool { return r != nil && len(r.Paths) > 0 }

// Generated are the files that are made on the host: the drop-ins that steward adds, and what Podman makes of a Quadlet file.
type Generated struct {
	Service string
	DropIn  string
	// ConnectionDropIn is for the service template of an Accept=yes socket.
	ConnectionDropIn string
}

// Progress is how far systemd has come with a record's content. It holds what systemd does not know
// or soon forgets, so that it outlasts stewardd. Package executor has the tables of its phases.
type Progress struct {
	Definition Definition
	Duty       Duty
	Attempt    Attempt
	Refresh    Refresh

	// LoadedVersion is the version that systemd is known to have read.
	LoadedVersion string
	// Invocation is systemd's ID for the latest run seen.
	Invocation string
	// RunBegan is when that run began, in milliseconds since 1970.
	RunBegan int64
	// Runs counts those seen since the last update that needed a new one. Runs that are meant to end count as one.
	Runs int
	// RunVersion is the version that this run counts as, or empty if that is uncertain.
	// An active unit is owed a restart while it is not the content's version.
	RunVersion string
	// Hash is that of the latest content that was loaded, and owed neither a restart nor a refresh.
	Hash string
	// RestartAsked is the goal's latest request for a restart, and RestartDone the latest that is no longer owed.
	RestartAsked, RestartDone int64
	// Failures counts those since the content's hash changed or RestartAsked rose.
	Failures int
	// Crashes counts those of the failures that ended a run which was meant to last, up to [record.RepeatedCrashes].
	Crashes int
	// Execution says whether the content has run. Until it has, JudgedRun is the latest run that is known to have
	// executed none of its commands: one of earlier content, or one that failed first.
	Execution record.Execution
	JudgedRun string
	// CountedRun is the last failed run that steward did not start, so that it is counted only once.
	CountedRun string
	// RestoreOriginal is set if the host's own unit was active when steward took over. It is started again on removal.
	RestoreOriginal bool
}

// Definition says whether systemd has read a copy's files.
type Definition string

const (
	// DefinitionCurrent means that systemd has read the files, or will when it first needs the unit.
	DefinitionCurrent Definition = ""
	// DefinitionStale means that systemd may hold something else until a daemon-reload.
	DefinitionStale Definition = "stale"
)

// Duty says whether steward answers for a unit being active.
type Duty string

const (
	// DutyNone means that any run is a trigger's, another unit's or a person's.
	DutyNone Duty = ""
	// DutyLaunched means that steward started or adopted the unit, and stops it once it is no longer to be launched.
	DutyLaunched Duty = "launched"
)

// Attempt is what has become of the latest start of the present version.
type Attempt string

const (
	// AttemptNone means that there has been no start, or that its end has been accounted for.
	AttemptNone Attempt = ""
	// AttemptStarted lasts from a start until its end is accounted for.
	AttemptStarted Attempt = "started"
	// AttemptFinished means that a oneshot has run to its end, and is not to be started again.
	AttemptFinished Attempt = "finished"
	// AttemptCalledOff means that a oneshot is back at a version that had finished, and that what is left
	// of the other version's run has yet to be cleared away.
	AttemptCalledOff Attempt = "called-off"
	// AttemptSkipped means that a condition was not met, and that the unit is not to be started again.
	AttemptSkipped Attempt = "skipped"
)

// Abandon stops waiting for the end of a start. A result that is known already stands.
func (a Attempt) Abandon() Attempt {
	if a == AttemptStarted {
		return AttemptNone
	}
	return a
}

// Refresh is how far a run has come with loading new files. A refresh reloads the unit, or restarts one that cannot reload.
type Refresh string

const (
	// RefreshNone means that the run needs no refresh.
	RefreshNone Refresh = ""
	// RefreshOwed means that the files have changed, and systemd has not been asked yet.
	RefreshOwed Refresh = "owed"
	// RefreshUnderWay means that systemd has accepted the job.
	RefreshUnderWay Refresh = "under-way"
	// RefreshOwedAgain means that the files changed while a refresh was under way, so another must follow it.
	RefreshOwedAgain Refresh = "owed-again"
)

// IsOwed reports whether systemd has yet to be asked for a refresh.
func (r Refresh) IsOwed() bool { return r == RefreshOwed || r == RefreshOwedAgain }

// IsUnderWay reports whether systemd has been asked for a refresh, and has not been seen to end it.
func (r Refresh) IsUnderWay() bool { return r == RefreshUnderWay || r == RefreshOwedAgain }

// Owe returns the phase after a change of files.
func (r Refresh) Owe() Refresh {
	if r.IsUnderWay() {
		return RefreshOwedAgain
	}
	return RefreshOwed
}

// Begin returns the phase after systemd has accepted a start, restart or refresh, any of which reads the files.
func (r Refresh) Begin() Refresh {
	if r.IsOwed() {
		return RefreshUnderWay
	}
	return RefreshNone
}

// End returns the phase once the refresh under way, if any, is over.
func (r Refresh) End() Refresh {
	if r.IsOwed() {
		return RefreshOwed
	}
	return RefreshNone
}
