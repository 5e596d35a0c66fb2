package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"steward/internal/cluster"
	"steward/manifest"
	"steward/planner"
)

// Presence is whether a machine is in the cluster, and if not, why.
type Presence string

// The ways to be present or absent.
const (
	Alive   Presence = "alive"
	Stopped Presence = "stopped" // stewardd was stopped on purpose, and the units keep running
	Left    Presence = "left"    // the machine shut down
	Lost    Presence = "lost"
)

// Machine is one machine's state.
type Machine struct {
	Name     string                `json:"name"`
	ID       string                `json:"id"`
	Alive    bool                  `json:"alive"`
	Presence Presence              `json:"presence"`
	State    manifest.MachineState `json:"state"`
	Server   bool                  `json:"server,omitempty"`
	Metadata manifest.Metadata     `json:"metadata"`
	Copies   int                   `json:"copies"`
	// Used and Capacity are in thousandths.
	Used     manifest.Resources `json:"used,omitempty"`
	Capacity manifest.Resources `json:"capacity,omitempty"`
	// Overrides are its runtime values, which are its differences from Git.
	Overrides []Override `json:"overrides,omitempty"`
	Problems  []string   `json:"problems,omitempty"`
}

// Override is a runtime value and what it shadows.
type Override struct {
	manifest.Origin
	Expires time.Time `json:"expires,omitzero"`
}

// MachineList is every machine, by name.
type MachineList struct {
	Machines []Machine `json:"machines"`
	Stale    string    `json:"stale,omitempty"`
}

// MachineDetail is a machine with the origin of each value, and its copies.
type MachineDetail struct {
	Machine
	Origins []manifest.Origin `json:"origins"`
	Units   []Copy            `json:"units"`
	Stale   string            `json:"stale,omitempty"`
}

func presence(m *planner.Member) Presence {
	switch {
	case m.Alive:
		return Alive
	case m.Left:
		return Left
	case m.Stopped && m.Grace() > 0:
		return Stopped
	}
	return Lost
}

// absence says what becomes of a copy whose machine has no lease.
func absence(m *planner.Member, c planner.Copy, global bool) string {
	grace := m.Grace().Round(time.Second)
	switch {
	case presence(m) == Stopped:
		return fmt.Sprintf("stewardd is stopped on %s, which keeps its units for another %s", m.Host.Name, grace)
	case global || c.Phase == planner.Prepare:
		return fmt.Sprintf("%s is %s", m.Host.Name, presence(m))
	case grace > 0:
		return fmt.Sprintf("%s vanished with most other machines, which is more likely the network; nothing moves for another %s", m.Host.Name, grace)
	}
	return m.AwaitedStop(c)
}

// Machines lists the machines by name.
func (v *View) Machines() []Machine {
	machines := make([]Machine, len(v.Cluster.Members))
	for i := range v.Cluster.Members {
		machines[i] = v.summary(&v.Cluster.Members[i])
	}
	return machines
}

func (v *View) summary(m *planner.Member) Machine {
	record, merged := v.State.Machines[m.Host.Name], v.machine(m)
	machine := Machine{
		Name: m.Host.Name, ID: record.ID, Alive: m.Alive, Presence: presence(m), State: merged.State, Server: record.Server,
		Metadata: merged.Metadata, Capacity: merged.Capacity, Used: manifest.Resources{}, Problems: slices.Clone(record.Problems),
	}
	for _, c := range m.Assignment.Copies {
		if c.Phase == planner.Run {
			machine.Copies++
			for name, amount := range c.Resources {
				machine.Used[name] += amount
			}
		}
	}
	for _, problem := range []string{merged.Problem, m.Report.Problem} {
		if problem != "" {
			machine.Problems = append(machine.Problems, problem)
		}
	}
	if len(m.Host.Runtime) > 0 {
		machine.Overrides = overrides(v.State.Override(m.Host.Name), v.origins(m))
	}
	return machine
}

func overrides(runtime cluster.Override, origins []manifest.Origin) []Override {
	var list []Override
	for _, origin := range origins {
		if value, ok := runtime.Values[origin.Key]; ok {
			override := Override{Origin: origin}
			if value.TTL > 0 {
				override.Expires = value.Set.Add(value.TTL)
			}
			list = append(list, override)
		}
	}
	return list
}

// origins adds, to what the layers say, the host's own settings that lose to another of its own.
func (v *View) origins(m *planner.Member) []manifest.Origin {
	origins := v.Repo.Trace(m.Host)
	for i, origin := range origins {
		if shadowed := v.State.Machines[m.Host.Name].Shadowed[origin.Key]; len(shadowed) > 0 {
			host := slices.IndexFunc(origin.Shadows, func(s manifest.Source) bool { return s.Layer == "host" })
			origins[i].Shadows = slices.Insert(slices.Clone(origin.Shadows), host+1, shadowed...)
		}
	}
	return origins
}

// Machine describes one machine, by its name.
func (v *View) Machine(name string) (MachineDetail, bool) {
	i, ok := slices.BinarySearchFunc(v.Cluster.Members, name, func(m planner.Member, name string) int { return strings.Compare(m.Host.Name, name) })
	if !ok {
		return MachineDetail{}, false
	}
	m := &v.Cluster.Members[i]
	units := slices.DeleteFunc(v.Copies(), func(c Copy) bool { return c.Machine != name })
	return MachineDetail{Machine: v.summary(m), Origins: v.origins(m), Units: units, Stale: v.Stale}, true
}

// StillRunning says why a machine without a lease is more likely than not running a one-copy unit.
func (v *View) StillRunning(name string) string {
	for i := range v.Cluster.Members {
		m := &v.Cluster.Members[i]
		if m.Host.Name != name || m.Alive {
			continue
		}
		for _, unit := range m.Assignment.Exclusive() {
			c, _ := m.Assignment.Copy(unit)
			if wait, _ := m.FenceWait(c); wait > 0 || m.Grace() > 0 {
				return fmt.Sprintf("%s may still be running: %s", unit, absence(m, c, false))
			}
		}
	}
	return ""
}
