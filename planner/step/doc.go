// Package step decides what may change now, on the way to where package place says that units belong.
//
// [Admit] says whether a commit may be applied at all. [Next] says which assignments may change now;
// package rollout decides their versions. Neither reads a clock, a disk or a network, and the order of
// their input never matters, so a preview shows exactly what the leader will do.
//
// A result is not permission to start anything: the caller must still hold the leadership when it
// writes, and the record of each machine that it writes to must be unchanged.
//
// # Holds and recovery
//
// forecast.go gives each copy a [Fate] under some repository. [Admit] compares the fates under a commit
// with those under the accepted one, and [Effects] lists them for `stewardd meta` and for the status.
// While the store recovers, recovery.go keeps every granted copy in Run, whatever the table below says.
//
// # A copy's phases
//
// assign.go gives each copy its next phase, and the reasons to wait are in wait.go. A copy becomes Absent
// by being left out: observe.go drops a confirmed stop, and work.go an unwanted preparation.
//
//	From             When                                                       To
//	Absent           it belongs here, and has a reason to wait                  Prepare
//	Absent, Prepare  it belongs here, and has no reason to wait                 Run
//	Prepare          it no longer belongs here                                  Absent
//	Prepare          the same, but it was adopted and is still installed        Leave
//	Run              it no longer belongs here, its successor is far enough     Leave
//	                 along, and its address is in no list; or its machine is
//	                 lost and it belongs elsewhere, unless it lingers
//	Leave            the lost machine's fence has been waited out               Gone
//	Leave, Gone      the machine reports the stop                               Absent
//	Leave, Gone      it belongs here again, and has no reason to wait           Run
//	Absent           the machine reports it, and the store has lost its         Run, Prepare
//	                 assignment or does not list it; see adopt, in observe.go   or Leave
//
// A unit that must never run twice has a reason to wait while any other machine has it in Run or
// Leave, or in Prepare and installed. A grant thus rests only on stops that the store already records,
// which makes any part of a step's writes safe by itself.
//
// While it is in Run, a copy can also be in any of these, each with its own fields of record.Copy.
//
//	State      Field            From                                    Until
//	on trial   Previous         a rollout changes it                    the rollout ends
//	watched    Watch            its rollout ends well                   5 minutes later, and it has run
//	moving     MovingFrom       it is placed away from a live copy      it is healthy here and gone there
//	draining   Draining         it is to stop or restart while listed   no consumer has its address
//	stopped    Stopped          it has a stop, and is in no list        the stop ends
//	replacing  ReplacesRunning  it succeeds a service that was running  it works here
//	lingering  Lingering        it is a good replica on a lost machine  its successor works
//	bound      KilledWithin     it is known to die with the guard       it is no longer fenced
//
// # A move's stages
//
// move.go makes these. They matter only between live machines: a failover waits for no turn.
//
//	queued     The new machine prepares. The old copy runs on until that is ready for it and its
//	           followers, no job among them is in a run, and the family's budget has room.
//	begun      The old copy is drained and stopped. A replica's successor is healthy first.
//	stalled    The successor is unhealthy or skipped. The family's other moves stay queued.
//
// # Jobs
//
// jobs.go merges what the machines know of jobs' runs and timers' triggers into the stored records, and
// gives each grant its part. The report that confirms a stop also has the last run, so the successor's
// grant never lacks it. runs.go has a move or a drain wait for a run under way.
//
// # Prerequisites
//
// prerequisites.go gives a copy a [model.Gate] while a unit in its WaitFor= is not done or healthy at the accepted
// version, and that version would be new to it. A first start then waits in Prepare, marked Unstarted. Any other
// copy is in a rollout, which has it keep, restart or fail over with the version that it has.
//
// # Drains and stops
//
// A machine that an operator drains is placed as one that Git drains, except that it keeps what fits nowhere else.
// discover.go takes the copies that stay there out of the lists. stops.go finds the copies that a stop takes
// down. They stay granted, keep their places, and take no part in rollouts.
//
// # Exclusions and origins
//
// Placement gets two things from the cluster's past, which the assignments keep. A machine is excluded
// for a unit that it has turned out not to run: trouble.go tells that from its report, and exclusion.go
// has the backoff. A copy's origins are the machines that failovers and drains took it from, and
// origin.go times their comebacks. Both go by the wall clock, so that they outlast a leader. So does flap.go,
// which takes the fenced units from a machine that is fenced over and over.
//
// # Artifacts
//
// Each machine fetches the accepted commit's artifacts for its copies, and for the units that placement makes it the
// standby of. artifacts.go keeps a running copy from its turn until its machine reports them. It also has a job
// that runs once wait, behind a gate, until some machine has the artifacts of each running unit that waits for it.
//
// # Data and renames
//
// holdings.go keeps the record of each machine's data. A unit's stores count as being on a machine from its
// grant there, or from when an operator's move there has withdrawn the old copy. Its data on other machines
// is then outdated, or released. predecessor.go has an added unit wait for the removed ones that it resembles.
//
// # Ties and upgrades
//
// The first release placed units with no regard to systemd's dependencies, and started handlers. waiver.go
// lets the copies that it has left running well stay as they are, and gives no copy a Use while it may lead.
//
// # A turn's stages
//
// A copy that cannot reload its addresses keeps those that it has until it is its turn to restart. turns.go
// makes the transitions. The copies that systemd restarts with it go through them too.
//
//	From                 When                                                      To
//	(none)               its lists differ, and the budgets have room               Withdrawing
//	(none), Withdrawing  the same, and no consumer that reloads has its address    Restarting
//	Restarting           it has loaded its lists, and is healthy                   (none)
//
// A turn changes no list of another copy that restarts for addresses, so turns always come to an end.
package step
