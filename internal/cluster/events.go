package cluster

import (
	"context"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"steward/internal/cluster/txn"
	"steward/internal/record"
	"steward/internal/record/codec"
)

// shelfSlack is how many events a shelf may have too many, so that a full one is not trimmed after each.
const shelfSlack = 50

// Send makes some writes in order, and none after one that has failed.
func (s *Store) Send(ctx context.Context, txns ...txn.Txn) error {
	for _, t := range txns {
		if _, err := s.write(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

// AddEvents stores events, deletes those that they stand for, and then the oldest of each shelf that has too many.
// After an error it may be called again with the same arguments.
func (s *Store) AddEvents(ctx context.Context, added []record.Event, dropped []record.Key) error {
	if err := s.Send(ctx, txn.Events(added, dropped)...); err != nil {
		return err
	}
	shelves := slices.DeleteFunc(slices.Clone(record.Shelves), func(shelf record.Shelf) bool {
		return !slices.ContainsFunc(added, func(e record.Event) bool { return e.Shelf() == shelf })
	})
	var counts []clientv3.Op
	for _, shelf := range shelves {
		counts = append(counts, clientv3.OpGet(s.shelfPath(shelf), clientv3.WithPrefix(), clientv3.WithCountOnly()))
	}
	counted, err := s.txn(ctx, nil, counts...)
	if err != nil {
		return err
	}
	for i, shelf := range shelves {
		if excess := counted.Responses[i].GetResponseRange().Count - int64(shelf.Room()); excess > shelfSlack {
			if err := s.dropOldest(ctx, shelf, excess, counted.Header.Revision); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) shelfPath(shelf record.Shelf) string {
	return s.prefix.Path(record.LoggedKind.Of(string(shelf) + "/"))
}

// dropOldest goes by the revision at which the shelf was counted, so two machines that trim at once drop the same events.
func (s *Store) dropOldest(ctx context.Context, shelf record.Shelf, n, revision int64) error {
	first := s.shelfPath(shelf)
	listed, err := s.txn(ctx, nil, clientv3.OpGet(first, clientv3.WithPrefix(), clientv3.WithKeysOnly(), clientv3.WithLimit(n+1), clientv3.WithRev(revision)))
	if err != nil {
		return err
	}
	oldestKept := listed.Responses[0].GetResponseRange().Kvs[n].Key
	_, err = s.txn(ctx, nil, clientv3.OpDelete(first, clientv3.WithRange(string(oldestKept))))
	return err
}

// DropEventsBefore deletes the events that are older than a time.
func (s *Store) DropEventsBefore(ctx context.Context, t time.Time) error {
	var deletions []clientv3.Op
	for _, shelf := range record.Shelves {
		deletions = append(deletions, clientv3.OpDelete(s.shelfPath(shelf), clientv3.WithRange(s.prefix.Path(shelf.KeyAt(t)))))
	}
	_, err := s.txn(ctx, nil, deletions...)
	return err
}

// EventRange chooses stored events.
type EventRange struct {
	Since time.Time
	// After leaves out those that were stored up to a revision.
	After int64
	// Latest, unless it is 0, allows all but so many of the latest to be left out.
	Latest int
}

// Events are stored events in the order of their times, up to a revision. Those that cannot be decoded are left out.
type Events struct {
	List     []record.Event
	Revision int64
}

func eventsOf(kvs []*mvccpb.KeyValue, revision int64) Events {
	events := Events{Revision: revision}
	for _, kv := range kvs {
		if e, isSound := codec.DecodeEvent(kv.Value); isSound {
			events.List = append(events.List, e)
		}
	}
	slices.SortStableFunc(events.List, func(a, b record.Event) int { return a.At.Compare(b.At) })
	return events
}

// ReadEvents returns the events in a range.
func (s *Store) ReadEvents(ctx context.Context, r EventRange) (Events, error) {
	var gets []clientv3.Op
	for _, shelf := range record.Shelves {
		gets = append(gets, clientv3.OpGet(s.prefix.Path(shelf.KeyAt(r.Since)),
			clientv3.WithRange(clientv3.GetPrefixRangeEnd(s.shelfPath(shelf))), clientv3.WithMinModRev(r.After+1),
			clientv3.WithSort(clientv3.SortByKey, clientv3.SortDescend), clientv3.WithLimit(int64(r.Latest))))
	}
	response, err := s.txn(ctx, nil, gets...)
	if err != nil {
		return Events{}, err
	}
	var kvs []*mvccpb.KeyValue
	for _, got := range response.Responses {
		kvs = append(kvs, got.GetResponseRange().Kvs...)
	}
	return eventsOf(kvs, response.Header.Revision), nil
}

// FollowEvents passes on the events that are stored after a revision, until that fails or the watch ends.
// [Store.ReadEvents] has those that a watch has missed.
func (s *Store) FollowEvents(ctx context.Context, after int64, pass func(Events) error) error {
	return s.watch(ctx, func(ctx context.Context, watcher clientv3.Watcher) error {
		all := s.prefix.Path(record.Key{Kind: record.LoggedKind})
		for response := range watcher.Watch(ctx, all, clientv3.WithPrefix(), clientv3.WithRev(after+1), clientv3.WithFilterDelete()) {
			var kvs []*mvccpb.KeyValue
			for _, event := range response.Events {
				kvs = append(kvs, event.Kv)
				after = event.Kv.ModRevision
			}
			if err := pass(eventsOf(kvs, after)); err != nil {
				return err
			}
		}
		return ErrUnavailable
	})
}

// ReadPast returns a scope as it was at a revision or, if that has been compacted, at the oldest that has not.
func (s *Store) ReadPast(ctx context.Context, scope Scope, revision int64) (*record.State, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	// Only a watch tells how far the store is compacted. The leader key was written when the present term began,
	// so a watch from before that always has something to say.
	err := s.watch(ctx, func(ctx context.Context, watcher clientv3.Watcher) error {
		first := <-watcher.Watch(ctx, s.prefix.Path(record.LeaderKey), clientv3.WithRev(revision))
		revision = max(revision, first.CompactRevision)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.read(ctx, scope, clientv3.WithRev(revision))
}
