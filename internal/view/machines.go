package view

import (
	"slices"
	"strings"
	"time"

	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/manifest"
	"steward/manifest/metadata"
	"steward/planner/step/model"
)

// Presence is whether a machine is in the cluster, and if not, why.
type Presence string

// The ways to be present or absent.
const (
	Alive   Presence = "alive"
	Stopped Presence = "stopped" // stewardd was stopped on purpose, and the units keep running.
	Left    Presence = "left"    // The machine has shut down.
	Lost    Presence = "lost"
)

// Tone says whether being present or absent in this way is trouble.
func (p Presence) Tone() Tone {
	return map[Presence]Tone{Alive: Good, Stopped: Warning, Left: Warning, Lost: Bad}[p]
}

// Machine is one machine's state.
type Machine struct {
	Name     string                `json:"name"`
	ID       string                `json:"id"`
	Alive    bool                  `json:"alive"`
	Presence Presence              `json:"presence"`
	State    manifest.MachineState `json:"state"`
	Server   bool                  `json:"server,omitempty"`
	Trust    Trust                 `json:"trust"`
	// Token names the one that it joined with, if any.
	Token string `json:"token,omitempty"`
	// Version is the release of its stewardd, unless that is the first.
	Version  string            `json:"version,omitempty"`
	Metadata metadata.Metadata `json:"metadata"`
	Copies   int               `json:"copies"`
	// PublicKeys are those that it says it decrypts secrets with.
	PublicKeys []string `json:"publicKeys,omitempty"`
	// Used and Capacity are in thousandths.
	Used     metadata.Resources `json:"used,omitempty"`
	Capacity metadata.Resources `json:"capacity,omitempty"`
	// Had lists the units that have been taken from it while it is away.
	Had []Departure `json:"had,omitempty"`
	// Overrides are its runtime values, which are its differences from Git.
	Overrides []Override `json:"overrides,omitempty"`
	Problems
}

// Override is a runtime value and what it shadows.
type Override struct {
	metadata.Origin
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
	Origins []metadata.Origin `json:"origins"`
	Units   []Copy            `json:"units"`
	Stale   string            `json:"stale,omitempty"`
}

func presence(m *model.Member) Presence {
	switch {
	case m.Alive:
		return Alive
	case m.Departure == record.ShutDown:
		return Left
	case m.Departure == record.DaemonStopped && m.Grace() > 0:
		return Stopped
	}
	return Lost
}

// Machines lists the machines by name.
func (v *View) Machines() []Machine {
	machines := make([]Machine, len(v.Cluster.Members))
	for i := range v.Cluster.Members {
		machines[i] = v.summary(&v.Cluster.Members[i])
	}
	v.noteDepartures(machines)
	return machines
}

func (v *View) summary(m *model.Member) Machine {
	applied := v.machine(m)
	merged := applied.Merged
	machine := Machine{
		Name: m.Host.Name, ID: m.Host.ID, Alive: m.Alive, Presence: presence(m), State: merged.State, Server: m.Server, Version: m.Version,
		Metadata: merged.Metadata, Capacity: merged.Capacity, Used: metadata.Resources{}, Problems: ProblemsOf(v.problems(applied)),
		PublicKeys: v.State.Machines[m.Host.Name].PublicKeys, Trust: trusts[m.Trust], Token: v.State.Enrolments[m.Host.Name].Token,
	}
	for _, c := range m.Assignment.Copies {
		if c.Phase == record.Run {
			machine.Copies++
			for name, amount := range c.Resources {
				machine.Used[name] += amount
			}
		}
	}
	if len(m.Host.Runtime) > 0 {
		machine.Overrides = overrides(v.State.Override(m.Host.Name), v.origins(m))
	}
	return machine
}

// problems lists all that keeps a machine from doing what it should.
func (v *View) problems(m *model.Machine) []record.Reason {
	head := v.State.Head
	problems := slices.Concat(m.Damages(), v.State.Machines[m.Name()].Problems)
	problems = append(problems, model.OverlayConflict(m.Merged), v.reportedProblem(m.Member), v.passesOverMaintenance(m.Member))
	byMachine := func(w record.Write, name string) int { return strings.Compare(w.Machine, name) }
	if i, found := slices.BinarySearchFunc(v.Next.Writes, m.Name(), byMachine); found {
		problems = append(problems, codec.Oversized(v.Next.Writes[i].Assignment, head.Enabled))
	}
	return slices.DeleteFunc(problems, record.Reason.IsZero)
}

// reportedProblem says why a machine cannot follow the accepted commit. One that is too old also
// reports that it rejects the commit, which says less.
func (v *View) reportedProblem(m *model.Member) record.Reason {
	return m.TooOld(v.State.Head.Needs).Or(v.problemWithQuotes(m.Report.Problem))
}

func overrides(runtime record.Override, origins []metadata.Origin) []Override {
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
func (v *View) origins(m *model.Member) []metadata.Origin {
	origins := v.Repo.Trace(m.Host)
	for i, origin := range origins {
		if shadowed := v.State.Machines[m.Host.Name].Shadowed[origin.Key]; len(shadowed) > 0 {
			host := slices.IndexFunc(origin.Shadows, func(s metadata.Source) bool { return s.Layer == "host" })
			origins[i].Shadows = slices.Insert(slices.Clone(origin.Shadows), host+1, shadowed...)
		}
	}
	return origins
}

// Machine describes one machine, by its name.
func (v *View) Machine(name string) (MachineDetail, bool) {
	i, ok := slices.BinarySearchFunc(v.Cluster.Members, name, func(m model.Member, name string) int { return strings.Compare(m.Host.Name, name) })
	if !ok {
		return MachineDetail{}, false
	}
	m := &v.Cluster.Members[i]
	units := slices.DeleteFunc(v.Copies(), func(c Copy) bool { return c.Machine != name })
	return MachineDetail{Machine: v.summary(m), Origins: v.origins(m), Units: units, Stale: v.Stale.Value}, true
}

// StillRunning says why a machine without a lease is more likely than not running a one-copy unit,
// and names that unit. The reason is zero if it is not.
func (v *View) StillRunning(name string) (unit string, why record.Reason) {
	for i := range v.Cluster.Members {
		m := &v.Cluster.Members[i]
		if m.Host.Name != name || m.Alive {
			continue
		}
		for _, unit := range m.Assignment.Exclusive() {
			c, _ := m.Assignment.Copy(unit)
			if wait, _ := m.FenceWait(c); wait > 0 || m.Grace() > 0 {
				return unit, absence(m, c, false)
			}
		}
	}
	return "", record.Reason{}
}
