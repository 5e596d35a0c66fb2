package leader

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"golang.org/x/sync/errgroup"

	"steward/internal/cluster"
	"steward/internal/commits"
	"steward/internal/wake"
	"steward/manifest"
	"steward/planner"
)

const (
	// Placement is sticky, so the first plan of an epoch waits for the machines that are starting with it.
	gatherClients = 1200 * time.Millisecond
	gatherServers = 10 * time.Second
	// fetchSpacing keeps the Git server to about a hundred fetches a second after a commit.
	fetchSpacing = 10 * time.Millisecond
	// fetchPatience is how long a leader that cannot fetch keeps the lead from machines that perhaps can.
	fetchPatience = 30 * time.Second
)

var errDeposed = errors.New("its lease lapsed")

// term is the leader's memory while it leads. A new leader starts every wait again.
type term struct {
	Config
	lease        *cluster.Term
	began        time.Time
	changed      wake.Signal
	poller       *poller
	absences     map[string]absence
	lapses       map[overrideWrite]time.Time
	judged       judgement
	writeFailing bool
	unplaced     map[planner.Reason]bool
}

func newTerm(c Config, lease *cluster.Term) *term {
	changed := wake.NewSignal()
	return &term{
		Config: c, lease: lease, began: time.Now(), changed: changed, absences: map[string]absence{},
		poller: &poller{content: c.Content, every: c.Poll, now: wake.NewSignal(), latest: wake.NewLatest[fetched](changed)},
	}
}

// run leads until ctx ends, or returns why it cannot go on.
func (t *term) run(ctx context.Context) error {
	mirror := t.Store.Mirror(cluster.Everything, t.changed)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return mirror.Run(ctx) })
	group.Go(func() error { t.poller.run(ctx); return nil })
	group.Go(func() error {
		if err := t.Content.Watch(ctx, t.poller.now.Notify); err != nil && ctx.Err() == nil {
			t.Log.Warn("cannot watch the repository; only polling it", "error", err)
		}
		return nil
	})
	group.Go(func() error {
		timer := time.AfterFunc(time.Hour, t.changed.Notify)
		defer timer.Stop()
		for t.changed.Wait(ctx) {
			state := mirror.State()
			if state == nil || state.Revision < t.lease.Written {
				continue // its own last write is on the way
			}
			again, err := t.pass(ctx, state)
			if err != nil {
				return err
			}
			timer.Reset(time.Until(time.Time(again)))
		}
		return ctx.Err()
	})
	return group.Wait()
}

// pass plans one state and writes the outcome.
func (t *term) pass(ctx context.Context, state *cluster.State) (alarm, error) {
	now := time.Now()
	again := alarm(now.Add(time.Hour))
	if !t.lease.Leads(state) {
		return again, errDeposed
	}
	if !mayLead(state, t.Source) {
		return again, state.Head.Mismatch(t.Source)
	}
	t.poller.request(state.Intent.Sync)
	t.noteAbsences(ctx, state, now)

	latest, before := t.poller.latest.Get(), state.Head
	state.Head = withSurvivors(withSource(withEpoch(state, t.Lone, now), t.Source), state)
	gathered := t.gatheredBy(state)
	if now.Before(gathered) && state.Head.Recovering {
		latest = fetched{} // what a commit would remove cannot be told yet
	}
	state.Head = withFetch(state.Head, latest, t.holds(state, latest.tip, now))
	if state.Head.Accepted != before.Accepted {
		state.Head.Spread = time.Duration(len(state.Leases)) * fetchSpacing
	}
	if pause := state.Intent.Pause; pause.InForce(now) && !pause.Until.IsZero() {
		again.by(pause.Until)
	}
	var changes cluster.Changes
	if !reflect.DeepEqual(state.Head, before) {
		changes.Head = &state.Head
	}

	repo, unreadable := t.accepted(state.Head)
	var steps planner.Steps
	if now.Before(gathered) {
		again.by(gathered)
	} else if repo != nil {
		steps = planner.Step(t.cluster(state, repo, now))
		changes.Assignments, changes.Intent = steps.Writes, withoutFulfilled(state, steps, now)
		changes.Rollouts = changedRollouts(state.Rollouts, steps.Rollouts)
		if steps.Wake != 0 {
			again.by(now.Add(steps.Wake))
		}
	}
	t.tidy(state, repo, now, &changes, &again)

	err := t.lease.Commit(ctx, state, changes)
	if t.logWrite(ctx, err); err != nil {
		again.by(time.Now().Add(retryPause))
		return again, nil
	}
	t.logHead(before, state.Head)
	t.logSteps(state, steps)
	t.logRollouts(state, changes.Rollouts)
	t.logTidying(changes)
	return again, t.unfit(state, latest, unreadable, steps.Wake != 0)
}

// accepted reads the accepted commit; there is none before the first good one.
func (t *term) accepted(head cluster.Head) (*manifest.Repo, error) {
	if head.Accepted == "" {
		return nil, nil
	}
	commit, err := t.Content.Load(head.Accepted)
	if err != nil {
		return nil, err
	}
	if commit.Repo == nil {
		return nil, errors.New(commit.Problems[0])
	}
	return commit.Repo, nil
}

// gatheredBy is when an epoch's first plan may be made.
func (t *term) gatheredBy(state *cluster.State) time.Time {
	servers := 0
	for name, m := range state.Machines {
		if state.Head.Epoch == state.Assignments[name].Epoch {
			return time.Time{}
		}
		if m.Server && state.Alive(name) {
			servers++
		}
	}
	switch {
	case t.Lone:
		return time.Time{}
	case servers < t.Servers:
		return t.began.Add(gatherServers)
	case state.Head.Recovering: // a machine needs a renewal to notice that the store is new
		return t.began.Add(planner.Lease / 2)
	}
	return t.began.Add(gatherClients)
}

func (t *term) cluster(state *cluster.State, repo *manifest.Repo, now time.Time) planner.Cluster {
	c := state.Cluster(repo)
	c.Earlier = t.Content.Repo
	for i := range c.Members {
		if a, absent := t.absences[c.Members[i].Host.Name]; absent {
			c.Members[i].Loss, c.Members[i].LostFor = a.Loss, now.Sub(a.Noticed)
		}
	}
	return c
}

// unfit says why another machine should try to lead. A change of leader restarts every fence wait,
// so trouble with Git alone is no reason while one is running.
func (t *term) unfit(state *cluster.State, latest fetched, unreadable error, waiting bool) error {
	if t.Lone || t.Servers == 1 || len(state.Leases) == 1 {
		return nil
	}
	if unreadable != nil && (latest.tip != nil || latest.err != nil || time.Since(t.began) > planner.Lease) {
		return fmt.Errorf("it cannot read the accepted commit %s: %w", commits.Short(state.Head.Accepted), unreadable)
	}
	if latest.err != nil && !waiting && time.Since(latest.failingSince) > fetchPatience {
		return fmt.Errorf("it cannot fetch: %w", latest.err)
	}
	return nil
}
