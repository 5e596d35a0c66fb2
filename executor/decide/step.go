package decide

import (
	"time"

	"steward/executor/install"
	"steward/executor/preflight"
	"steward/executor/systemd"
	"steward/internal/record"
)

// Facts are all that bears on one copy.
type Facts struct {
	// Want is nil if the goal has dropped the copy.
	Want *Want
	// Record is nil if steward has installed nothing.
	Record *install.Record
	// Intact says that the files are what the record says.
	Intact bool
	// DaemonReloaded says that systemd has reloaded since the files were written, and that Unit was read after that.
	DaemonReloaded bool
	Unit           systemd.Unit
	// UnusedTicket says that no run of a oneshot has ended since steward last started it. It is read after Unit.
	UnusedTicket bool
	// Diagnosis is that of the installed content, made after Unit was read if [Facts.NeedsDiagnosis].
	Diagnosis preflight.Diagnosis
	// Awaits names a neighbour that a start must wait for; see [Want.Awaits].
	Awaits record.Reason
	// MayFinish says that, if the goal has dropped the copy, a run under way is left to end by itself.
	MayFinish bool
	// Trouble says why the files could not be written, removed or reloaded a moment ago.
	Trouble record.Reason
	// Retries are those of the last step.
	Retries Retries
	Now     time.Time
}

// Phase is where a copy stands on its host. It is worked out anew from the facts at each step, and never stored.
type Phase string

// The phases of a copy whose files are not in place and loaded.
const (
	NoContent  Phase = "NoContent"
	Obstructed Phase = "Obstructed"
	New        Phase = "New"
	Changed    Phase = "Changed"
	Written    Phase = "Written"
	Unloadable Phase = "Unloadable"
)

// The phases of a copy that systemd has loaded.
const (
	KeptStopped Phase = "KeptStopped"
	Releasing   Phase = "Releasing"
	Outdated    Phase = "Outdated"
	Refreshing  Phase = "Refreshing"
	StandingBy  Phase = "StandingBy"
	Down        Phase = "Down"
	Active      Phase = "Active"
	Finished    Phase = "Finished"
	GivenUp     Phase = "GivenUp"
	Skipped     Phase = "Skipped"
)

// The phases of a copy whose files are to go.
const (
	Displaced Phase = "Displaced"
	Leaving   Phase = "Leaving"
)

// Action is the next thing to do for a copy.
type Action string

// The actions on disk.
const (
	Nothing Action = ""
	Install Action = "install"
	Remove  Action = "remove"
	// ForbidRestart takes Restart= away from a service that is barred.
	ForbidRestart Action = "forbid-restart"
	// Forget deletes the record.
	Forget Action = "forget"
)

// The actions that ask something of systemd.
const (
	DaemonReload Action = "daemon-reload"
	Start        Action = "start"
	Restart      Action = "restart"
	// Refresh reloads the unit, or restarts it if it cannot reload or a reload would find the old files.
	Refresh Action = "refresh"
	Stop    Action = "stop"
	// Kill sends SIGKILL to the processes that a stop has left.
	Kill Action = "kill"
	// Reset clears systemd's failed state.
	Reset Action = "reset"
	// StartOriginal starts the host's own unit, which was active when steward took over.
	StartOriginal Action = "start-original"
)

// Step is the decision on one copy.
type Step struct {
	Phase  Phase
	Action Action
	// Why explains the action in the log. It is empty for a retry, which [Retries.LastFailure] explains.
	Why string
	// Barred says that systemd is to refuse every start of the unit.
	Barred bool

	// State and Reason are what the copy reports.
	State  record.CopyState
	Reason record.Reason

	// Trace tells of the latest run of a job. Its Triggered is left to the caller.
	Trace Trace

	// Progress goes into the record, and Retries into the next facts.
	Progress install.Progress
	Retries  Retries
	// WakeAt is when time alone changes the decision, if it does.
	WakeAt time.Time
}

func (s Step) do(action Action, why string) Step {
	s.Action = action
	s.Why = why
	return s
}

// doWhenDue asks for a job, unless the backoff after an earlier attempt still lasts.
func (s Step) doWhenDue(action Action, why string, now time.Time) Step {
	if now.Before(s.Retries.notBefore) {
		s.WakeAt = s.Retries.notBefore
		s.Reason = s.Reason.Or(s.Retries.lastFailure)
		return s
	}
	return s.do(action, why)
}

// is sets the state, with no reason.
func (s Step) is(state record.CopyState) Step { return s.because(state, record.Reason{}) }

func (s Step) because(state record.CopyState, reason record.Reason) Step {
	s.State = state
	s.Reason = reason
	return s
}

// fail counts a failure of what is installed, and puts off the next attempt.
func (s *Step) fail(reason record.Reason, now time.Time) {
	s.Progress.Failures++
	s.Retries.fail(reason, now)
}
