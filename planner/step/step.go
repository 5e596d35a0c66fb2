package step

import (
	"maps"
	"slices"
	"time"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/place"
	"steward/planner/step/model"
	"steward/planner/step/rollout"
)

// Cluster is the accepted commit and the store's records at one revision.
type Cluster struct {
	// Repo is the commit that Head.Accepted names.
	Repo *manifest.Repo
	// Earlier has other commits by ID, with nil for one that cannot be had. It may start empty: see [Result.Lacks].
	Earlier map[string]*manifest.Repo

	// Now is the wall clock. Only waits that must outlast a leader go by it.
	Now      time.Time
	Revision int64
	Head     record.Head
	Intent   record.Intent
	// IntentDamage says why the stored intent cannot be decoded, which leaves Intent zero.
	IntentDamage record.Reason
	// Stops are the operators'. StopsDamage says why they cannot be decoded, which leaves Stops empty.
	Stops       []record.Stop
	StopsDamage record.Reason
	Members     []model.Member
	Rollouts    map[string]record.Rollout
	Jobs        record.Jobs
	Holdings    map[string]record.Holdings
	// SkipSettling has replicas return without waiting for their origins to settle. It is for a preview,
	// which shows where things end up.
	SkipSettling bool
	// SkipPrerequisites passes over WaitFor=. It is for imagining a cluster in which everything has started.
	SkipPrerequisites bool
}

// ClusterOf is a state as the planner takes it. It leaves the members' absences to the caller.
func ClusterOf(state *record.State, repo *manifest.Repo) Cluster {
	return Cluster{
		Repo: repo, Revision: state.Revision, Head: state.Head, Intent: state.Intent, IntentDamage: state.Damage(record.IntentKey),
		Members: model.Members(state), Rollouts: state.Rollouts, Jobs: state.Jobs, Holdings: state.Holdings,
		Stops: state.Maintenance.Stops, StopsDamage: state.Damage(record.MaintenanceKey),
	}
}

// token rises with every write to the store, and with every new store.
func (c *Cluster) token() int64 { return c.Head.Epoch<<32 + c.Revision }

// Result is what may change now.
type Result struct {
	// Lacks names the commits that the step needs an entry for in Cluster.Earlier. If there are any, the
	// rest of the result is empty, and the caller must add the entries and ask again.
	Lacks []string

	// Input and Plan say where everything belongs in the end.
	Input place.Input
	Plan  place.Plan
	// Rollouts are all that there now are. They must be stored no later than Writes.
	Rollouts map[string]record.Rollout
	// Jobs are the records that change, with a zero one for each to delete. They too must be stored no later than Writes.
	Jobs record.Jobs
	// Holdings are the records of machines' data that change. They must be stored no later than Writes and Moves.
	Holdings map[string]record.Holdings
	// Writes are the assignments that change, by machine. Each is safe without the others.
	Writes []record.Write
	// Withheld are the assignments of machines that must first say what they run. They are only for display.
	Withheld []record.Write
	// Waits are the copies that belong on a machine and may not start there yet.
	Waits []Wait
	// Behind are the copies that may not have the accepted commit's version, or their latest addresses, yet.
	Behind []Wait
	// Leaving are the granted copies that are still to move, for a reason that no other copy shows.
	Leaving []Wait
	// Stopped says why each copy that operators keep stopped is. It includes those that are about to be.
	Stopped map[record.CopyID]record.Reason
	// Moves are the operator's moves that are still under way.
	Moves []record.Move
	// Wake is how long it takes until time alone changes the result. It is 0 if it never does.
	Wake time.Duration
	// AwaitsLoss says that a wait for a lost machine is running, which a new leader would start again.
	AwaitsLoss bool
}

// Wait says why a copy is not as it should be yet.
type Wait struct {
	record.CopyID
	Reason record.Reason
	// Stuck says that the wait may never end without an operator.
	Stuck bool
}

// Next places the cluster's units and says which assignments may change now. The caller writes the
// result, and calls Next again after any change.
func Next(c Cluster) Result {
	c.Members = c.membersWithPossibleReports()
	if c.Head.Recovering {
		c.Members = c.membersAsTheyWere()
	}
	c.Members = c.membersWithCredibleClaims()
	machines := c.observe()
	copies := copiesByUnit(machines)
	input, plan := c.place(machines, copies)
	w := c.aim(plan, machines, copies)
	w.noteArrivingStops()
	w.holdings, w.removed = maps.Clone(input.Holdings), w.findRemoved()
	var changedJobs record.Jobs
	w.jobs, changedJobs = c.recallJobs(c.Jobs, machines)

	// Each stage fills one field of every task, and reads only the fields of the stages before it. What
	// has begun comes first in each family's budget, then the updates, then new moves, and then new turns.
	w.findMoves()
	w.findTurns()
	w.awaitNeighbours()
	prerequisites := w.closeGates()
	w.awaitArtifacts()
	rolled := rollout.Advance(rollout.Input{
		Repo: c.Repo, Commit: c.Head.Accepted, Earlier: c.Earlier, Now: c.Now, Machines: machines, Targets: w.targets, Stored: c.Rollouts,
		Restarts: c.Intent.Restarts, RestartID: c.token(), Listings: w.listings, Dependents: w.dependents, Budgets: w.budgets,
		Promotions: c.Intent.Promotions,
	})
	if len(rolled.Lacks) > 0 {
		return Result{Lacks: rolled.Lacks}
	}
	w.takeOrders(rolled)
	prerequisites.explainGates(rolled.Rollouts)
	w.beginMoves()
	for _, s := range w.sites {
		s.givePorts()
		w.findWaits(s)
	}

	result := Result{Input: input, Plan: plan, Rollouts: rolled.Rollouts, Jobs: changedJobs, Stopped: w.stopReasons()}
	lossWait := nextDeadline(machines)
	result.Wake, result.AwaitsLoss = sooner(lossWait, w.nextRetry()), lossWait != 0
	result.Leaving = slices.Concat(w.returnWaits(), w.skippedSuccessors(), w.keptWaits())
	runWaits, untilOverdue := w.runWaits()
	result.Leaving, result.Wake = append(result.Leaving, runWaits...), sooner(result.Wake, untilOverdue)
	result.Writes, result.Withheld = w.writes()
	result.Holdings = w.changedHoldings()
	result.Waits, result.Behind = w.explain()
	result.Moves = slices.DeleteFunc(slices.Clone(c.Intent.Moves), func(m record.Move) bool { return !w.underWay(m) })
	return result
}

// nextDeadline is how long it takes until the first of the lost machines' waits ends. It is 0 if none is running.
func nextDeadline(machines []*model.Machine) time.Duration {
	var soonest time.Duration
	for _, m := range machines {
		if m.Alive {
			continue
		}
		soonest = sooner(soonest, m.Grace())
		for _, c := range m.Copies {
			if c.Phase != record.Gone {
				wait, _ := m.FenceWait(c)
				soonest = sooner(soonest, wait)
			}
		}
	}
	return soonest
}

// nextRetry is how long it takes until an exclusion begins or ends, a replica may return, or a lost machine
// counts as flapping. It is 0 if none will.
func (w *work) nextRetry() time.Duration {
	var soonest time.Duration
	for _, s := range w.sites {
		for _, e := range s.Exclusions {
			soonest = sooner(soonest, sooner(e.Since.Sub(w.Now), e.Until.Sub(w.Now)))
		}
		flapsIn, _ := untilFlapping(s.Comeback, w.Now)
		soonest = sooner(soonest, flapsIn)
	}
	for _, move := range w.plan.Returns {
		soonest = sooner(soonest, untilSettled(w.siteNamed[move.To].Comeback, w.Now))
	}
	return soonest
}

// sooner is the shorter of two waits. One that is not positive is no wait, and with none the result is 0.
func sooner(a, b time.Duration) time.Duration {
	if a <= 0 || b <= 0 {
		return max(a, b, 0)
	}
	return min(a, b)
}
