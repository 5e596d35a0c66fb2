package rollout

import (
	"maps"
	"slices"
	"time"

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
	// Now times the watch that follows a rollout.
	Now      time.Time
	Machines []*model.Machine
	// Targets is sorted by unit and then by machine.
	Targets []*model.Target
	Stored  map[string]record.Rollout
	// Restarts are the units and templates that an operator has just asked to restart. Their copies get
	// RestartID, which is higher than any that a copy has had.
	Restarts  []string
	RestartID int64
	// Promotions are the families that an operator has just promoted.
	Promotions []string
	Listings   model.Listings
	Dependents *model.Dependents
	// Budgets has the other changes that are under way charged to it. Advance charges the updates.
	Budgets *model.Budgets
}

// Output is the rollouts' next step.
type Output struct {
	// Rollouts are all those that go on, by the family that leads each.
	Rollouts map[string]record.Rollout
	// Orders has an entry for each target of a rollout. Any other target gets [Unconstrained].
	Orders map[*model.Target]Order
	// Draining has the copies whose addresses must be in no list, since they restart with a copy that is updated.
	Draining map[record.CopyID]bool
	// Lacks names the commits that Input.Earlier should have had an entry for. If there are any, the
	// rest of the output is not to be used.
	Lacks []string
}

// Order is what a copy gets in this step.
type Order struct {
	Version record.Version
	Restart int64
	Trial   record.Trial
	Watch   *record.Watch
	// Draining takes the copy's address out of every list, ahead of its update.
	Draining bool
	// Behind says why the copy may not have the accepted commit's version yet. It is nil if it may.
	Behind *record.Reason
	// Stuck says that it stays behind until an operator mends another unit.
	Stuck bool
	// Blocked says why a new copy has no version that it may start with. It is nil if it has one.
	Blocked *record.Reason
}

// Unconstrained is the order for a copy that no rollout concerns: the accepted commit's version.
func Unconstrained(t *model.Target) Order {
	order := Order{Version: t.Head, Restart: t.Current.Restart}
	if t.Current.Same(t.Head) {
		order.Watch = watchOf(t)
	}
	return order
}

// Advance takes every rollout one step further, and begins those that the accepted commit calls for.
func Advance(in Input) Output {
	out := Output{Rollouts: map[string]record.Rollout{}, Orders: map[*model.Target]Order{}, Draining: map[record.CopyID]bool{}}
	commits := &commits{accepted: in.Commit, repo: in.Repo, earlier: in.Earlier, lacking: map[string]bool{}}
	rollouts := gather(in)
	for i, r := range rollouts {
		r.Rollout = nextPhase(in, r)
		r.Rollout = r.withPromotion(in)
		r.unpromoted = r.findUnpromoted(in)
		r = r.reopened(commits)
		r.errands = r.findErrands()
		r.rollbackStalled = r.Phase == record.RolledBack && slices.ContainsFunc(r.copies, participant.failsAfterReturn)
		rollouts[i] = r
	}

	// Rollouts can draw on each other's budgets, so all that is under way is charged before any takes a turn.
	var unfinished []rollout
	for _, r := range withPilots(in, rollouts) {
		if r.finished(in) {
			maps.Copy(out.Orders, r.finalOrders(in.Now))
			continue
		}
		r.charge(in)
		unfinished = append(unfinished, r)
	}
	for _, r := range unfinished {
		orders := r.orders(in, commits)
		maps.Copy(out.Orders, orders.byTarget)
		for _, dependent := range orders.draining {
			out.Draining[dependent.ID()] = true
		}
		out.Rollouts[r.name] = r.Rollout
	}
	out.Lacks = slices.Sorted(maps.Keys(commits.lacking))
	return out
}

// rollout is a stored rollout together with its copies.
type rollout struct {
	record.Rollout
	name string
	// copies are all the targets of its families. slots has those of them that can take part now.
	copies []participant
	slots  []slot
	// heldBack says why it must not go on, if another rollout is to try a change that they share.
	heldBack *hold
	// unpromoted has the copies that Promote=manual keeps as they are.
	unpromoted map[*model.Target]bool
	// errands has the copies that restart or go back while their machine lacks the next version's artifacts.
	errands map[*model.Target]bool
	// rollbackStalled says that the last good version does not work any more, on a copy that has gone back to it.
	rollbackStalled bool
}

// goal is the version and the restart that a running copy should end up with, as things stand.
func (r rollout) goal(p participant) (record.Version, int64) {
	switch {
	case r.sparedByStall(p):
		return p.Current.Version, p.Current.Restart
	case r.Phase == record.RolledBack && p.trial.OnTrial() && p.mayGoBack():
		return *p.trial.Previous, p.Current.Restart
	case r.Phase.Failed():
		return p.Current.Version, p.Current.Restart
	case r.wasSkipped(p) && p.trial.OnTrial():
		return *p.trial.Previous, r.restartOf(p)
	case p.Gate != nil, r.errands[p.Target]:
		return p.versionBehindGate(), r.restartOf(p)
	case r.heldBack.keeps(p), r.unpromoted[p.Target]:
		return p.Current.Version, r.restartOf(p)
	}
	return p.Head, r.restartOf(p)
}

func (r rollout) restartOf(p participant) int64 {
	return max(p.Current.Restart, r.Restarts[p.Unit], r.Restarts[p.Spec.Family()])
}

// lags reports whether a running copy has yet to be given its goal.
func (r rollout) lags(p participant) bool {
	version, restart := r.goal(p)
	return !version.Same(p.Current.Version) || restart > p.Current.Restart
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
