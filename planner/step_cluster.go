package planner

import (
	"slices"
	"strings"

	"steward/manifest"
)

// Cluster is the accepted commit and the store's records at one revision.
type Cluster struct {
	Repo     *manifest.Repo
	Commit   string
	Epoch    int64
	Revision int64
	// Recovering keeps one-copy units from starting: the store may not know of all that runs.
	Recovering bool
	Members    []Member
	Moves      []Move
	Rollouts   map[string]Rollout
	// Restarts are the units and templates that an operator has just asked to restart.
	Restarts []string
	// Earlier looks up another commit, or gives nil. It may itself be nil.
	Earlier func(commit string) *manifest.Repo
}

// site is a member while a step is worked out.
type site struct {
	*Member
	machine manifest.Machine
	// copies are those that it has or may have: assigned, adopted or stray. They are sorted by unit.
	copies []Copy
	// wanted are the copies that belong on it, by unit, and unwanted those that it has and must lose.
	wanted   []*target
	unwanted []Copy
}

// located is a copy and the machine that has it.
type located struct {
	*Copy
	on *site
}

// sites returns the members by name, each with the copies that it has now.
func (c *Cluster) sites() []*site {
	machines := make([]*site, len(c.Members))
	for i, member := range c.Members {
		if member.Assignment.Epoch != c.Epoch {
			member.Assignment = Assignment{Epoch: c.Epoch}
		}
		machines[i] = &site{Member: &member, machine: c.Repo.Machine(member.Host)}
	}
	slices.SortFunc(machines, func(a, b *site) int { return strings.Compare(a.Host.Name, b.Host.Name) })
	var assigned map[string]Phase
	for _, m := range machines {
		m.copies = slices.DeleteFunc(slices.Clone(m.Assignment.Copies), m.confirmedStop)
		for _, reported := range m.Report.Copies {
			if _, known := m.Assignment.Copy(reported.Unit); !known && reported.State.Installed() {
				if assigned == nil {
					assigned = furthestPhases(machines)
				}
				m.copies = append(m.copies, c.adopt(m, reported, assigned[reported.Unit]))
			}
		}
		slices.SortFunc(m.copies, byUnit)
	}
	return machines
}

func furthestPhases(machines []*site) map[string]Phase {
	phases := map[string]Phase{}
	for _, m := range machines {
		for _, c := range m.Assignment.Copies {
			if c.Phase == Run || phases[c.Unit] == "" && c.Phase != Gone {
				phases[c.Unit] = c.Phase
			}
		}
	}
	return phases
}

func byUnit(a, b Copy) int { return strings.Compare(a.Unit, b.Unit) }

// adopt makes a copy of something that a machine runs and the store does not know of.
// elsewhere is the furthest phase that another machine has it in.
func (c *Cluster) adopt(m *site, reported CopyReport, elsewhere Phase) Copy {
	adopted := Copy{Unit: reported.Unit, Version: Version{Commit: c.Commit, Hash: reported.Hash}, Phase: Leave, Port: reported.Port, Restart: reported.Restart, Rooted: true}
	u := c.Repo.Unit(reported.Unit)
	if u == nil {
		return adopted
	}
	if exclusive(u) {
		adopted.Token = c.token()
	}
	content := c.Repo.Render(u, m.machine)
	if adopted.BasePort = content.Port; content.Hash == reported.Hash {
		if adopted.Version = versionOf(content, c.Commit); m.Report.Fencing {
			adopted.Guard = content.Fence
		}
	} else if reported.Version != nil && reported.Version.Hash == reported.Hash {
		adopted.Version = *reported.Version
	}
	switch {
	case m.Assignment.Serial != 0, reported.State == Stopping, elsewhere == Run && !u.Global:
	case !exclusive(u) || reported.State.Well() || m.unheard():
		adopted.Phase = Run
	case elsewhere == "": // it is not running here, so it needs a grant like any other start
		adopted.Phase = Prepare
	}
	return adopted
}

// token rises with every write to the store, and with every new store.
func (c *Cluster) token() int64 { return c.Epoch<<32 + c.Revision }

// exclusive reports whether a unit must never run twice.
func exclusive(u *manifest.Unit) bool { return !u.Global && u.Failover != manifest.Immediate }

// copiesByUnit lists the copies of each unit.
func copiesByUnit(machines []*site) map[string][]located {
	size := 0
	for _, m := range machines {
		size += len(m.copies)
	}
	index := make(map[string][]located, size)
	for _, m := range machines {
		for i := range m.copies {
			c := &m.copies[i]
			index[c.Unit] = append(index[c.Unit], located{c, m})
		}
	}
	return index
}
