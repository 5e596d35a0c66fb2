// Package recorder stores the events and the history for one term of a leader.
//
// The leader only hands it what it has seen and written. All reading and writing is done in a goroutine of its own,
// and in transactions of its own, so a store that is slow, full or damaged costs events and never a deployment.
package recorder

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"steward/internal/cluster"
	"steward/internal/cluster/txn"
	"steward/internal/events"
	"steward/internal/history"
	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/wake"
)

const (
	// gather lets the events of one step share a write, and keeps a crash loop to a few writes a second.
	gather     = 200 * time.Millisecond
	retryPause = time.Second
	// restShare is how many times as long as a pass has taken the recorder rests, up to maxRest. A pass may run the planner.
	restShare = 9
	maxRest   = 2 * time.Second
	// farewell is how long the last events of a term may take to store.
	farewell = 300 * time.Millisecond
	// expireEvery spaces the deletions of old events, which are made only beside other writes.
	expireEvery  = time.Hour
	maxOvertaken = 8
)

// Store is what a recorder needs of etcd. [cluster.Store] documents each method.
type Store interface {
	Read(context.Context, cluster.Scope) (*record.State, error)
	ReadPast(ctx context.Context, scope cluster.Scope, revision int64) (*record.State, error)
	Send(context.Context, ...txn.Txn) error
	AddEvents(ctx context.Context, added []record.Event, dropped []record.Key) error
	DropEventsBefore(context.Context, time.Time) error
}

// Recorder is for one term.
type Recorder struct {
	store Store
	claim txn.Claim
	clone history.Clone
	log   *slog.Logger
	news  wake.Signal

	// mu guards the fields below. It is never held during a call to the store or the clone.
	mu      sync.Mutex
	witness events.Witness
	queue   events.Queue
	// first is the term's first state, until the time before it has been caught up with.
	first, latest sighting
	// overtaken has the last state before each change of the branch's tip, until it has been reviewed.
	// A wait may have ended on it.
	overtaken []sighting

	// The rest belongs to Run. unsent is a batch that the store has yet to take, and complete the revision that it is complete up to.
	unsent   events.Batch
	complete int64
	// reviewed has the revisions of the head and the outcomes at the last conclusive review.
	reviewed [2]int64
	expired  time.Time
}

// sighting is a state, and when the leader had it.
type sighting struct {
	state *record.State
	at    time.Time
}

// New returns the recorder of a term that begins now.
func New(store Store, claim txn.Claim, clone history.Clone, log *slog.Logger) *Recorder {
	return &Recorder{store: store, claim: claim, clone: clone, log: log, news: wake.NewSignal()}
}

// Saw takes a state that the leader has decided on, and what it has noticed there. The state must not change afterwards.
func (r *Recorder) Saw(state *record.State, noticed []record.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if r.latest.state == nil {
		r.first = sighting{state, now}
		r.queue.Add(now, record.Event{Kind: record.LeaderElected, Machine: r.claim.Name})
	} else if was, is := r.latest.state.Head, state.Head; was.Announced != is.Announced || was.Accepted != is.Accepted {
		r.overtaken = append(r.overtaken[max(0, len(r.overtaken)+1-maxOvertaken):], r.latest)
	}
	r.queue.Add(now, r.witness.See(state)...)
	r.queue.Add(now, events.News(state, noticed)...)
	r.latest = sighting{state, time.Now()} // What follows from the state comes after its own events.
	r.news.Notify()
}

// Wrote takes what the leader has written over the last state, and what that has brought about.
func (r *Recorder) Wrote(orders events.Orders, brought []record.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.witness.Expect(orders)
	r.queue.Add(time.Now(), events.News(orders.State, brought)...)
	r.news.Notify()
}

// Run stores what there is to store, until ctx ends with the term.
func (r *Recorder) Run(ctx context.Context) {
	var lastErr error
	for r.news.Wait(ctx) && wake.Pause(ctx, gather) {
		began := time.Now()
		r.catchUp(ctx)
		err := errors.Join(r.reviewAll(ctx), r.flush(ctx))
		if err != nil && lastErr == nil && ctx.Err() == nil {
			r.log.Warn("cannot store events or the history; trying again", "error", err)
		}
		lastErr = err
		rest := min(restShare*time.Since(began), maxRest)
		if err != nil {
			r.news.Notify()
			rest = retryPause
		}
		wake.Pause(ctx, rest)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	_ = r.flush(ctx) // The next leader catches up with most of what is lost.
}

// catchUp stores what happened between the last leader's last events and this term. It is tried once.
func (r *Recorder) catchUp(ctx context.Context) {
	r.mu.Lock()
	first := r.first
	r.first = sighting{}
	r.mu.Unlock()
	if first.state == nil {
		return
	}
	marks, err := r.store.Read(ctx, cluster.Scope{record.RecordedKey})
	if err != nil {
		return
	}
	revision := marks.Bookmarks[record.RecordedKey.Name].Revision
	if revision == 0 || revision >= first.state.Revision {
		return
	}
	past, err := r.store.ReadPast(ctx, cluster.Everything, revision)
	if err != nil {
		return
	}
	var witness events.Witness
	witness.See(past)
	missed := witness.See(first.state)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue.AddLate(first.at.Add(-time.Millisecond), missed...)
}

// reviewAll brings the history up to date. After an error, only the latest state is tried again.
func (r *Recorder) reviewAll(ctx context.Context) error {
	r.mu.Lock()
	states := append(r.overtaken, r.latest)
	r.overtaken = nil
	r.mu.Unlock()
	for _, seen := range states {
		if err := r.review(ctx, seen); err != nil {
			return err
		}
	}
	return nil
}

func (r *Recorder) review(ctx context.Context, seen sighting) error {
	revisions := [2]int64{seen.state.Modified[record.HeadKey], seen.state.Modified[record.OutcomesKey]}
	if revisions == r.reviewed {
		return nil
	}
	stored, err := r.store.Read(ctx, cluster.History)
	if err != nil {
		return err
	}
	update := history.Advance(history.Stored(stored), view.New(seen.state, r.clone.Find, seen.at), r.clone, seen.at)
	writes := update.WritesOver(stored)
	if err := r.store.Send(ctx, r.claim.Deployments(writes.Changed, writes.Dropped)...); err != nil {
		return err
	}
	r.reviewed = [2]int64{}
	if update.Conclusive {
		r.reviewed = revisions
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue.AddLate(seen.at, writes.Events...)
	return nil
}

// flush stores the batch that is left over, and then what has gathered since.
func (r *Recorder) flush(ctx context.Context) error {
	if err := r.send(ctx); err != nil {
		return err
	}
	r.mu.Lock()
	r.unsent = r.queue.Take()
	if r.latest.state != nil {
		r.complete = r.latest.state.Revision
	}
	r.mu.Unlock()
	return r.send(ctx)
}

func (r *Recorder) send(ctx context.Context) error {
	if len(r.unsent.Added) == 0 {
		return nil
	}
	if err := r.store.AddEvents(ctx, r.unsent.Added, r.unsent.Dropped); err != nil {
		return err
	}
	r.unsent = events.Batch{}
	if err := r.store.Send(ctx, r.claim.Bookmark(record.RecordedKey, record.Bookmark{Revision: r.complete})); err != nil {
		return err
	}
	if time.Since(r.expired) < expireEvery {
		return nil
	}
	r.expired = time.Now()
	return r.store.DropEventsBefore(ctx, time.Now().Add(-record.EventLifetime))
}
