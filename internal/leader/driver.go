package leader

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"steward/internal/cluster"
	"steward/internal/commits"
	"steward/internal/events"
	"steward/internal/record"
	"steward/internal/recorder"
	"steward/internal/wake"
	"steward/internal/words"
)

const (
	// RetryPause is how long the leader waits after a write that has failed.
	RetryPause = 200 * time.Millisecond
	// StandBack gives other machines the time to take a leadership that this one gave up.
	StandBack = time.Second
	// parallelProbes bounds the leases that are asked after at once.
	parallelProbes = 32
)

// Content is where the leader gets commits.
type Content interface {
	Fetch(ctx context.Context) (string, error)
	EndPause()
	Load(id string) (*commits.Commit, error)
	Find(id string) *commits.Commit
	Signature(id string) (commits.Signature, error)
	Descends(commit, ancestor string) (bool, error)
	Between(base, tip string) commits.Log
	Watch(ctx context.Context, changed func()) error
}

// Config is what a machine needs in order to lead.
type Config struct {
	Settings
	Store   *cluster.Store
	Content Content
	Poll    time.Duration
	Log     *slog.Logger
}

// Run campaigns, and leads whenever it wins, until ctx ends with the session.
func (c Config) Run(ctx context.Context, session *cluster.Session) {
	for ctx.Err() == nil {
		term, err := session.Campaign(ctx, c.eligible)
		if err != nil {
			wake.Pause(ctx, RetryPause)
		}
		if term == nil {
			continue
		}
		c.Log.Info("leading the cluster")
		reason := c.lead(ctx, term)
		if ctx.Err() != nil {
			return
		}
		c.Log.Warn("no longer leading", "reason", words.Sentence(reason))
		if reason.Code != record.LeaseLapsed {
			_ = term.Resign(ctx) // If this fails, the next campaign finds the leadership still its own.
			wake.Pause(ctx, StandBack)
		}
	}
}

func (c Config) eligible(ctx context.Context) (bool, error) {
	state, err := c.Store.Read(ctx, cluster.HeadOnly)
	if err == nil && !state.Head.Mismatch(c.Source).IsZero() {
		state, err = c.Store.Read(ctx, cluster.Membership)
	}
	return err == nil && Ineligible(state, c.Features, c.Source).IsZero(), err
}

// lead decides after every change until ctx ends, or returns why the machine is to stop leading.
func (c Config) lead(ctx context.Context, term *cluster.Term) record.Reason {
	changed := wake.NewSignal()
	mirror := c.Store.Mirror(cluster.Everything, changed)
	poller := newPoller(c.Content, c.Poll, changed)
	chronicle := recorder.New(c.Store, term.Claim, c.Content, c.Log)

	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	running.Go(func() { _ = mirror.Run(ctx) }) // It ends only with ctx.
	running.Go(func() { poller.run(ctx) })
	running.Go(func() { chronicle.Run(ctx) })
	running.Go(func() { poller.watch(ctx, c.Log) })

	alarm := wake.NewAlarm(changed)
	defer alarm.Stop()
	memory := NewMemory(time.Now())
	var lastErr error
	var conflicts contention
	for changed.Wait(ctx) {
		state := mirror.State()
		if state == nil || state.Revision < term.Written {
			continue // Its own last write is on the way.
		}
		poller.request(state.Intent.Sync, state.Head.Synced)
		snapshot := Snapshot{Settings: c.Settings, Claim: term.Claim, Joined: term.Began, State: state, Fetch: poller.latest.Get()}
		var decision Decision
		decision, memory = Consult(sources{ctx, c.Content, c.Store}, snapshot, memory, time.Now())
		words.Log(c.Log, decision.Noticed)

		decision = conflicts.avoid(state, decision, time.Now())
		err := term.Commit(ctx, state, decision.Changes)
		conflicts = conflicts.after(state, err)
		chronicle.Saw(state, decision.Noticed)
		if errors.Is(err, cluster.ErrUnavailable) && !errors.Is(lastErr, cluster.ErrUnavailable) && ctx.Err() == nil {
			c.Log.Error("cannot write the plan; trying again", "error", err)
		}
		lastErr = err
		if err != nil {
			alarm.Set(time.Now().Add(RetryPause))
			continue
		}
		words.Log(c.Log, decision.Events)
		chronicle.Wrote(events.Orders{State: state, Writes: decision.Changes.Assignments, Plan: decision.Plan, Repo: decision.Repo}, decision.Events)
		if !decision.Resign.IsZero() {
			return decision.Resign
		}
		alarm.Set(decision.WakeAt)
	}
	return record.Reason{}
}

// sources answer one decision's questions from the clone and from etcd.
type sources struct {
	ctx     context.Context
	content Content
	store   *cluster.Store
}

func (s sources) Find(id string) *commits.Commit {
	return s.content.Find(id)
}

// Descends takes a history that cannot be read for one that was rewritten.
func (s sources) Descends(commit, ancestor string) bool {
	descends, _ := s.content.Descends(commit, ancestor)
	return descends
}

func (s sources) Between(base, tip string) commits.Log { return s.content.Between(base, tip) }

func (s sources) CountRenewing(leases []int64, enough int) int {
	var renewing atomic.Int64
	var probes errgroup.Group
	probes.SetLimit(parallelProbes)
	for _, lease := range leases {
		if int(renewing.Load()) >= enough {
			break
		}
		probes.Go(func() error {
			if fading, _ := s.store.Fading(s.ctx, lease); !fading { // No answer is no sign of loss.
				renewing.Add(1)
			}
			return nil
		})
	}
	_ = probes.Wait()
	return int(renewing.Load())
}
