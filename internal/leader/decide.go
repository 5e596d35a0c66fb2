package leader

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"steward/internal/cluster/txn"
	"steward/internal/commits"
	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/wake"
	"steward/manifest"
	"steward/planner/step"
)

// Placement is sticky, so the first plan of an epoch waits for the machines that are starting with it.
const (
	gatherClients = 1200 * time.Millisecond
	gatherServers = 10 * time.Second
	// gatherSurvivors is what a machine needs to notice, by a renewal, that the store is new.
	gatherSurvivors = record.Lease / 2
	// gatherServersInRecovery ends before the guards do, which nothing feeds until there is a plan.
	gatherServersInRecovery = record.Lease
)

// Settings are those of the host that matter to a leader.
type Settings struct {
	Source   record.Source
	Features record.Features
	// ForgetAfter is how long a machine without an overlay may be absent before its records go.
	ForgetAfter time.Duration
	// Servers is the number of embedded servers. It is 0 with an external etcd or on a lone machine.
	Servers int
	Lone    bool
	// Signed says that commits must be signed, so that going back to an old one needs approval.
	Signed bool
}

// Snapshot is all that the leader knows of the world at one moment.
type Snapshot struct {
	Settings
	// Claim is the leader's own, which it has had since Joined.
	Claim  txn.Claim
	Joined time.Time
	State  *record.State
	Fetch  Fetch
	// Answers has the answers to the questions of earlier decisions on this snapshot.
	Answers Answers
}

// Memory is what a leader remembers from one decision to the next. It is never stored, so a new
// leader starts every wait again.
type Memory struct {
	began time.Time
	// epoch is that of the last decision. gatheringFrom is when it or the term began, whichever was later.
	epoch         int64
	gatheringFrom time.Time
	absences      map[string]absence
	// expiries has the time at which each runtime value with a TTL lapses. It is nil before the first decision.
	expiries map[overrideWrite]time.Time
	// descents and logs have the last answers about the history, each of which takes a walk through it.
	descents map[Descent]bool
	logs     map[Span]commits.Log
	// standing has the lasting troubles that have been told of.
	standing map[trouble]record.Reason
}

// NewMemory returns the memory of a leader whose term begins now.
func NewMemory(now time.Time) Memory { return Memory{began: now, gatheringFrom: now} }

// Decision is what the leader is to do.
type Decision struct {
	// Questions, if there are any, must be answered first. The rest of the decision is then empty.
	Questions Questions
	// Noticed are the events that have happened whether or not Changes are written.
	Noticed []record.Event
	Changes record.Changes
	// Events are what writing Changes brings about.
	Events []record.Event
	// Plan is the planner's step behind Changes, for Repo. It is nil if there was none.
	Plan *step.Result
	Repo *manifest.Repo
	// WakeAt is when time alone changes the decision. It is zero if it never does.
	WakeAt time.Time
	// Resign, unless it is zero, says why another machine should lead, once Changes are written.
	Resign record.Reason
}

// Decide says what the leader does next, and what it then remembers. It changes neither argument.
func Decide(s Snapshot, memory Memory, now time.Time) (Decision, Memory) {
	if reason := mustResign(s); !reason.IsZero() {
		return Decision{Resign: reason}, memory
	}
	next := memory
	var noticed []record.Event
	var questions Questions
	next.absences, noticed, questions = noteAbsences(s, memory.absences, now)
	if questions.Any() {
		return Decision{Questions: questions}, memory
	}

	cluster := clusterOf(s, next.absences, now)
	cluster.Head = resumeHead(s, now)
	if memory.epoch != 0 && memory.epoch != cluster.Head.Epoch {
		next.gatheringFrom = now
	}
	next.epoch = cluster.Head.Epoch
	planAt := next.gatheringFrom.Add(gatherTime(s, cluster.Head))
	gathering := now.Before(planAt)
	fetch := s.Fetch
	if gathering && cluster.Head.Recovering {
		fetch = Fetch{} // What a commit would remove cannot be told yet.
	}
	previous := cluster.Head.Accepted
	cluster.Head, questions = withFetch(s, cluster, fetch, now)
	if questions.Any() {
		return Decision{Questions: questions}, memory
	}
	accepted, questions := s.Answers.commit(cluster.Head.Accepted)
	if questions.Any() {
		return Decision{Questions: questions}, memory
	}
	if accepted.Valid() != nil {
		cluster.Repo, cluster.Head.Needs = accepted.Repo, accepted.Needs
	}
	if s.Lone && cluster.Repo != nil {
		cluster.Head.Recovering = recoversAlone(s.State, cluster)
	}

	d := Decision{Changes: record.Changes{Head: changedHead(s.State.Head, cluster.Head)}}
	var again wake.Deadline
	var result step.Result
	var plan *step.Result
	switch {
	case gathering:
		again.NoLaterThan(planAt)
	case cluster.Repo != nil:
		result = step.Next(cluster)
		if len(result.Lacks) > 0 {
			return Decision{Questions: Questions{Commits: result.Lacks}}, memory
		}
		plan = &result
	}
	outcomes, questions := nextOutcomes(s, previous, cluster, plan, now)
	if questions.Any() {
		return Decision{Questions: questions}, memory
	}
	d.Changes.Outcomes = changedOutcomes(s.State.Outcomes, outcomes)
	var troubles []record.Event
	if plan != nil {
		d.Changes.Assignments, troubles = writable(result.Writes, cluster.Head.Enabled)
		d.Changes.Rollouts, d.Changes.Finished = changedRollouts(s.State, result.Rollouts)
		d.Changes.Jobs = changedJobs(s.State, result.Jobs)
		d.Changes.Holdings = writableHoldings(s.State, result.Holdings)
		d.Changes.Intent = withoutFulfilled(cluster, result.Moves, now)
		if result.Wake != 0 {
			again.NoLaterThan(now.Add(result.Wake))
		}
	}
	if pause := s.State.Intent.Pause; pause.InForce(now) && !pause.Until.IsZero() {
		again.NoLaterThan(pause.Until)
	}
	d.Changes.Maintenance = tidyMaintenance(s.State, now, &again)
	next.expiries = expiriesOf(s.State, memory.expiries, now)
	d.Changes.Overrides, d.Changes.Forget = tidy(s, next, cluster.Repo, len(d.Changes.Assignments)+len(d.Changes.Holdings) == 0, now, &again)

	var news []record.Event
	news, next.standing = newTroubles(memory.standing, slices.Concat(troubles, troublesOf(s.State, cluster, result)))
	d.Noticed = append(noticed, news...)
	d.Events = eventsOf(s, cluster.Head, d.Changes, result)
	d.Resign = shouldResign(s, memory, cluster.Head, accepted, result.AwaitsLoss, now, &again)
	d.Plan, d.Repo = plan, cluster.Repo
	d.WakeAt = again.At
	return d, next
}

// clusterOf is the planner's input, with absences as this leader has timed them. It has no repository yet.
func clusterOf(s Snapshot, absences map[string]absence, now time.Time) step.Cluster {
	cluster := step.ClusterOf(s.State, nil)
	cluster.Now = now
	cluster.Earlier = map[string]*manifest.Repo{}
	for id, commit := range s.Answers.Commits {
		cluster.Earlier[id] = commit.Valid()
	}
	for i := range cluster.Members {
		m := &cluster.Members[i]
		if a, absent := absences[m.Host.Name]; absent {
			m.Loss = a.Loss
			m.LostFor = now.Sub(a.Noticed)
		}
	}
	return cluster
}

// gatherTime is how long the leader waits for machines. It waits only before an epoch's first plan.
func gatherTime(s Snapshot, head record.Head) time.Duration {
	if s.Lone || hasPlan(s.State, head.Epoch) {
		return 0
	}
	servers := 0
	for name, m := range s.State.Machines {
		if m.Server && s.State.Alive(name) {
			servers++
		}
	}
	switch {
	case servers < s.Servers && head.Recovering:
		return gatherServersInRecovery
	case servers < s.Servers:
		return gatherServers
	case head.Recovering:
		return gatherSurvivors
	}
	return gatherClients
}

// hasPlan reports whether any machine has an assignment of an epoch.
func hasPlan(state *record.State, epoch int64) bool {
	for name := range state.Machines {
		if state.Assignments[name].Epoch == epoch {
			return true
		}
	}
	return false
}

// writable leaves out the assignments that etcd would not take, so that they hold up no other.
func writable(writes []record.Write, enabled record.Features) (fitting []record.Write, troubles []record.Event) {
	for _, w := range writes {
		if reason := codec.Oversized(w.Assignment, enabled); reason.IsZero() {
			fitting = append(fitting, w)
		} else {
			troubles = append(troubles, record.Event{Kind: record.MachineTroubled, Machine: w.Machine, Reason: reason})
		}
	}
	return fitting, troubles
}

// writableHoldings leaves alone the records that a later release has written. One that is damaged is replaced.
func writableHoldings(state *record.State, changed map[string]record.Holdings) map[string]record.Holdings {
	writable := maps.Clone(changed)
	maps.DeleteFunc(writable, func(name string, _ record.Holdings) bool {
		return state.Damage(record.HoldingsKind.Of(name)).Code == record.NewerRecord
	})
	return writable
}

// changedRollouts returns the rollouts to write and those to delete. One that is damaged is made again
// from the copies if they need it, and is otherwise deleted.
func changedRollouts(state *record.State, next map[string]record.Rollout) (changed map[string]record.Rollout, finished []string) {
	changed = map[string]record.Rollout{}
	for name, rollout := range next {
		if !reflect.DeepEqual(state.Rollouts[name], rollout) {
			changed[name] = rollout
		}
	}
	stored := slices.Collect(maps.Keys(state.Rollouts))
	for key, unreadable := range state.Unreadable {
		if key.Kind == record.RolloutKind && unreadable.Reason.Code == record.UnreadableRecord {
			stored = append(stored, key.Name)
		}
	}
	for _, name := range stored {
		if _, goesOn := next[name]; !goesOn {
			finished = append(finished, name)
		}
	}
	slices.Sort(finished)
	return changed, finished
}

// withoutFulfilled returns the intent less the requests that have been met, or nil if none has been.
func withoutFulfilled(cluster step.Cluster, underWay []record.Move, now time.Time) *record.Intent {
	before := cluster.Intent
	intent := before
	intent.Moves = underWay
	intent.Restarts, intent.Promotions = nil, nil
	if intent.Approved == cluster.Head.Accepted {
		intent.Approved = "" // An approval that stayed would cover a later return to the same commit.
	}
	if !intent.Pause.InForce(now) {
		intent.Pause = nil
	}
	if len(intent.Moves) == len(before.Moves) && len(before.Restarts)+len(before.Promotions) == 0 && intent.Approved == before.Approved && intent.Pause == before.Pause {
		return nil
	}
	return &intent
}
