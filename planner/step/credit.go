package step

import (
	"maps"
	"slices"
	"time"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// A host that joined by token may lie. While it has an assignment, the planner is given only what it reports of
// the units in that. This file says what is credited of the rest: the claims of a host whose assignment is lost.

// clockSlack is how far ahead of the leader's a host's clock may be when it says that a job has run.
const clockSlack = time.Hour

// makesClaims reports whether a joined host's report cannot be checked against an assignment.
func (c *Cluster) makesClaims(m *model.Member) bool {
	return m.Trust != model.HoldsKey && (!m.Assignment.Exists() || m.Assignment.Epoch != c.Head.Epoch)
}

// membersWithPossibleReports leaves out what a joined host cannot have: a past, unless the store has lost one, and
// anything from the future, which would outweigh all that happens later.
func (c *Cluster) membersWithPossibleReports() []model.Member {
	if !slices.ContainsFunc(c.Members, func(m model.Member) bool { return m.Trust != model.HoldsKey }) {
		return c.Members
	}
	members := slices.Clone(c.Members)
	for i := range members {
		m := &members[i]
		if m.Trust == model.HoldsKey {
			continue
		}
		mayHaveLostIt := c.Head.Recovering || !m.Damage(record.AssignmentKind).IsZero()
		if c.makesClaims(m) && !mayHaveLostIt {
			m.Report = m.Report.Within(record.Assignment{})
		}
		m.Report.Holdings = slices.DeleteFunc(slices.Clone(m.Report.Holdings), func(h record.Holding) bool { return h.Since > c.token() })
		m.Report.Jobs = maps.Clone(m.Report.Jobs)
		maps.DeleteFunc(m.Report.Jobs, func(_ string, job record.Job) bool { return c.isFromTheFuture(job) })
	}
	return members
}

func (c *Cluster) isFromTheFuture(job record.Job) bool {
	latest := c.Now.Add(clockSlack)
	return job.Triggered.After(latest) || slices.ContainsFunc(job.Runs, func(run record.JobRun) bool {
		return run.At.After(latest) || run.Restart > c.token()
	})
}

// A credence says how far a machine's word on a unit is taken. The higher wins.
type credence int

const (
	// doubtedHost joined by token, and says that it had metadata which nothing gives it now.
	doubtedHost credence = iota
	joinedHost
	keyHolder
)

func credenceOf(m *model.Member) credence {
	switch {
	case m.Trust == model.HoldsKey:
		return keyHolder
	case m.Doubt.IsZero():
		return joinedHost
	}
	return doubtedHost
}

// membersWithCredibleClaims leaves out a joined host's claim to a unit that Git keeps away from it, or that
// a machine with more credence has.
func (c *Cluster) membersWithCredibleClaims() []model.Member {
	if !slices.ContainsFunc(c.Members, func(m model.Member) bool { return c.makesClaims(&m) }) {
		return c.Members
	}
	best := c.bestCredences()
	members := slices.Clone(c.Members)
	for i := range members {
		m := &members[i]
		if !c.makesClaims(m) {
			continue
		}
		machine := c.Repo.Machine(m.Host)
		m.Report = m.Report.Without(func(unit string) bool {
			spec := c.Repo.Unit(unit)
			return spec != nil && (isKeptFrom(spec, machine) || !spec.Global && best[unit] > credenceOf(m))
		})
		// Each job gets a key of its own, so the host could otherwise make any number.
		maps.DeleteFunc(m.Report.Jobs, func(unit string, _ record.Job) bool { return c.Repo.Unit(unit) == nil })
	}
	return members
}

// bestCredences has, for each unit, the highest credence among the machines that run it or have its latest data.
func (c *Cluster) bestCredences() map[string]credence {
	best := map[string]credence{}
	for i := range c.Members {
		m := &c.Members[i]
		units := m.Report.Holdings.LatestUnits()
		if m.Assignment.Epoch == c.Head.Epoch {
			units = append(units, m.Assignment.Holdings.LatestUnits()...)
		}
		for _, reported := range m.Report.Copies {
			// The report of a machine that is away may be as old as a snapshot.
			if m.Alive && reported.State.Well() {
				units = append(units, reported.Unit)
			}
		}
		for _, unit := range units {
			best[unit] = max(best[unit], credenceOf(m))
		}
	}
	return best
}

// isKeptFrom reports whether a unit's MachineID= or Role= rules a machine out.
func isKeptFrom(spec *manifest.Unit, machine manifest.Machine) bool {
	roles := machine.Metadata.Roles()
	hasRole := slices.ContainsFunc(spec.Roles, func(role string) bool { return slices.Contains(roles, role) })
	return spec.MachineID != "" && !machine.Is(spec.MachineID) || len(spec.Roles) > 0 && !hasRole
}
