package manifest

import (
	"strings"

	"steward/manifest/internal/strs"
)

// Metadata is a machine's merged metadata. The key "role" holds its roles, sorted and joined by commas.
type Metadata map[string]string

// sampleFacts has each fact, with a value such as a host could report.
var sampleFacts = Metadata{"hostname": "machine", "ip": "192.0.2.1", "arch": "amd64", "os": "linux", "cpus": "2", "memory": "4294967296"}

// IsFact reports whether a key is one that every host reports of itself.
func IsFact(key string) bool { return sampleFacts[key] != "" }

// Layer is one source's metadata. A nil value hides what a lower layer set.
type Layer map[string]*string

// Host is what is known of a machine from outside the repository.
type Host struct {
	Name     string
	ID       string            // systemd's machine ID; empty offline
	Facts    Metadata          // hostname, ip, arch, os, cpus, memory (in bytes); empty offline
	Settings Layer             // the host's own settings
	Sources  map[string]string // for each key of Settings, the flag, variable or file that set it
	Runtime  Layer
}

// Machine is a host with the repository's overlays applied.
type Machine struct {
	Name     string
	ID       string
	Metadata Metadata
	Capacity Resources
	State    MachineState
	// Problem says which of its roles disagree. Such a machine keeps what it has and takes nothing new.
	Problem string
}

// MachineState says whether a machine takes and keeps units.
type MachineState string

// The values of an overlay's state key.
const (
	Active   MachineState = "active"
	Cordoned MachineState = "cordoned"
	Drained  MachineState = "drained"
)

// Resources holds amounts by name, in thousandths, so that cpu=0.5 is exact.
type Resources map[string]int64

const roleKey = "role"

// Roles lists the machine's roles, sorted.
func (m Metadata) Roles() []string { return strs.SplitList(m[roleKey]) }

// Is says whether id is the machine's name, its ID or the ID's first 8 characters.
func (m Machine) Is(id string) bool {
	return id != "" && (id == m.Name || strings.EqualFold(id, m.ID) || len(m.ID) > 8 && strings.EqualFold(id, m.ID[:8]))
}
