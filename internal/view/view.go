// Package view is the one read model of a cluster, for the CLI, the API and whatever else shows it.
//
// It is pure. Instead of asking the leader, it runs the same planner on the same records, so any
// host can answer, and reasons cost nothing until someone wants them.
package view

import (
	"time"

	"steward/internal/cluster"
	"steward/manifest"
	"steward/planner"
)

// View is a cluster at one revision.
type View struct {
	State *cluster.State
	// Repo is the accepted commit. It is nil before there is one, or while this host lacks it.
	Repo    *manifest.Repo
	Cluster planner.Cluster
	// Steps is empty without Repo.
	Steps planner.Steps
	// Stale says why State has only this host's own records.
	Stale string
	now   time.Time
}

// New works out what the leader makes of a state. earlier looks up other commits.
func New(state *cluster.State, repo *manifest.Repo, earlier func(commit string) *manifest.Repo, now time.Time) *View {
	v := &View{State: state, Repo: repo, Cluster: Cluster(state, repo, now), now: now}
	if v.Cluster.Earlier = earlier; repo != nil {
		v.Steps = planner.Step(v.Cluster)
	}
	return v
}

// Cluster is the planner's input, with absences as the leader has recorded them.
func Cluster(state *cluster.State, repo *manifest.Repo, now time.Time) planner.Cluster {
	c := state.Cluster(repo)
	for i := range c.Members {
		if m := &c.Members[i]; !m.Alive && !m.Assignment.Loss.Noticed.IsZero() {
			m.Loss = m.Assignment.Loss
			m.LostFor = max(0, now.Sub(m.Loss.Noticed))
		}
	}
	return c
}

// Local is the view of a host that cannot read the store.
func Local(own *cluster.State, why error) *View {
	return &View{State: own, Cluster: own.Cluster(nil), Stale: why.Error()}
}

// machine is a member with its overlays. Without the repository, its assignment has the merged metadata.
func (v *View) machine(m *planner.Member) manifest.Machine {
	machine := v.Repo.Machine(m.Host)
	if v.Repo == nil && m.Assignment.Metadata != nil {
		machine.Metadata = m.Assignment.Metadata
	}
	return machine
}
