package view

import (
	"cmp"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/metadata"
)

// FleetMachine is a machine as fleet's API gives it.
type FleetMachine struct {
	ID        string            `json:"id"`
	PrimaryIP string            `json:"primaryIP"`
	Metadata  metadata.Metadata `json:"metadata"`
}

// FleetUnit is a unit as fleet's API gives it. A global has no current state and no machine.
type FleetUnit struct {
	Name         string         `json:"name"`
	Options      []FleetOption  `json:"options"`
	DesiredState manifest.State `json:"desiredState"`
	CurrentState manifest.State `json:"currentState,omitempty"`
	MachineID    string         `json:"machineID,omitempty"`
}

// FleetOption is one line of a unit file.
type FleetOption struct {
	Section string `json:"section"`
	Name    string `json:"name"`
	Value   string `json:"value"`
}

// FleetState is a copy as fleet's API gives it.
type FleetState struct {
	Name        string `json:"name"`
	Hash        string `json:"hash"`
	MachineID   string `json:"machineID"`
	LoadState   string `json:"systemdLoadState"`
	ActiveState string `json:"systemdActiveState"`
	SubState    string `json:"systemdSubState"`
}

// fleetID is a machine's ID. A joined host has none that the cluster believes, and goes by its name.
func (v *View) fleetID(machine string) string {
	if v.State.IsEnrolled(machine) {
		return machine
	}
	return v.State.Machines[machine].ID
}

// FleetMachines lists the machines that are alive, by ID.
func (v *View) FleetMachines() []FleetMachine {
	machines := []FleetMachine{}
	for i := range v.Cluster.Members {
		if m := &v.Cluster.Members[i]; m.Alive {
			metadata := v.machine(m).Merged.Metadata
			machines = append(machines, FleetMachine{v.fleetID(m.Host.Name), metadata["ip"], metadata})
		}
	}
	slices.SortStableFunc(machines, func(a, b FleetMachine) int { return strings.Compare(a.ID, b.ID) })
	return machines
}

// FleetUnits lists the repository's units, or only the one with a name.
func (v *View) FleetUnits(name string) []FleetUnit {
	units := []FleetUnit{}
	if v.Repo == nil {
		return units
	}
	copies := map[string]Copy{}
	for _, c := range v.Copies() {
		if _, seen := copies[c.Unit]; !seen || c.State != record.Waiting {
			copies[c.Unit] = c
		}
	}
	specs := v.Repo.Units
	if name != "" {
		specs = slices.DeleteFunc([]*manifest.Unit{v.Repo.Unit(name)}, func(u *manifest.Unit) bool { return u == nil })
	}
	for _, u := range specs {
		unit := FleetUnit{Name: cmp.Or(name, u.Name), Options: fleetOptions(u), DesiredState: u.State}
		if c := copies[u.Name]; !u.Global {
			unit.CurrentState = fleetState(c)
			unit.MachineID = v.fleetID(c.Machine)
		}
		units = append(units, unit)
	}
	return units
}

func fleetState(c Copy) manifest.State {
	switch c.State {
	case record.Running, record.Done, record.Failed, record.Updating:
		return manifest.Launched
	case record.Loaded, record.Pending, record.Blocked, record.Stopping, record.Stopped:
		return manifest.Loaded
	}
	return manifest.Inactive
}

// fleetOptions presents steward's section as fleet's. fleetctl knows a global only by its option
// there, which a preset, a drop-in or a trigger may have decided.
func fleetOptions(u *manifest.Unit) []FleetOption {
	const section = "X-Fleet"
	options := []FleetOption{}
	for _, s := range u.Options() {
		if s.Section == "X-Steward" {
			s.Section = section
		}
		if s.Section != section || s.Key != "Global" {
			options = append(options, FleetOption{s.Section, s.Key, s.Value})
		}
	}
	if u.Global {
		options = append(options, FleetOption{section, "Global", "true"})
	}
	return options
}

// FleetStates lists what systemd has loaded on the machines that are alive.
func (v *View) FleetStates() []FleetState {
	states := []FleetState{}
	for _, c := range v.Copies() {
		if c.Load != "" {
			states = append(states, FleetState{c.Unit, c.Hash, v.fleetID(c.Machine), c.Load, c.Active, c.Sub})
		}
	}
	return states
}
