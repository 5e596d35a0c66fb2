package planner

import (
	"sort"
	"strings"
)

// Report is what one machine tells the leader.
type Report struct {
	// Epoch and Serial name the newest assignment that it has read.
	Epoch  int64 `json:"epoch"`
	Serial int64 `json:"serial"`
	// Seen is the store's epoch as the machine last read it, which tells a report from a restored one.
	Seen int64 `json:"seen"`
	// Commit is the last that it saw accepted. Like CopyReport.Version, it is there only while Seen
	// is not Epoch, for a store that has lost its memory.
	Commit string `json:"commit,omitempty"`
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

// Copy finds a unit's state; it is the zero value if the report has none.
func (r Report) Copy(unit string) CopyReport {
	i, ok := sort.Find(len(r.Copies), func(i int) int { return strings.Compare(unit, r.Copies[i].Unit) })
	if !ok {
		return CopyReport{}
	}
	return r.Copies[i]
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
	Health Health    `json:"health,omitempty"`
	// Port is the copy's, and Restart the latest that it has been through.
	Port    int      `json:"port,omitempty"`
	Restart int64    `json:"restart,omitempty"`
	Version *Version `json:"version,omitempty"`
	// Stale says that it has yet to load the assignment's addresses.
	Stale bool `json:"stale,omitempty"`
}

// Health is a machine's verdict on a copy. It is empty until there is one.
type Health string

// The verdicts.
const (
	Healthy   Health = "healthy"
	Unhealthy Health = "unhealthy"
)
