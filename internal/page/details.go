package page

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"steward/internal/api"
	"steward/internal/events"
	"steward/internal/view"
)

const (
	// sharedFor bounds the work that any number of open pages can cause with one question.
	sharedFor   = 2 * time.Second
	readTimeout = 5 * time.Second
	// latestEvents is how many events are shown, of the cluster or of one unit.
	latestEvents = 200
)

// details answers what the status does not.
type details struct {
	status  *statusFeed
	history *cache[api.History]
	// events and why are by unit. The events of the empty name are the whole cluster's.
	events *cache[api.Events]
	why    *cache[view.Why]
}

func newDetails(cluster Cluster, status *statusFeed) *details {
	readHistory := func(ctx context.Context, _ string) (api.History, error) { return cluster.History(ctx) }
	readEvents := func(ctx context.Context, unit string) (api.Events, error) {
		return cluster.Events(ctx, api.EventQuery{Filter: events.Filter{Unit: unit}, Latest: latestEvents})
	}
	return &details{status, newCache(cluster, readHistory), newCache(cluster, readEvents), newCache(cluster, cluster.Why)}
}

// listing is some items, or why this host cannot give them.
type listing[T any] struct {
	Items []T `json:"items,omitempty"`
	// Note says what is left out, or why all is.
	Note   prose `json:"note,omitempty"`
	Failed bool  `json:"failed,omitempty"`
}

// failedListing shows an error of the API's. Those are steward's own sentences, or about the connection to etcd.
func failedListing[T any](err error) listing[T] {
	return listing[T]{Note: prose{{Text: err.Error()}}, Failed: true}
}

// referral is a note that ends in a command.
func referral(text, command string) prose {
	return prose{{Text: text}, {Text: command, Command: true}}
}

// A cache shares the answers to one kind of question among all browsers. It asks the cluster one at a time.
type cache[V any] struct {
	cluster Cluster
	read    func(ctx context.Context, key string) (V, error)

	mu      sync.Mutex
	answers map[string]answer[V]
}

type answer[V any] struct {
	// value is from goodAt, and err from readAt.
	value          V
	err            error
	goodAt, readAt time.Time
}

func newCache[V any](cluster Cluster, read func(context.Context, string) (V, error)) *cache[V] {
	return &cache[V]{cluster: cluster, read: read, answers: map[string]answer[V]{}}
}

// get returns a value that its callers share, and must not change.
func (c *cache[V]) get(ctx context.Context, key string) (V, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.answers, func(_ string, a answer[V]) bool { return time.Since(a.readAt) > rideOut })
	a := c.answers[key]
	if time.Since(a.readAt) > sharedFor {
		var value V
		value, a.err = c.ask(ctx, key)
		a.readAt = time.Now()
		if a.err == nil {
			a.value, a.goodAt = value, a.readAt
		}
		c.answers[key] = a
	}
	if time.Since(a.goodAt) < rideOut {
		return a.value, nil
	}
	return a.value, a.err
}

// ask does not wait for an etcd that is known to be away. One browser's leaving does not end what others share.
func (c *cache[V]) ask(ctx context.Context, key string) (value V, err error) {
	if stale := c.cluster.Recent(ctx).Stale; stale != "" {
		return value, errors.New(stale)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()
	return c.read(ctx, key)
}
