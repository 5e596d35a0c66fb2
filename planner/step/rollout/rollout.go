package rollout

import (
	"maps"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// Input is all that rollouts depend on.
type Input struct {
	// Repo is the accepted commit, and Commit its ID.
	Repo   *manifest.Repo
	Commit string
	// Earlier has other commits by ID, with nil for one that cannot be had.
	Earlier map[string]*manifest.Repo
	// Targets is sorted by unit and then by machine.
	Targets []*model.Target
	Stored  map[string]record.Rollout
	// Restarts are the units and templates that an operator has just asked to restart. Their copies get
	// RestartID, which is higher than any that a copy has had.
	Restarts  []string
	RestartID int64
	Listings  model.Listings
	// Budgets has the moves that are under way charged to it. Advance charges the updates.
	Budgets *model.Budgets
}

// Output is the rollouts' next step.
type Output struct {
	// Rollouts are all those that go on, by the family that leads each.
	Rollouts map[string]record.Rollout
	// Orders has an entry for each target of a rollout. Any other target gets [Unconstrained].
	Orders map[*model.Target]Order
	// Lacks names the commits that Input.Earlier should have had an entry for. If there are any, the
	// rest of the output is not to be used.
	Lacks []string
}

// Order is what a copy gets in this step.
type Order struct {
	Version record.Version
	Restart int64
	Trial   record.Trial
	// Draining takes the copy's address out of every list, ahead of its update.
	Draining bool
	// Behind says why the copy may not have the accepted commit's version yet. It is nil if it may.
	Behind *record.Reason
	// Blocked says why a new copy has no version that it may start with. It is nil if it has one.
	Blocked *record.Reason
}

// Unconstrained is the order for a copy that no rollout concerns: the accepted commit's version.
func Unconstrained(t *model.Target) Order { return Order{Version: t.Head, Restart: t.Current.Restart} }

// Advance takes every rollout one step further, and begins those that the accepted commit calls for.
func Advance(in Input) Output {
	out := Output{Rollouts: map[string]record.Rollout{}, Orders: map[*model.Target]Order{}}
	commits := &commits{accepted: in.Commit, repo: in.Repo, earlier: in.Earlier, lacking: map[string]bool{}}
	for name, r := range gather(in) {
		r.Rollout = nextPhase(in, r)
		if r.finished(in) {
			maps.Copy(out.Orders, r.finalOrders())
			continue
		}
		maps.Copy(out.Orders, r.orders(in, commits))
		out.Rollouts[name] = r.Rollout
	}
	out.Lacks = slices.Sorted(maps.Keys(commits.lacking))
	return out
}

// rollout is a stored rollout together with its copies.
type rollout struct {
	record.Rollout
	// copies are all the targets of its families. slots has those of them that can take part now.
	copies []participant
	slots  []slot
}

// participant is a target of a rollout.
type participant struct {
	*model.Target
	// trial is what the rollout remembers of the copy.
	trial record.Trial
}

func participantOf(t *model.Target) participant {
	if t.Current.WasUnhealthy && t.Health() == record.Healthy {
		// The version that has mended the copy is now its last good one, and its failures count again.
		return participant{t, record.Trial{Previous: new(t.Current.Version)}}
	}
	return participant{t, t.Current.Trial}
}

// triesUnseen reports whether the copy has been given the new version, and its machine has dropped out with no verdict.
func (p participant) triesUnseen() bool {
	return p.InPlace() && !p.On.Reachable() && p.trial.OnTrial() && p.Health() != record.Healthy
}

// goal is the version and the restart that a running copy should end up with, in the rollout's phase.
func (r rollout) goal(p participant) (record.Version, int64) {
	switch {
	case !r.Phase.Failed():
		return p.Head, r.restartOf(p)
	case r.Phase == record.RolledBack && p.Spec.Rollback == manifest.RollbackAlways && p.trial.OnTrial():
		return *p.trial.Previous, p.Current.Restart
	}
	return p.Current.Version, p.Current.Restart
}

func (r rollout) restartOf(p participant) int64 {
	return max(p.Current.Restart, r.Restarts[p.Unit], r.Restarts[p.Spec.Family()])
}

// lags reports whether a running copy has yet to be given its goal.
func (r rollout) lags(p participant) bool {
	version, restart := r.goal(p)
	return version.Hash != p.Current.Hash || restart > p.Current.Restart
}

// commits looks up the commits that copies fall back on, and notes those that the caller has not supplied.
type commits struct {
	accepted string
	repo     *manifest.Repo
	earlier  map[string]*manifest.Repo
	lacking  map[string]bool
}

func (c *commits) at(id string) *manifest.Repo {
	if id == c.accepted {
		return c.repo
	}
	repo, supplied := c.earlier[id]
	if !supplied && id != "" {
		c.lacking[id] = true
	}
	return repo
}
