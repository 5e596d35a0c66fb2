package notify

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"time"

	"steward/internal/cluster"
	"steward/internal/cluster/txn"
	"steward/internal/notify/post"
	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/wake"
	"steward/internal/words"
)

const (
	// retryPause follows a call to the store that has failed.
	retryPause = time.Second
	// standBack lets another machine have the attempt after this one's has failed.
	standBack = 500 * time.Millisecond
	// settingsPoll is how often a pause looks for a replaced token.
	settingsPoll = time.Second
	// farewell is how long it may take to store that a post has arrived, once stewardd is stopping.
	farewell = 300 * time.Millisecond
	// randomLength is that of the end of a made-up name.
	randomLength = 6
)

// Store is what a teller needs of etcd. [cluster.Store] documents each method.
type Store interface {
	Read(context.Context, cluster.Scope) (*record.State, error)
	Await(ctx context.Context, scope cluster.Scope, done func(*record.State) (bool, error)) error
	Send(context.Context, ...txn.Txn) error
	ReadEvents(context.Context, cluster.EventRange) (cluster.Events, error)
	FollowEvents(ctx context.Context, after int64, pass func(cluster.Events) error) error
}

// Config is what the tellers of a machine have in common.
type Config struct {
	Store  Store
	Source record.Source
	// Name is empty if this machine is given none for the cluster.
	Name record.ClusterName
	Log  *slog.Logger
}

// listener is the part of a teller that is particular to its audience.
type listener interface {
	// next waits until there is something to post, or to note in the bookmark.
	next(context.Context, record.Bookmark) (step, error)
	// settings lists those whose replacement may mend a failure.
	settings() []post.Setting
	// cannotTell is the reason of which a failure's own is the cause.
	cannotTell() record.Reason
}

// step is one post.
type step struct {
	// before is to be stored first.
	before record.Bookmark
	// send is nil if there is nothing to post. It returns the bookmark that follows a success.
	send func(context.Context) (record.Bookmark, *post.Failure)
}

// Teller tells one audience, whenever that is this machine's turn.
type Teller struct {
	Config
	audience record.Audience
	listener listener
	// hasLooked is false until the first look at the bookmark since stewardd started.
	hasLooked bool
	// tried has the settings' values from just before this machine's last post.
	tried []string
}

// Audience is whom the teller tells.
func (t *Teller) Audience() record.Audience { return t.audience }

// Run takes its turns until ctx ends with the claim's session. It must not be called again before it has returned.
func (t *Teller) Run(ctx context.Context, claim txn.Claim) {
	for ctx.Err() == nil {
		err := t.begin(ctx, claim)
		if err == nil {
			err = t.tell(ctx, claim)
		}
		if err != nil {
			wake.Pause(ctx, retryPause) // The lease's renewals report a store that is away.
		}
	}
}

func (t *Teller) scope() cluster.Scope {
	return cluster.Scope{t.audience.TellerKey(), t.audience.BookmarkKey()}
}

func (t *Teller) bookmarkIn(state *record.State) record.Bookmark {
	return state.Bookmarks[t.audience.BookmarkKey().Name]
}

// begin waits for this machine's turn, and takes it.
func (t *Teller) begin(ctx context.Context, claim txn.Claim) error {
	// A machine that follows another repository than the cluster would tell the wrong forge.
	err := t.Store.Await(ctx, cluster.HeadOnly, func(state *record.State) (bool, error) { return state.Head.Mismatch(t.Source).IsZero(), nil })
	if err != nil {
		return err
	}
	state, err := t.awaitVacancy(ctx, claim)
	if err != nil {
		return err
	}
	t.sitOut(ctx, t.bookmarkIn(state).Setback, claim.Name)
	return t.Store.Send(ctx, claim.BeginTelling(state, t.audience))
}

// awaitVacancy returns the audience's records once no other machine tells it.
func (t *Teller) awaitVacancy(ctx context.Context, claim txn.Claim) (*record.State, error) {
	isVacant := func(state *record.State) bool {
		lease := state.Tellers[t.audience]
		return lease == 0 || lease == claim.Lease
	}
	for {
		state, err := t.Store.Read(ctx, t.scope())
		if err != nil || isVacant(state) {
			return state, err
		}
		t.hasLooked = true
		// The bookmark is not followed, since it would be sent to every machine that waits.
		err = t.Store.Await(ctx, cluster.Scope{t.audience.TellerKey()}, func(state *record.State) (bool, error) { return isVacant(state), nil })
		if err != nil {
			return nil, err
		}
	}
}

// sitOut waits for the end of a setback's pause. New settings end it early, unless the other side has asked for it,
// and those of a stewardd that has just started may be new.
func (t *Teller) sitOut(ctx context.Context, setback record.Setback, machine string) {
	hasJustStarted := !t.hasLooked
	t.hasLooked = true
	if setback.IsZero() || hasJustStarted && !setback.Asked {
		return
	}
	pause, tried := remaining(setback, time.Now()), t.settingValues()
	if setback.Machine == machine {
		pause += standBack
		tried = t.tried // A file may have been half written then.
	}
	ctx, cancel := context.WithTimeout(ctx, pause)
	defer cancel()
	for wake.Pause(ctx, settingsPoll) {
		if !setback.Asked && !slices.Equal(tried, t.settingValues()) {
			return
		}
	}
}

func (t *Teller) settingValues() []string {
	var values []string
	for _, setting := range t.listener.settings() {
		value, _ := setting.Read() // One that cannot be read is empty until it can.
		values = append(values, value)
	}
	return values
}

// tell posts what becomes due, until a post fails or the store does.
func (t *Teller) tell(ctx context.Context, claim txn.Claim) error {
	if err := t.settleName(ctx); err != nil {
		return err
	}
	state, err := t.Store.Read(ctx, t.scope())
	if err != nil {
		return err
	}
	mark := t.bookmarkIn(state)
	for {
		next, err := t.listener.next(ctx, mark)
		if errors.Is(err, errOtherSource) {
			return t.save(ctx, claim.EndTelling, mark)
		}
		if err != nil {
			return err
		}
		if err := t.saveIfChanged(ctx, claim, mark, next.before); err != nil {
			return err
		}
		mark = next.before
		after := mark
		if next.send != nil {
			t.tried = t.settingValues()
			var failure *post.Failure
			if after, failure = next.send(ctx); failure != nil {
				return t.end(ctx, claim, mark, *failure)
			}
		}
		if !mark.Setback.IsZero() {
			t.Log.Info("posting works again", "to", t.audience)
		}
		after.Setback = record.Setback{}
		if err := t.saveIfChanged(ctx, claim, mark, after); err != nil {
			return err
		}
		mark = after
	}
}

// end stores a failure, and leaves the next attempt to any machine.
func (t *Teller) end(ctx context.Context, claim txn.Claim, mark record.Bookmark, failure post.Failure) error {
	if ctx.Err() != nil {
		return ctx.Err() // That says nothing of the other side.
	}
	last := mark.Setback
	failure.Reason = t.listener.cannotTell().Because(failure.Reason)
	mark.Setback = setbackAfter(last, claim.Name, failure, time.Now())
	if last.Machine != claim.Name || !record.EqualReasons(last.Reason.Causes, failure.Reason.Causes) {
		t.Log.Warn("cannot post; deployments go on", "to", t.audience, "reason", words.Sentence(mark.Setback.Reason))
	}
	err := t.save(ctx, claim.EndTelling, mark)
	if err != nil {
		wake.Pause(ctx, mark.Setback.Pause) // A store that takes no writes must not shorten the pause.
	}
	return err
}

func (t *Teller) saveIfChanged(ctx context.Context, claim txn.Claim, stored, mark record.Bookmark) error {
	if isSame(stored, mark) {
		return nil
	}
	// A stewardd that is stopping still has a moment to store a post that has arrived.
	saving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(farewell, cancel) })()
	return t.save(saving, claim.Told, mark)
}

func isSame(a, b record.Bookmark) bool { return bytes.Equal(codec.Bookmark(a), codec.Bookmark(b)) }

func (t *Teller) save(ctx context.Context, write func(*record.State, record.Audience, record.Bookmark) txn.Txn, mark record.Bookmark) error {
	state, err := t.Store.Read(ctx, cluster.Scope{t.audience.TellerKey()})
	if err != nil {
		return err
	}
	return t.Store.Send(ctx, write(state, t.audience, mark))
}

// settleName stores the cluster's name, if it has none yet or this machine is given another.
func (t *Teller) settleName(ctx context.Context) error {
	state, err := t.Store.Read(ctx, cluster.Scope{record.NameKey})
	if err != nil {
		return err
	}
	name := nameOf(t.Name, state.ClusterName, t.Source, rand.Text()[:randomLength])
	if name == state.ClusterName {
		return nil
	}
	if err := t.Store.Send(ctx, txn.SetClusterName(state, name)); err != nil {
		return err
	}
	t.Log.Info("the cluster has a new name in commit statuses and notifications", "name", name)
	return nil
}
