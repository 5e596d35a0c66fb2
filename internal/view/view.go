// Package view is the one read model of a cluster, for the CLI, the API, the page and the metrics.
//
// Instead of asking the leader, it runs the same planner on the same records, so any host can answer,
// and reasons cost nothing until someone wants them. It reads nothing but commits, through its caller.
//
// Each question is answered in one place.
//
//	What state is this copy in?     describe, in copies.go
//	Is it broken?                   model.ConditionOf, which the planner uses too
//	What is amiss in the cluster?   findings, in findings.go
//	Is all well?                    The gravest finding is the [Verdict]. A wait goes by the same findings.
//	May this machine reboot?        [View.Drain], in drain.go
//	Is it this commit's fault?      account.go, by the record that package outcome keeps
//
// Its tests are the transcripts in internal/cli/testdata, which show what each state of a cluster prints.
package view

import (
	"time"

	"steward/internal/commits"
	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step"
	"steward/planner/step/model"
)

// Clone reads a commit from this host's clone. It returns nil for one that the clone cannot give.
type Clone func(id string) *commits.Commit

// NoClone is the clone of a host that has none, or one of another repository.
func NoClone(string) *commits.Commit { return nil }

// Repo is a commit's repository, or nil if the clone lacks or rejects it.
func (c Clone) Repo(id string) *manifest.Repo {
	if id == "" {
		return nil
	}
	return c(id).Valid()
}

// View is a cluster at one revision.
type View struct {
	State *record.State
	// Repo is the accepted commit. It is nil before there is one, or while this host lacks it.
	Repo    *manifest.Repo
	Cluster step.Cluster
	// Next is the step that the leader takes next. It is empty without Repo.
	Next step.Result
	// Stale says why State has only this host's own records.
	Stale record.Reason
	// Alarm and SpaceWarning are etcd's, if the caller has asked for them.
	Alarm, SpaceWarning record.Reason
	// Bookmarks are those of the [record.Audiences], if the caller has read them.
	Bookmarks map[string]record.Bookmark

	clone Clone
	now   time.Time
}

// New works out what the leader makes of a state.
func New(state *record.State, clone Clone, now time.Time) *View {
	v := &View{State: state, Repo: clone.Repo(state.Head.Accepted), clone: clone, now: now}
	v.Cluster = Cluster(state, v.Repo, now)
	if v.Repo != nil {
		v.Next = Step(v.Cluster, clone)
	}
	return v
}

// Planned is the view of a leader that has worked out its next step, and has yet to write it.
func Planned(state *record.State, cluster step.Cluster, next step.Result) *View {
	decided := *state
	decided.Head = cluster.Head
	return &View{State: &decided, Repo: cluster.Repo, Cluster: cluster, Next: next, clone: NoClone, now: cluster.Now}
}

// Local is the view of a host that cannot read the store.
func Local(own *record.State, why error) *View {
	return &View{State: own, Cluster: step.ClusterOf(own, nil), Stale: record.Reason{Code: record.StaleView, Value: why.Error()}, clone: NoClone}
}

// Cluster is the planner's input, with absences as the leader has recorded them.
func Cluster(state *record.State, repo *manifest.Repo, now time.Time) step.Cluster {
	c := step.ClusterOf(state, repo)
	c.Now = now
	for i := range c.Members {
		m := &c.Members[i]
		if recorded := m.Assignment.Loss; !m.Alive && !recorded.Noticed.IsZero() {
			m.Loss = recorded
			m.LostFor = max(0, now.Sub(recorded.Noticed))
		}
	}
	return c
}

// Step runs the planner, and gives it the earlier commits that it asks for.
func Step(c step.Cluster, clone Clone) step.Result {
	c.Earlier = map[string]*manifest.Repo{}
	for {
		result := step.Next(c)
		if len(result.Lacks) == 0 {
			return result
		}
		for _, id := range result.Lacks {
			c.Earlier[id] = clone.Repo(id)
		}
	}
}

func (v *View) machine(m *model.Member) *model.Machine {
	return model.MachineOf(m, v.Repo, v.State.Head.Needs)
}
