package view

import (
	"slices"

	"steward/internal/cluster"
	"steward/planner"
)

// Status is what is, beside what should be.
type Status struct {
	// Commit is the accepted commit: the last good one.
	Commit  string `json:"commit"`
	Subject string `json:"subject,omitempty"`
	// Converged says that every placed copy is running as Commit has it, and nothing else is.
	Converged bool `json:"converged"`
	// Announced is the branch's tip; Refusal says why it is not Commit.
	Announced  string           `json:"announced,omitempty"`
	Refusal    *cluster.Refusal `json:"refusal,omitempty"`
	FetchError string           `json:"fetchError,omitempty"`
	Leader     string           `json:"leader,omitempty"`
	Recovering bool             `json:"recovering,omitempty"`
	Pause      *cluster.Pause   `json:"pause,omitempty"`
	Rollouts   []Rollout        `json:"rollouts"`
	// StoreProblem is an alarm of etcd's.
	StoreProblem string `json:"storeProblem,omitempty"`
	// Stale says why only this host is shown, as it last knew itself.
	Stale    string           `json:"stale,omitempty"`
	Machines []Machine        `json:"machines"`
	Units    []Copy           `json:"units"`
	Unplaced []planner.Reason `json:"unplaced"`
}

// Status sums the cluster up.
func (v *View) Status() Status {
	head := v.State.Head
	s := Status{
		Commit: head.Accepted, Subject: head.Subject, Announced: head.Announced, Refusal: head.Refusal, FetchError: head.FetchError,
		Leader: v.State.Leader(), Recovering: head.Recovering, Stale: v.Stale,
		Machines: v.Machines(), Units: v.Copies(), Unplaced: append([]planner.Reason{}, v.Steps.Plan.Unplaced...),
	}
	s.Rollouts = v.rollouts(s.Units)
	if v.State.Intent.Pause.InForce(v.now) {
		s.Pause = v.State.Intent.Pause
	}
	s.Converged = v.planned() && len(s.Rollouts) == 0 && !slices.ContainsFunc(s.Units, func(c Copy) bool { return !c.Settled })
	return s
}

// planned reports whether the leader has nothing left to write, and every live machine has acted on what it wrote.
func (v *View) planned() bool {
	return v.Repo != nil && len(v.Steps.Writes) == 0 && len(v.State.Intent.Restarts) == 0 && !slices.ContainsFunc(v.Cluster.Members, func(m planner.Member) bool {
		return m.Alive && (!m.Report.Acted || m.Report.Serial != m.Assignment.Serial)
	})
}
