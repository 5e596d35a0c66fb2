package systemd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"steward/internal/record"
	"steward/manifest/unitfile"
)

// Unit is what systemd says of a unit. [Conn.List] fills in the first five fields, and the rest are read as needed.
type Unit struct {
	// Load, Active and Sub are its LoadState, ActiveState and SubState.
	Load, Active, Sub string
	// Job is the type of its pending job, if it has one.
	Job string
	// AwaitsShutdown says that the unit is active, and that its job is the stop of a shutdown, which has yet to
	// begin. It serves until then, however long a [Barrier] holds that up.
	AwaitsShutdown bool

	Run
	Definition
	History

	// ReloadResult is the result of a service's latest reload.
	ReloadResult string
	// Connections are the active instances of the service template of a socket with Accept=yes.
	Connections []string
	// Members are the units in a slice that are active or have a job.
	Members []string
	// Leftovers are the processes that a stop of the unit, or of its connections, has not ended.
	Leftovers Leftovers
}

// Run describes a unit's present or failed run.
type Run struct {
	// Invocation is the run's ID. It is empty while the unit is inactive.
	Invocation string
	// Began is when it began, in milliseconds since 1970. It is 0 unless [Conn.ReadBeginning] has been asked.
	Began int64
	// Result says how the run ended. It is set while the unit is failed or about to be restarted by Restart=.
	Result string
	// MainExit is how a service's main process ended. It is read along with Result.
	MainExit Exit
}

// Exit is how a process has ended. The zero value stands for one that has not, or that was never started.
type Exit struct {
	// Code is the si_code of its SIGCHLD, and Status its exit status or the signal that killed it.
	Code, Status int32
}

// IsSystemds reports whether the status is one of those with which systemd gives up before it has executed a program.
func (e Exit) IsSystemds() bool {
	const exited, lowest, highest = 1, 200, 245
	return e.Code == exited && e.Status >= lowest && e.Status <= highest
}

// Reason says how a main process has ended, if that is what gave a run its result. Otherwise it is zero.
func (e Exit) Reason(result string) record.Reason {
	const exited, killed, dumped = 1, 2, 3
	switch {
	case result == "exit-code" && e.Code == exited && e.Status != 0:
		return record.Reason{Code: record.ExitedWith, Count: int(e.Status)}
	case result == "signal" && e.Code == killed, result == "core-dump" && e.Code == dumped:
		return record.Reason{Code: record.KilledBy, Value: cmp.Or(unix.SignalName(unix.Signal(e.Status)), fmt.Sprint("signal ", e.Status))}
	}
	return record.Reason{}
}

// Definition is the part of a unit that only a daemon-reload changes.
type Definition struct {
	// Fragment and DropIns are the paths of the files that systemd has read.
	Fragment string
	DropIns  []string
	// RunsOnce marks a oneshot without RemainAfterExit=.
	RunsOnce bool
	// TriggeredBy lists the timers, sockets and paths that start it, and Triggers what a socket starts.
	TriggeredBy []string
	Triggers    []string
}

// History is what signals have told of a unit's latest run. It cannot be asked for, since systemd
// unloads an inactive unit at once. It is empty for what happened while no [Monitor] was listening.
type History struct {
	// JobFailure is the result of a start job that did not succeed.
	JobFailure string
	// StoppedByJob says that a job took the unit down, so it did not end by itself.
	StoppedByJob bool
	// ConditionFailed says that a Condition…= was false.
	ConditionFailed bool
	// LastResult is a service's latest Result.
	LastResult string
	// LastExit is how its main process ended then.
	LastExit Exit
	// EndedRun is the ID of the latest run, if that has ended with no failure. [Conn.ReadEndedRun] can add to it.
	EndedRun string
	// Crashes counts the ends of runs that Restart= caught, over all runs. CrashResult and CrashExit are of the last.
	Crashes     int
	CrashResult string
	CrashExit   Exit
}

func isDown(activeState string) bool { return activeState == "inactive" || activeState == "failed" }

// Down reports whether the unit is inactive or failed.
func (u Unit) Down() bool { return isDown(u.Active) }

// Failed reports whether the unit is in systemd's failed state.
func (u Unit) Failed() bool { return u.Active == "failed" }

// Idle reports whether the unit is down and has no job, so that it will stay down.
func (u Unit) Idle() bool { return u.Down() && u.Job == "" }

// Up reports whether the unit has finished starting, and nothing is taking it down.
func (u Unit) Up() bool {
	return !u.Down() && u.Active != "activating" && u.Active != "deactivating" && (!u.Ending() || u.AwaitsShutdown)
}

// Steady reports whether the unit is active, and is neither reloading nor has a job.
func (u Unit) Steady() bool { return u.Active == "active" && u.Job == "" }

// Ending reports whether a job is taking the present run down.
func (u Unit) Ending() bool { return u.Job == "stop" || u.Job == "restart" }

// AutoRestarting reports whether the unit is waiting for its own Restart=.
func (u Unit) AutoRestarting() bool { return strings.HasPrefix(u.Sub, "auto-restart") }

// LatestRun is the ID of the present or failed run, or else of one that has ended well. It is empty if none is known.
func (u Unit) LatestRun() string {
	if u.Active == "inactive" {
		return u.EndedRun
	}
	return u.Invocation
}

// HasFailedRun reports whether the latest run has failed, and no other has begun.
func (u Unit) HasFailedRun() bool { return u.Result != "" && u.Result != "success" }

// MayHaveFailedToExecute reports whether the latest run has failed in a way that a failure to execute a command would.
func (u Unit) MayHaveFailedToExecute() bool {
	fits := u.Result == "exit-code" || u.Result == "resources" || u.Result == "start-limit-hit"
	return fits && (u.MainExit == Exit{} || u.MainExit.IsSystemds())
}

// WasKeptFromStarting reports whether the latest start has failed on another unit or an assertion, and so had no run.
func (u Unit) WasKeptFromStarting() bool {
	return u.JobFailure == "dependency" || u.JobFailure == "assert"
}

// RunsEnd reports whether the unit's runs are meant to end by themselves: it is a oneshot, or a timer starts it.
func (u Unit) RunsEnd() bool { return u.RunsOnce || hasTimer(u.TriggeredBy) }

// IsRunOf reports whether the run of an earlier reading is still under way.
func (u Unit) IsRunOf(earlier Unit) bool {
	return !u.Down() && u.Invocation != "" && u.Invocation == earlier.Invocation
}

func hasTimer(triggers []string) bool {
	return slices.ContainsFunc(triggers, func(name string) bool { return unitfile.KindOf(name) == unitfile.Timer })
}
