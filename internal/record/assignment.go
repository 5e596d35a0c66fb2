package record

import (
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"steward/manifest"
	"steward/manifest/metadata"
	"steward/manifest/template"
)

// Assignment is what the leader tells one machine.
type Assignment struct {
	Epoch int64 `json:"epoch"`
	// Serial is at least 1, and rises with every change.
	Serial   int64             `json:"serial"`
	Metadata metadata.Metadata `json:"metadata"`
	// Copies is sorted by unit.
	Copies []Copy `json:"copies"`
	// Addresses has the healthy matches of each Discover= entry of its copies.
	Addresses Addresses      `json:"addresses,omitempty"`
	Loss      Loss           `json:"loss,omitzero"`
	Shutdown  ShutdownAnswer `json:"shutdown,omitzero"`
	// Exclusions and Comeback are the leader's notes on the machine. Exclusions is sorted by unit.
	Exclusions []Exclusion `json:"exclusions,omitempty"`
	Comeback   Comeback    `json:"comeback,omitzero"`
	// Holdings repeats the record of the machine's data, so that the machine can tell a store that has lost it.
	Holdings Holdings `json:"holdings,omitempty"`
	// Standby names the units that would fail over to the machine, and whose artifacts it is therefore to fetch. It is sorted.
	Standby []string `json:"standby,omitempty"`
	// StandbyCommits has, for each of those units that would come with other artifacts than the accepted commit
	// gives it, the commit that names them. The machine fetches those too.
	StandbyCommits map[string]string `json:"standbyCommits,omitempty"`
	// KnowsTies is set by a leader that places units by their ties. One that does not drops it.
	KnowsTies bool `json:"knowsTies,omitempty"`
}

// Addresses has a list for each of some entries of Discover=.
type Addresses map[string][]template.Address

// Equal reports whether the lists are the same.
func (a Addresses) Equal(b Addresses) bool { return maps.EqualFunc(a, b, slices.Equal) }

// AddressesOf returns the lists that one of the assignment's copies takes its own from.
func (a Assignment) AddressesOf(c Copy) Addresses {
	if c.Addresses != nil {
		return c.Addresses
	}
	return a.Addresses
}

// MetadataOf returns the metadata that the templates of one of the assignment's copies get.
func (a Assignment) MetadataOf(c Copy) metadata.Metadata {
	if c.Reads != nil {
		return c.Reads
	}
	return a.Metadata
}

// Exists tells an assignment, even one with no copies, from the zero value that stands for none.
func (a Assignment) Exists() bool { return a.Serial != 0 }

// Copy finds a unit's copy.
func (a Assignment) Copy(unit string) (Copy, bool) { return FindCopy(a.Copies, unit) }

// FindCopy finds a unit's copy in a list that is sorted by unit.
func FindCopy(copies []Copy, unit string) (Copy, bool) {
	i, found := sort.Find(len(copies), func(i int) int { return strings.Compare(unit, copies[i].Unit) })
	if !found {
		return Copy{}, false
	}
	return copies[i], true
}

// Exclusive lists the units that must never run twice and that the machine may still be running.
func (a Assignment) Exclusive() []string {
	var units []string
	for _, c := range a.Copies {
		if c.Exclusive() && c.Phase.MayRun() {
			units = append(units, c.Unit)
		}
	}
	return units
}

// SameOrders reports whether two assignments differ in nothing but their epochs and serials.
func (a Assignment) SameOrders(b Assignment) bool {
	return a.Loss.Noticed.Equal(b.Loss.Noticed) && a.Loss.Mass == b.Loss.Mass && a.Shutdown == b.Shutdown && a.KnowsTies == b.KnowsTies &&
		maps.Equal(a.Metadata, b.Metadata) && a.Addresses.Equal(b.Addresses) &&
		slices.EqualFunc(a.Exclusions, b.Exclusions, Exclusion.Equal) && a.Comeback.Equal(b.Comeback) && slices.Equal(a.Holdings, b.Holdings) &&
		slices.Equal(a.Standby, b.Standby) && maps.Equal(a.StandbyCommits, b.StandbyCommits) && slices.EqualFunc(a.Copies, b.Copies, Copy.Equal)
}

// SameWork reports whether two assignments have a machine run the same things. Unlike SameOrders, it passes over
// the leader's own notes, in which releases differ.
func (a Assignment) SameWork(b Assignment) bool {
	sameWork := func(c, d Copy) bool {
		return c.Unit == d.Unit && c.Hash == d.Hash && c.Phase == d.Phase && c.Port == d.Port && c.Restart == d.Restart &&
			c.Draining == d.Draining && c.Stopped == d.Stopped && c.OnTrial() == d.OnTrial()
	}
	return a.Exists() == b.Exists() && maps.Equal(a.Metadata, b.Metadata) && a.Addresses.Equal(b.Addresses) && slices.EqualFunc(a.Copies, b.Copies, sameWork)
}

// Loss is what the leader knows of a machine's absence. It is zero while the machine is alive.
type Loss struct {
	// Noticed is for display. Waits run on the leader's own monotonic clock.
	Noticed time.Time `json:"noticed"`
	// Mass is set if the machine vanished with most others, which is more likely the network's fault.
	Mass bool `json:"mass,omitempty"`
}

// Phase is a copy's place in a hand-over. Package step has the table of transitions.
type Phase string

// The phases, in the order in which a copy passes through them.
const (
	// Absent is the phase of the zero Copy, which stands for a unit that the assignment does not list.
	Absent Phase = ""
	// Prepare tells the machine to get the content and to start nothing.
	Prepare Phase = "prepare"
	// Run grants the copy to the machine.
	Run Phase = "run"
	// Leave withdraws the copy. It may be running until the machine confirms the stop.
	Leave Phase = "leave"
	// Gone marks a withdrawn copy that is certainly dead, because its machine's guard was waited out.
	Gone Phase = "gone"
)

// MayRun reports whether a copy in this phase may have a running process.
func (p Phase) MayRun() bool { return p == Run || p == Leave }

// Withdrawn reports whether the machine has been told to stop the copy.
func (p Phase) Withdrawn() bool { return p == Leave || p == Gone }

// NeedsContent reports whether the machine must get the copy's content.
func (p Phase) NeedsContent() bool { return p == Prepare || p == Run }

// Version names a copy's content, with what the leader must know of it once the repository has moved on.
type Version struct {
	// Commit is the one that last changed Hash, so that other commits rewrite no assignment.
	Commit string `json:"commit"`
	Hash   string `json:"hash"`
	// Fence is how long the content may take to stop once the guard has ended. Only fenced content has one.
	Fence    time.Duration `json:"fence,omitempty"`
	BasePort int           `json:"basePort,omitempty"`
	Discover []string      `json:"discover,omitempty"`
	// RestartsWith has the names and globs of the units that systemd restarts or stops it with.
	RestartsWith []string `json:"restartsWith,omitempty"`
	// Conflicts has the names of the units that systemd stops when it starts, and whose start stops it.
	Conflicts []string `json:"conflicts,omitempty"`
	// RestartsForAddresses is set for content that discovers addresses and cannot reload them.
	RestartsForAddresses bool `json:"restartsForAddresses,omitempty"`

	// Reads is the metadata that the content's templates get, in place of the assignment's. It is nil if
	// they read none, or if the machine does not support [PinnedInputs].
	Reads metadata.Metadata `json:"reads,omitzero"`
	// Filling tells apart the results that one content has given on a machine, as Reads changed. The first has none.
	Filling string `json:"filling,omitempty"`
	// Shared has a short digest of each part of the content that other units may have too, such as a drop-in.
	Shared  []string `json:"shared,omitempty"`
	RunOnce RunOnce  `json:"runOnce,omitzero"`
	// Ciphertexts is a short digest of the content's encrypted secrets. It is empty if there are none.
	Ciphertexts string `json:"ciphertexts,omitempty"`
	// Artifacts is the label of the content's artifacts. It is empty if there are none.
	Artifacts string `json:"artifacts,omitempty"`
	// Marks has a short digest of each command line and port of content that must never run twice.
	Marks []string `json:"marks,omitempty"`
}

// Same reports whether two versions give a copy the same unit and the same files.
func (v Version) Same(w Version) bool { return v.Hash == w.Hash && v.Filling == w.Filling }

// Fenced reports whether the content is to be bound to the guard.
func (v Version) Fenced() bool { return v.Fence != 0 }

// Equal reports whether two versions agree in every field.
func (v Version) Equal(w Version) bool {
	return v.Same(w) && v.Commit == w.Commit && v.Ciphertexts == w.Ciphertexts && v.Fence == w.Fence && v.BasePort == w.BasePort &&
		slices.Equal(v.Discover, w.Discover) && slices.Equal(v.RestartsWith, w.RestartsWith) && v.RestartsForAddresses == w.RestartsForAddresses &&
		(v.Reads == nil) == (w.Reads == nil) && maps.Equal(v.Reads, w.Reads) && slices.Equal(v.Shared, w.Shared) && v.RunOnce == w.RunOnce &&
		slices.Equal(v.Marks, w.Marks) && slices.Equal(v.Conflicts, w.Conflicts) && v.Artifacts == w.Artifacts
}

// Copy is one unit in an assignment.
type Copy struct {
	Unit string `json:"unit"`
	Version
	Phase Phase `json:"phase"`
	Port  int   `json:"port,omitempty"`
	// Use says what other units make of it, which its hash does not cover.
	Use manifest.Use `json:"use,omitzero"`
	// Waived names the units whose ties and rivalries with it do not count, since it ran well before they did.
	// A handler's own name means that it goes on running as a service.
	Waived []string `json:"waived,omitempty"`
	// Restart asks for one restart whenever it rises.
	Restart int64 `json:"restart,omitempty"`
	Trial
	// Watch outlasts the trial of a version that may yet fail.
	Watch *Watch `json:"watch,omitempty"`
	// Addresses, unless it is nil, is what the copy discovers in place of the assignment's addresses.
	Addresses Addresses `json:"addresses,omitempty"`
	// Turn says how far the copy has got with a restart for other addresses.
	Turn Turn `json:"turn,omitempty"`
	// Draining keeps the copy's address out of every list, ahead of a planned stop or restart.
	Draining bool `json:"draining,omitempty"`
	// Stopped has the machine keep the copy installed, and stop it. Its address is in no list.
	Stopped bool `json:"stopped,omitempty"`
	// MovingFrom is the live machine that the copy is moving from, until it is healthy here and gone there.
	MovingFrom string `json:"from,omitempty"`
	// MovingTo is where the old copy of a planned move was last to go, so that it stays if that machine is lost.
	MovingTo string `json:"to,omitempty"`
	// Origins are the machines that failovers and drains took the copy from, the latest first.
	Origins []string `json:"origins,omitempty"`
	// ReplacesRunning is set while the copy takes over from a service that was running, and has yet to work itself.
	ReplacesRunning bool `json:"replacesRunning,omitempty"`
	// Tolerates names what the unit has run without, for want of a newer systemd. No machine refuses it for those.
	Tolerates []string `json:"tolerates,omitempty"`
	// Lingering is set for a replica that has failed over, and is still granted here until its successor works.
	Lingering bool `json:"lingering,omitempty"`
	// Added is set while a one-copy unit that is new, and does not move or fail over, is being prepared.
	Added bool `json:"added,omitempty"`
	// Unstarted is set while a copy that WaitFor= bears on is being prepared for its unit's first start. Its version
	// is then none that the unit has run.
	Unstarted bool `json:"unstarted,omitempty"`
	// HasLocalData is set for a Failover=manual copy that may have left data on its machine.
	HasLocalData bool `json:"rooted,omitempty"`
	// WithdrawnAt is the serial of the first assignment that told the machine to stop the copy.
	WithdrawnAt int64 `json:"withdrawn,omitempty"`
	Fencing
	Job       JobOrders          `json:"job,omitzero"`
	Resources metadata.Resources `json:"resources,omitempty"`
}

// CopyID names a unit on a machine.
type CopyID struct {
	Unit    string `json:"unit"`
	Machine string `json:"machine"`
}

// MayLackData reports whether the copy is a manual unit's first on its machine, and is not yet known to have started.
func (c Copy) MayLackData() bool { return c.Exclusive() && !c.Fenced() && !c.HasLocalData }

// Equal reports whether two copies agree in every field.
func (c Copy) Equal(d Copy) bool {
	return c.Unit == d.Unit && c.Version.Equal(d.Version) && c.Phase == d.Phase && c.Port == d.Port && c.Restart == d.Restart &&
		slices.Equal(c.Tolerates, d.Tolerates) && c.Stopped == d.Stopped &&
		c.sameTrial(d.Trial) && c.Watch.equal(d.Watch) && c.Addresses.Equal(d.Addresses) && c.Turn == d.Turn &&
		c.Draining == d.Draining && c.MovingFrom == d.MovingFrom && c.MovingTo == d.MovingTo && c.HasLocalData == d.HasLocalData && c.Added == d.Added &&
		slices.Equal(c.Origins, d.Origins) && c.ReplacesRunning == d.ReplacesRunning && c.Lingering == d.Lingering &&
		c.Use == d.Use && c.Unstarted == d.Unstarted && slices.Equal(c.Waived, d.Waived) &&
		c.WithdrawnAt == d.WithdrawnAt && c.Fencing == d.Fencing && c.Job.Equal(d.Job) && maps.Equal(c.Resources, d.Resources)
}

// Turn is a stage of a copy's restart for other addresses. Package step has the table of transitions.
type Turn string

// The stages of a turn.
const (
	NoTurn Turn = ""
	// Withdrawing waits for the copy's own address to leave every list.
	Withdrawing Turn = "withdrawing"
	// Restarting waits for the copy to be healthy with its new lists.
	Restarting Turn = "restarting"
)

// Fencing is what keeps a copy from running twice.
type Fencing struct {
	// Token rises with each grant of a unit that must never run twice. No other copy has one.
	Token int64 `json:"token,omitempty"`
	// KilledWithin is how long the copy can outlive its machine's guard. It is set only once the copy is
	// known to be bound to the guard.
	KilledWithin time.Duration `json:"guard,omitempty"`
}

// Exclusive reports whether the copy was granted as one that must never run twice.
func (f Fencing) Exclusive() bool { return f.Token != 0 }

// Bound reports whether the copy is known to die with its machine's guard.
func (f Fencing) Bound() bool { return f.KilledWithin != 0 }
