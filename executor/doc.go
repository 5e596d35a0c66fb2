// Package executor makes systemd run what this machine should, and reports what systemd says back.
//
// It is level-triggered. A new [Goal], a signal from systemd or a changed file only wakes a loop,
// which compares the goal, the record of what steward has installed, and systemd's state.
// The loop queues jobs and never waits for one, so a slow unit holds up no other.
//
// A unit that a goal drops stays in [Status] until it is stopped and systemd no longer has its
// files. Once Status carries that goal's serial without the unit, it may be started elsewhere.
//
// This package is the driver. The packages beneath it do not import it:
//
//   - decide says what to do next for each copy, and does no I/O;
//   - artifact downloads and keeps what Artifact= names, and has images pulled;
//   - podman runs the host's Podman, to generate the services of Quadlet files and to pull images;
//   - install keeps the files that steward owns, and the record of them;
//   - preflight looks at the host for what keeps a command from being executed, and at what systemd is too old for;
//   - systemd is the D-Bus client.
//
// What a change does to a copy is decided by [steward/manifest.Diff], which plan uses too.
//
// # The phases of a unit on a host
//
// A copy's [decide.Phase] is not stored. Each pass works it out from the goal, the record and systemd,
// so a new stewardd carries on where the last one stopped. The first row that fits is the phase.
//
//	Phase       It means                              steward             Next
//	----------  ------------------------------------  ------------------  ---------------------------------
//	Leaving     The goal has dropped the copy.        withdraws it        The copy is gone.
//	Displaced   The host has a unit of this name.     withdraws it, but   New or Changed, when the host's
//	                                                  stops no run        unit goes or TakeOver= is set.
//	Obstructed  The content is invalid, the host      waits; tries the    New or Changed, when the cause
//	            runs such a unit, or a write or       write or reload     has gone.
//	            daemon-reload has just failed.        again after 2 s
//	NoContent   There is no content and no record.    waits               New, when the content comes.
//	New         There is no record.                   installs            Down or StandingBy; Written if
//	                                                                      systemd knew the name already.
//	Changed     The record or the files differ from   installs            Written; a later row at once if
//	            what is wanted.                                           no unit file had to change.
//	Written     systemd has not read the files.       reloads systemd     A later row.
//	Unloadable  systemd refuses the files.            waits               Changed, with other content.
//	KeptStopped An operator has stopped it. A run is  bars and stops it   A later row, when the stop ends.
//	            stopped before any file is changed.
//	Releasing   steward launched it, and it is no     stops it            StandingBy, or Finished.
//	            longer to be launched; its attempt
//	            is called off; or Restart= would
//	            repeat a start that was skipped.
//	Outdated    The run is older than the version or  restarts it         Active or StandingBy.
//	            a request for a restart, and is not
//	            a triggered job's.
//	Refreshing  The run has yet to load new files.    refreshes it        Active or StandingBy; Refreshing
//	                                                                      again if the reload fails.
//	StandingBy  It is for others to start.            clears an older     Down or Active, when it is to be
//	                                                  content's failure   launched.
//	Finished    A oneshot has run to its end.         waits               Down, after a change or a request
//	                                                                      for a restart.
//	Active      It is active, or has a job.           waits               Finished, Skipped or Down, when
//	                                                                      the run ends.
//	GivenUp     Its one run has begun, and has not    waits               As for Finished.
//	            succeeded; it has Restart=no.
//	Skipped     A condition was not met.              waits               As for Finished.
//	Down        It is down, and is to be launched or  starts it           Active or StandingBy.
//	            is a job that is asked for a run.
//
// To withdraw a copy, steward bars it from starting, stops it or lets it finish, removes its files, clears its failed state,
// reloads systemd, starts the host's original if that had been active, and deletes the record. The files of a one-copy
// unit that is leaving stay until its cgroup is empty, and what is in it after its stop timeout is killed.
// A service that is barred and left running also loses its Restart=, which gets past the bar from systemd 254 on.
//
// A start, restart or refresh waits out the backoff after a failure, and is not made while the copy is on hold
// or a required glob has no match. A start also waits for the units that the copy is bound to.
// If the goal's content cannot have its secrets, its shipped paths or its artifacts, would go untried and cannot start, or needs a newer systemd,
// the installed content goes through the phases in its place. A slice is never restarted, nor stopped while it has members.
//
// A copy reports a [record.CopyState], which is coarser than its phase:
//
//	Stopping  Leaving.
//	Blocked   Displaced or Obstructed; any phase that a hold or a glob keeps from acting; refused content.
//	Failed    Unloadable; GivenUp; any phase in which the latest start, run or refresh has failed, or crashes repeat.
//	Stopped   KeptStopped, once the unit is down.
//	Done      Finished.
//	Loaded    Skipped; StandingBy while the unit is down.
//	Running   Active, Refreshing or StandingBy while the unit is up.
//	Pending   All else.
//
// # What the record remembers
//
// systemd cannot tell everything that the phase depends on, so [install.Progress] has five small machines.
//
//	Definition  Event                                                 Becomes
//	Current     a unit file is written or removed                     Stale
//	Stale       systemd is reloaded                                   Current
//
//	Duty        Event                                                 Becomes
//	None        steward starts a unit that is to be launched, finds   Launched
//	            it active, or takes over a run of the host's
//	Launched    the unit is down, and no longer to be launched        None
//
//	Attempt     Event                                                 Becomes
//	any         systemd accepts a start, restart or refresh           Started
//	any         a oneshot is about to be started                      Started
//	Started     it is found idle, with its ticket unused              None
//	None,       a unit that is to be launched is found active         Started
//	Skipped
//	Started     a oneshot ends well                                   Finished
//	Started     a condition is not met                                Skipped
//	Started     the run fails, exits or is stopped; the version       None
//	            changes
//	any         a restart is asked for; a change restarts or          None
//	            reloads a unit that is down; it is released or
//	            withdrawn
//	any         a rollback returns a job to a finished version        CalledOff
//	None        the cluster knows that the version has succeeded      Finished
//	CalledOff   the unit is inactive, and has no job                  Finished
//
//	Execution    Event                                                Becomes
//	any          other content comes that only a new run can try      Untried; Executed if it has a Past
//	Untried      a start ends with no run, or a run fails while       NotExecuted
//	             none of its commands can be executed
//	NotExecuted  a restart is asked for, or State= changes            Untried
//	any          any other run is seen                                Executed
//
//	Refresh     Event                                                 Becomes
//	None        the files change, and the run is to load them         Owed
//	Owed        systemd accepts the job                               UnderWay
//	UnderWay    the job ends well                                     None
//	UnderWay    the reload fails                                      Owed
//	UnderWay    the files change again                                OwedAgain
//	OwedAgain   the job ends                                          Owed
//	any         the run ends                                          None
package executor
