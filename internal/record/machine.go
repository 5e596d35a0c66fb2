package record

import (
	"time"

	"steward/manifest/metadata"
)

const (
	// Lease is how long a machine counts as alive after a renewal.
	Lease = 6 * time.Second
	// PlannedStop is how long a machine keeps its units after stewardd was stopped cleanly.
	PlannedStop = 5 * time.Minute
)

// Machine is what a machine says of itself.
type Machine struct {
	// ID is systemd's machine ID, and Boot the kernel's boot ID.
	ID     string `json:"id"`
	Boot   string `json:"boot"`
	Source Source `json:"source"`
	Server bool   `json:"server,omitempty"`
	// Hardware is a digest of the firmware's name for the computer or the virtual machine. It is empty if there
	// is none, and in a record of the first release.
	Hardware string `json:"hardware,omitempty"`
	// Version is the release of its stewardd. The first release recorded none.
	Version string `json:"version,omitempty"`
	// Features is all that its stewardd supports beyond the first release.
	Features Features `json:"features,omitempty"`
	// PublicKeys go with the keys that decrypt its secrets. They only help people to write lists of recipients.
	PublicKeys []string `json:"publicKeys,omitempty"`
	// HostKey is the digest of the key with which a holder of the cluster key may change to a token. It means
	// nothing once the machine has an [Enrolment].
	HostKey string `json:"hostKey,omitempty"`
	// Listener is its --listen, if that speaks HTTPS and so takes tokens.
	Listener Endpoint `json:"listener,omitzero"`
	// Tells has the audiences that it has the settings for.
	Tells []Audience `json:"tells,omitempty"`

	Facts metadata.Metadata `json:"facts"`
	// Settings is the host's own metadata, and Sources names the flag, variable or file behind each key.
	Settings metadata.Layer    `json:"settings,omitempty"`
	Sources  map[string]string `json:"sources,omitempty"`
	// Shadowed has, for each key of Settings, what weaker settings of the host say of it.
	Shadowed map[string][]metadata.Source `json:"shadowed,omitempty"`
	// Problems are the faults in the host's own metadata files, whose last good values stay in force,
	// and a name in its settings that it has not taken.
	Problems []Reason `json:"problemCauses,omitempty"`

	// FenceDelay bounds how long the machine's guard lasts after the last renewal of its lease.
	FenceDelay time.Duration `json:"fenceDelay,omitempty"`
	// StopPost is how much longer than their stop timeouts the guard lets some units live.
	StopPost StopPostTimes `json:"stopPost,omitempty"`
	// InGrace says that the machine has read the grace key, and has not yet seen it go. FenceDelay allows for that.
	InGrace   bool      `json:"inGrace,omitempty"`
	Departure Departure `json:"departure,omitempty"`
	// Shutdown is how far the host has got with its hand-over. It means nothing once the lease is gone.
	Shutdown ShutdownStage `json:"shutdown,omitempty"`
}

// Departure is how a machine's stewardd said that it would end.
type Departure string

// The departures.
const (
	// Unannounced is the departure of a machine that is alive, or that vanished without a word.
	Unannounced Departure = ""
	// DaemonStopped means that stewardd was stopped cleanly, and that the units keep running.
	DaemonStopped Departure = "daemon-stopped"
	// ShutDown means that the host shut down, after it had seen all its units stop.
	ShutDown Departure = "shut-down"
)

// Lacks says why the machine's stewardd is too old for what needs some features, or is zero if it is not.
func (m Machine) Lacks(needs Features) Reason {
	lacking := needs.Without(m.Features)
	if len(lacking) == 0 {
		return Reason{}
	}
	return Reason{Code: TooOld, Value: m.Version, Names: lacking.Names()}
}

// Override is one machine's runtime metadata.
type Override struct {
	Values map[string]OverrideValue `json:"values"`
	// Touched is the time of the last write, or of when the machine was forgotten for being absent.
	Touched time.Time `json:"touched"`
}

// OverrideValue is one runtime value.
type OverrideValue struct {
	// Value is nil to hide what the lower layers set.
	Value *string       `json:"value"`
	Set   time.Time     `json:"set"`
	TTL   time.Duration `json:"ttl,omitempty"`
	// Own marks a value that a joined host has set for itself, through the API. It counts as one of that host's settings.
	Own bool `json:"own,omitempty"`
}
