package planner

import (
	"cmp"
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

// machines returns the members by name, each with the copies that it has now.
func (c *Cluster) machines() []*site {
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

// place runs Place on the cluster as it stands. A machine that cannot act at the moment is
// chosen only for what fits nowhere else, since waiting for it beats stopping the unit.
func (c *Cluster) place(machines []*site, copies map[string][]located) (Input, Plan) {
	in := Input{Units: c.Repo.Units, Moves: c.Moves}
	reluctant := false
	for _, m := range machines {
		in.Machines = append(in.Machines, Machine{Machine: m.machine, Lost: !m.Alive, Closed: m.Report.Problem, Foreign: m.Report.Foreign})
		reluctant = reluctant || m.Alive && m.Report.Problem != "" || m.Grace() > 0
	}
	for name, held := range copies {
		if u := c.Repo.Unit(name); u != nil {
			in.Current = appendCurrent(in.Current, u, held)
		}
	}
	plan := Place(in)
	if !reluctant {
		return in, plan
	}

	patient := Input{Units: in.Units, Machines: slices.Clone(in.Machines), Moves: in.Moves}
	for i, m := range machines {
		patient.Machines[i].Lost, patient.Machines[i].Closed = !m.present(), ""
	}
	for _, p := range plan.Placements { // whatever the first plan left on a lost machine is held there
		patient.Current = append(patient.Current, Current{Unit: p.Unit, Machine: p.Machine, Held: true})
	}
	return patient, Place(patient)
}

// appendCurrent appends where a unit counts as being: where it runs, else where it is about
// to, else where it is leaving.
func appendCurrent(current []Current, u *manifest.Unit, held []located) []Current {
	best, next, replaced := Gone, "", ""
	for _, c := range held {
		if c.Phase == Run && c.on.present() {
			replaced = cmp.Or(replaced, c.From)
		}
		if phaseRank(c.Phase) < phaseRank(best) && !c.unobtainable(u) {
			best = c.Phase
		}
		if c.Phase == Prepare {
			next = cmp.Or(next, c.on.Host.Name)
		}
	}
	for _, c := range held {
		if c.Phase != Gone && (u.Global || c.Phase == best && !c.unobtainable(u) && c.on.Host.Name != replaced) {
			current = append(current, Current{Unit: c.Unit, Machine: c.on.Host.Name, Held: c.on.holds(*c.Copy, u), Next: next})
		}
	}
	return current
}

func phaseRank(p Phase) int { return slices.Index([]Phase{Run, Prepare, Leave, Gone}, p) }

// unobtainable reports whether the copy is better off on another machine, because its own cannot
// get the content or has a unit of that name. A manual unit's data outweighs that.
func (c located) unobtainable(u *manifest.Unit) bool {
	if u.Failover == manifest.Manual && (c.Rooted || c.Phase != Run) {
		return false
	}
	report := c.on.Report
	return report.Problem != "" && report.Copy(c.Unit).State == Missing || !u.TakeOver && slices.Contains(report.Foreign, c.Unit)
}
