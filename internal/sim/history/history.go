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
	// Runs and Writes are in the order of their beginnings.
	Runs   []Run
	Writes []Write
	Rounds []Round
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
	// Faulty marks a version that cannot become healthy.
	Faulty bool

	// To means nothing until Ended.
	From, To time.Duration
	Ended    bool
	// EndedBy is set once something has begun to end it. Following is the assignment that its machine
	// held at that moment.
	EndedBy   Ending
	Following AssignmentID
	// Listed says that a balancer still had its address at that moment.
	Listed bool
}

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
	Fenced    Ending = "fenced"
)

// The endings that befall a run.
const (
	Exited   Ending = "exited"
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
	// Release has one commit, previewed and then pushed, and no fault.
	Release Kind = "release"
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
	// Rewound says that the store went back to an earlier commit and earlier requests.
	Rewound bool
	// Preview is set in a release.
	Preview *Preview
	// Stranded are the copies that had to fail over in an outage, and ran nowhere at its end.
	Stranded []string
	// Hasty are the runs that began in the first minute after most hosts were lost.
	Hasty []Run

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

// Preview is what `stewardd plan --live` said of a commit, beside what then happened.
type Preview struct {
	Said, Happened Outcome
	// From and To bound the commit's rollout.
	From, To time.Duration
	// Before is how many copies there were before it. Approved says that its message lets it remove any number.
	Before   int
	Approved bool
	// Allowance is how many copies of the family that it edits may be down or unproven at once.
	// HealthyAfter is how long a new run is unproven.
	Allowance    int
	HealthyAfter time.Duration
	// NotRolledBack are the copies that had to go back to their last good version, and had not at To.
	NotRolledBack []string
}

// Outcome is what a commit does. Its copies are "unit on machine", and are sorted.
type Outcome struct {
	Held              bool
	Placed, Restarted []string
}
