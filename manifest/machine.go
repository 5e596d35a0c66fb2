package manifest

import (
	"strings"

	"steward/manifest/metadata"
)

// Host is what is known of a machine from outside the repository.
type Host struct {
	Name     string
	ID       string            // systemd's machine ID; empty offline
	Facts    metadata.Metadata // hostname, ip, arch, os, cpus, memory (in bytes); empty offline
	Settings metadata.Layer    // the host's own settings
	Sources  map[string]string // for each key of Settings, the flag, variable or file that set it
	Runtime  metadata.Layer
}

// Machine is a host with the repository's overlays applied.
type Machine struct {
	Name     string
	ID       string
	Metadata metadata.Metadata
	Capacity metadata.Resources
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

// Is says whether id is the machine's name, its ID or the ID's first 8 characters.
func (m Machine) Is(id string) bool {
	return id != "" && (id == m.Name || strings.EqualFold(id, m.ID) || len(m.ID) > 8 && strings.EqualFold(id, m.ID[:8]))
}
