package planner

import (
	"slices"
	"strings"
	"time"

	"steward/manifest"
)

// Assignment is what the leader tells one machine.
type Assignment struct {
	Epoch int64 `json:"epoch"`
	// Serial rises with every change. It is 0 for a machine that has no assignment, which is
	// never the same as an empty one.
	Serial   int64             `json:"serial"`
	Metadata manifest.Metadata `json:"metadata"`
	Copies   []Copy            `json:"copies"` // by unit
	Loss     Loss              `json:"loss,omitzero"`
}

// Loss is what the leader knows of a machine's absence.
type Loss struct {
	// Noticed is for display: waits run on the leader's own monotonic clock.
	Noticed time.Time `json:"noticed"`
	// Mass marks a machine that vanished with most others, which is more likely the network.
	Mass bool `json:"mass,omitempty"`
}

// Phase is a copy's place in a hand-over.
type Phase string

// The phases, in the order that a copy passes through them.
const (
	Prepare Phase = "prepare" // get the content, and start nothing
	Run     Phase = "run"
	Leave   Phase = "leave" // withdrawn; it may be running until the machine confirms the stop
	Gone    Phase = "gone"  // withdrawn, and certainly dead because its guard was waited out
)

// Copy is one unit in an assignment.
type Copy struct {
	Unit string `json:"unit"`
	// Commit is the one that last changed Hash, so that other commits rewrite no assignment.
	Commit string `json:"commit"`
	Hash   string `json:"hash"`
	Phase  Phase  `json:"phase"`
	// Withdrawn is the first serial that told the machine to stop it.
	Withdrawn int64 `json:"withdrawn,omitempty"`
	// Token is the fencing token. Only a copy that must never run twice has one.
	Token int64 `json:"token,omitempty"`
	// Guard is how long the copy can outlive its machine's guard; 0 unless it is known to be fenced.
	Guard     time.Duration      `json:"guard,omitempty"`
	Resources manifest.Resources `json:"resources,omitempty"`
}

// Copy finds a unit's copy.
func (a Assignment) Copy(unit string) (Copy, bool) {
	i, ok := slices.BinarySearchFunc(a.Copies, unit, func(c Copy, unit string) int { return strings.Compare(c.Unit, unit) })
	if !ok {
		return Copy{}, false
	}
	return a.Copies[i], true
}

// Exclusive lists the copies that must never run twice and may still be running.
func (a Assignment) Exclusive() []string {
	var units []string
	for _, c := range a.Copies {
		if c.Token != 0 && (c.Phase == Run || c.Phase == Leave) {
			units = append(units, c.Unit)
		}
	}
	return units
}

// Report is what one machine tells the leader.
type Report struct {
	// Epoch and Serial name the newest assignment that it has read.
	Epoch  int64 `json:"epoch"`
	Serial int64 `json:"serial"`
	// Acted says that Copies is complete for that assignment: a unit that is absent is stopped.
	Acted  bool         `json:"acted"`
	Copies []CopyReport `json:"copies"` // by unit
	// Fencing says that it binds fenced copies to the guard. A lone machine does not.
	Fencing bool `json:"fencing,omitempty"`
	// Foreign lists the repository's unit names that the host has of its own.
	Foreign []string `json:"foreign,omitempty"`
	// Problem says why it cannot get the accepted commit.
	Problem string `json:"problem,omitempty"`
}

// CopyState is how far a machine has got with a copy.
type CopyState string

// The states of a copy. With Ready and Missing nothing is installed.
const (
	Ready    CopyState = "ready"
	Missing  CopyState = "missing"
	Pending  CopyState = "pending"
	Running  CopyState = "running"
	Loaded   CopyState = "loaded"
	Done     CopyState = "done"
	Failed   CopyState = "failed"
	Blocked  CopyState = "blocked"
	Stopping CopyState = "stopping"
)

// Installed reports whether systemd has the copy, so that it may be running.
func (s CopyState) Installed() bool { return s != "" && s != Ready && s != Missing }

// Well reports whether the copy is as it should be.
func (s CopyState) Well() bool { return s == Running || s == Loaded || s == Done }

// CopyReport is the state of one copy.
type CopyReport struct {
	Unit   string    `json:"unit"`
	Hash   string    `json:"hash,omitempty"`
	State  CopyState `json:"state"`
	Load   string    `json:"load,omitempty"`
	Active string    `json:"active,omitempty"`
	Sub    string    `json:"sub,omitempty"`
	Reason string    `json:"reason,omitempty"`
}

// Copy finds a unit's state; it is the zero value if the report has none.
func (r Report) Copy(unit string) CopyReport {
	i, ok := slices.BinarySearchFunc(r.Copies, unit, func(c CopyReport, unit string) int { return strings.Compare(c.Unit, unit) })
	if !ok {
		return CopyReport{}
	}
	return r.Copies[i]
}
