package planner

import (
	"fmt"
	"sort"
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
	// Addresses has the healthy matches of each Discover= entry of its copies.
	Addresses map[string][]manifest.Address `json:"addresses,omitempty"`
	Loss      Loss                          `json:"loss,omitzero"`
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

// Version names a copy's content, with what the leader must know of it once the repository has moved on.
type Version struct {
	// Commit is the one that last changed Hash, so that other commits rewrite no assignment.
	Commit   string        `json:"commit"`
	Hash     string        `json:"hash"`
	Fence    time.Duration `json:"fence,omitempty"`
	BasePort int           `json:"basePort,omitempty"`
	Discover []string      `json:"discover,omitempty"`
}

func versionOf(content manifest.Content, commit string) Version {
	return Version{commit, content.Hash, content.Fence, content.Port, content.Discover}
}

// Copy is one unit in an assignment.
type Copy struct {
	Unit string `json:"unit"`
	Version
	Phase Phase `json:"phase"`
	Port  int   `json:"port,omitempty"`
	// Restart asks for a restart whenever it rises.
	Restart int64 `json:"restart,omitempty"`
	// Previous is the last good version of a copy that an unfinished rollout has changed.
	Previous *Version `json:"previous,omitempty"`
	// Excused marks such a copy that was broken before, so that its failure says nothing of the version.
	Excused bool `json:"excused,omitempty"`
	// Draining keeps its address out of all lists, ahead of a planned stop or restart.
	Draining bool `json:"draining,omitempty"`
	// From is the live machine that it is moving from, until it is healthy here and gone there.
	From string `json:"from,omitempty"`
	// Rooted marks a manual copy that may have left data on its machine.
	Rooted bool `json:"rooted,omitempty"`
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
	i, ok := sort.Find(len(a.Copies), func(i int) int { return strings.Compare(unit, a.Copies[i].Unit) })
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

// Rollout is an update that is under way, or that has failed.
type Rollout struct {
	// Families are the templates and plain units that it changes together.
	Families []string `json:"families"`
	// Good is a commit that has their last good version.
	Good string `json:"good"`
	// Restarts has the restarts that an operator asked for, by family or unit.
	Restarts map[string]int64 `json:"restarts,omitempty"`
	// Casualties are the machines that were lost while they tried the unproven version.
	Casualties []string `json:"casualties,omitempty"`
	Failure    *Failure `json:"failure,omitempty"`
}

// Failure is why a rollout has halted. Its content is quarantined for as long as the repository
// would give the same to the machine that it failed on.
type Failure struct {
	Unit       string `json:"unit"`
	Machine    string `json:"machine"`
	Commit     string `json:"commit"`
	Reason     string `json:"reason"`
	RolledBack bool   `json:"rolledBack,omitempty"`

	MachineID string            `json:"machineID,omitempty"`
	Metadata  manifest.Metadata `json:"metadata"`
	Hashes    map[string]string `json:"hashes"` // of the unit and those that changed with it
}

// Copy finds a unit's state; it is the zero value if the report has none.
func (r Report) Copy(unit string) CopyReport {
	i, ok := sort.Find(len(r.Copies), func(i int) int { return strings.Compare(unit, r.Copies[i].Unit) })
	if !ok {
		return CopyReport{}
	}
	return r.Copies[i]
}

func (f *Failure) String() string {
	outcome := "the update is halted"
	if f.RolledBack {
		outcome = "the update is rolled back"
	}
	return fmt.Sprintf("%s failed on %s at commit %.7s (%s), so %s; change the unit, or retry with `stewardd restart %[1]s`",
		f.Unit, f.Machine, f.Commit, f.Reason, outcome)
}
