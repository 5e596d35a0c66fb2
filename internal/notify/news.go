package notify

import (
	"context"
	"errors"
	"slices"
	"time"

	"steward/internal/cluster"
	"steward/internal/notify/hook"
	"steward/internal/notify/post"
	"steward/internal/record"
	"steward/internal/wake"
)

const (
	// gather lets what has one cause share a post, such as the leases that a cut in the network ends.
	gather = 2 * time.Second
	// The rest after a post doubles while news keeps coming, from firstRest to longestRest.
	firstRest   = 5 * time.Second
	longestRest = 5 * time.Minute
	// newsLifetime is how long an event is worth posting.
	newsLifetime = 24 * time.Hour
)

// HookTeller returns the teller that posts notifications.
func (c Config) HookTeller(client hook.Client) *Teller {
	return &Teller{Config: c, audience: record.Hook, listener: &news{store: c.Store, client: client}}
}

// news posts the events that are stored after the bookmark's revision, all in one message.
type news struct {
	store  Store
	client hook.Client
	// sent is when the hook last took news from this machine, and rest how long it is left alone after that.
	sent time.Time
	rest time.Duration
}

func (n *news) settings() []post.Setting {
	return []post.Setting{n.client.URL, n.client.Secret, n.client.HTTP.Authorities}
}

func (n *news) cannotTell() record.Reason { return record.Reason{Code: record.CannotNotify} }

// next greets a hook that is new or has been failing, so that a wrong URL shows before the day on which it matters.
func (n *news) next(ctx context.Context, mark record.Bookmark) (step, error) {
	if mark.Greeted == n.client.Mark() && mark.Setback.IsZero() {
		if err := n.await(ctx, mark.Revision); err != nil {
			return step{}, err
		}
		wake.Pause(ctx, max(gather, n.rest-time.Since(n.sent)))
	}
	state, err := n.store.Read(ctx, cluster.Scope{record.NameKey})
	if err != nil {
		return step{}, err
	}
	if mark.Revision == 0 {
		mark.Revision = state.Revision // What happened before there was a hook is no news.
	}
	found, err := n.read(ctx, mark.Revision)
	if err != nil {
		return step{}, err
	}
	return step{mark, func(ctx context.Context) (record.Bookmark, *post.Failure) {
		after := record.Bookmark{Revision: found.Revision, Greeted: n.client.Mark()}
		message := hook.Compose(state.ClusterName, found.List, time.Now())
		failure := n.client.Send(ctx, message)
		if failure == nil && len(message.Events) > 0 {
			n.rest = restAfter(n.rest, time.Since(n.sent))
			n.sent = time.Now()
		}
		return after, failure
	}}, nil
}

// restAfter gives the rest that follows a post, from the last rest and the time since the post before.
func restAfter(last, since time.Duration) time.Duration {
	if isCalm := since > max(2*last, time.Minute); isCalm {
		return firstRest
	}
	return min(2*last, longestRest)
}

func (n *news) read(ctx context.Context, after int64) (cluster.Events, error) {
	return n.store.ReadEvents(ctx, cluster.EventRange{Since: time.Now().Add(-newsLifetime), After: after})
}

// await returns once there is news after a revision.
func (n *news) await(ctx context.Context, after int64) error {
	found, err := n.read(ctx, after)
	if err != nil || slices.ContainsFunc(found.List, hook.IsNews) {
		return err
	}
	// Only an error ends the watch, so success is one too.
	arrived := errors.New("there is news")
	err = n.store.FollowEvents(ctx, found.Revision, func(found cluster.Events) error {
		if slices.ContainsFunc(found.List, hook.IsNews) {
			return arrived
		}
		return nil
	})
	if errors.Is(err, arrived) {
		return nil
	}
	return err
}
