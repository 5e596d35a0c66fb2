package planner

import (
	"maps"
	"slices"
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

// same reports whether a stored assignment says all that the next would.
func (a Assignment) same(next Assignment) bool {
	return a.Serial != 0 && a.Loss.Noticed.Equal(next.Loss.Noticed) && a.Loss.Mass == next.Loss.Mass &&
		maps.Equal(a.Metadata, next.Metadata) && maps.EqualFunc(a.Addresses, next.Addresses, slices.Equal) &&
		slices.EqualFunc(a.Copies, next.Copies, Copy.same)
}

func (c Copy) same(d Copy) bool {
	return c.Unit == d.Unit && c.Hash == d.Hash && c.Phase == d.Phase && c.Port == d.Port && c.Restart == d.Restart &&
		(c.Previous == nil) == (d.Previous == nil) && c.Excused == d.Excused && c.Draining == d.Draining && c.From == d.From &&
		c.Rooted == d.Rooted && c.Withdrawn == d.Withdrawn && c.Token == d.Token && c.Guard == d.Guard && maps.Equal(c.Resources, d.Resources)
}
