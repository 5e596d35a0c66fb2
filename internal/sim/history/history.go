// Package history is the record of a simulated cluster's life, and the checkers that judge it: one
// for each promise in docs/architecture.md. The checkers know nothing of how steward works.
package history

import (
	"fmt"
	"time"

	"steward/internal/record"
)

// History is all that happened. Its times count from the start.
type History struct {
	// Each list is in the order of the beginnings.
	Runs     []Run
	Deeds    []Deed
	Updates  []Update
	Reloads  []Reload
	Writes   []Write
	Rounds   []Round
	Releases []*Release

	Deliveries []Delivery
	Promotions []Promotion

	Data Data
	// Setbacks has the times at which a run crashed or a start was skipped.
	Setbacks []time.Duration
}

// Round returns the round that is being played.
func (h *History) Round() *Round { return &h.Rounds[len(h.Rounds)-1] }

// Converged reports whether the last round has ended as it should, so that it makes sense to play on.
func (h *History) Converged() bool { return h.Round().Unsettled == "" }

// Run is one life of a unit's process.
type Run struct {
	Unit, Machine, Hash string
	// OneCopy marks a unit that must never run twice. Token is the fencing token that it started with.
	OneCopy bool
	Token   int64
	// Bound says that it began bound to the guard.
	Bound bool

	// To means nothing until Ended.
	From, To time.Duration
	Ended    bool
	// Up is when it began to serve. It is 0 if it never did.
	Up time.Duration
	// EndedBy is set once something has begun to end it, at Stopping. Following is the assignment that its
	// machine held at that moment.
	EndedBy   Ending
	Stopping  time.Duration
	Following AssignmentID
	// WasServing says that it served at that moment, and Listed that a balancer still had its address.
	WasServing, Listed bool
	// PulledIn says that systemd started it for a unit that requires it.
	PulledIn bool
}

func (r Run) copyID() record.CopyID { return record.CopyID{Unit: r.Unit, Machine: r.Machine} }

func (r Run) String() string {
	until := "on"
	if r.Ended {
		until = fmt.Sprintf("to %.3f (%s)", r.To.Seconds(), r.EndedBy)
	}
	return fmt.Sprintf("%s/%.4s on %s from %.3f %s", r.Unit, r.Hash, r.Machine, r.From.Seconds(), until)
}

// Ending is what ends a run.
type Ending string

// The endings that steward brings about.
const (
	Withdrawn Ending = "withdrawn"
	Restarted Ending = "restarted"
	// Released is for a unit that is no longer to be launched.
	Released Ending = "released"
	// Suspended is for a unit that an operator has stopped for a while.
	Suspended Ending = "stopped by an operator"
	// Readdressed is a restart for the addresses that the unit discovers.
	Readdressed Ending = "restarted for addresses"
	// Propagated is for a unit that systemd stops along with one that steward stops or restarts.
	Propagated Ending = "stopped with a unit that it needs"
)

// BySteward reports whether steward chose the moment of an ending.
func (e Ending) BySteward() bool {
	return e == Withdrawn || e == Restarted || e == Released || e == Suspended || e == Readdressed || e == Propagated
}

// The endings that befall a run.
const (
	Exited Ending = "exited"
	Fenced Ending = "fenced"
	// Unloaded is for a slice whose files are removed.
	Unloaded Ending = "unloaded"
	// Dragged is for a unit that systemd stops along with one that has met any of the others.
	Dragged  Ending = "dragged down"
	ByHand   Ending = "stopped by hand"
	ShutDown Ending = "shut down"
	PowerOff Ending = "power off"
)

// AssignmentID names one assignment.
type AssignmentID struct {
	Machine       string
	Epoch, Serial int64
}

// Write is one change of one key in the store.
type Write struct {
	At  time.Duration
	Key record.Key
	// QuotesFile says that the value has text from a file of the repository.
	QuotesFile bool
	// AcceptsInvalid says that it is a head whose accepted commit is invalid.
	AcceptsInvalid bool
	// AcceptsInPause says that it is a head which accepts another commit while the cluster is paused.
	AcceptsInPause bool
	// BuriesLiving says that it is an assignment which newly takes a copy for dead, although its machine holds a lease.
	BuriesLiving bool
	// EndsWatch says that it is an assignment which differs from the one before only in the versions that copies could go back to.
	EndsWatch bool
	// Assignment is set if it is one.
	Assignment AssignmentID
}

// Kind is a kind of round.
type Kind string

// The kinds of round.
const (
	// Storm has overlapping faults and commands of every kind.
	Storm Kind = "storm"
	// Breeze has only what must stop, move and restart nothing.
	Breeze Kind = "breeze"
	// Releases has commits and commands, one at a time, and no fault.
	Releases Kind = "releases"
	// Outage has the loss of one host, or of most, in a cluster that is otherwise calm.
	Outage Kind = "outage"
)

// Round is some faults and commands, their end, and the calm after them.
type Round struct {
	Kind Kind
	// The cluster has converged at Calm, and the round ends at To.
	From, Calm, To time.Duration

	// Edited has the families that a commit changed or an operator restarted.
	Edited []string
	// EditedAll says that metadata which any unit may read has changed.
	EditedAll bool
	// Rewound says that the store went back to an earlier commit and earlier requests.
	Rewound bool
	// Cloned are the machines whose clones ran among other faults.
	Cloned []string
	// Stranded are the copies that had to fail over in an outage, and ran nowhere at its end.
	Stranded []string
	// Hasty are the runs that began in the first minute after most hosts were lost.
	Hasty []Run
	// Unsafe says what a reboot would have harmed, at a moment when a drain called it safe.
	Unsafe []string

	// Unsettled says why the cluster did not converge. It is empty if it did.
	Unsettled string
	// Wanted are the copies that the status shows in the calm, and Found those that the hosts have. Each is
	// "unit/hash on machine", and both are sorted.
	Wanted, Found []string
	// Trespasses are the copies that were granted, in the calm, to a host that has a unit of that name.
	Trespasses []string
	// Unexplained are the units that a status ever showed as nowhere, waiting or broken with no reason.
	Unexplained []string
}
