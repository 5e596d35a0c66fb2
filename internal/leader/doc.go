// Package leader is what the machine that leads does: it accepts commits, keeps the cluster's clocks,
// asks the planner for the next step, and writes it.
//
// [Decide] makes every decision, and is pure. It goes through these stages, each with its own file.
//
//	absence.go   who has been lost, since when, and whether most went together
//	head.go      the epoch, and which commit is announced, accepted, held or rejected
//	decide.go    the planner's step, once the epoch's machines have gathered
//	outcomes.go  what has become of each accepted commit; blame.go finds the one at fault
//	tidy.go      runtime metadata and absent machines that have outlived their time
//	events.go    what there is to tell of it all
//	resign.go    whether another machine should lead
//
// The driver, in driver.go and poller.go, decides nothing. Whenever the store, a fetch or the time has
// news, it answers the decision's questions, writes its changes, logs its events and passes them to package
// recorder. The simulator drives the same decision through [Consult].
package leader
