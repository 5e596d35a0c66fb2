package cluster_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"steward/internal/cluster"
	"steward/internal/cluster/txn"
	"steward/internal/record"
)

var noon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func (f *fixture) events(r cluster.EventRange) cluster.Events {
	f.Helper()
	events, err := f.store.ReadEvents(f.ctx, r)
	f.must(err)
	return events
}

func TestEventsAreBoundedShelfByShelf(t *testing.T) {
	f := newFixture(t)
	added := []record.Event{{Kind: record.MachineLost, At: noon}}
	room := record.FailureShelf.Room()
	for i := range room + 100 {
		added = append(added, record.Event{Kind: record.CopyCrashed, At: noon.Add(time.Duration(i+1) * time.Second)})
	}
	f.must(f.store.AddEvents(f.ctx, added, nil))
	kept := f.events(cluster.EventRange{}).List
	if len(kept) != room+1 || kept[0].Kind != record.MachineLost || !kept[1].At.Equal(added[101].At) {
		t.Fatalf("%d events are kept, which begin with %+v", len(kept), kept[:2])
	}
	latest := added[len(added)-1].At
	if few := f.events(cluster.EventRange{Latest: 2}).List; len(few) != 3 || !few[2].At.Equal(latest) {
		t.Errorf("the latest are %+v", few)
	}
	f.must(f.store.DropEventsBefore(f.ctx, latest))
	if left := f.events(cluster.EventRange{}).List; len(left) != 1 {
		t.Errorf("%d events are left", len(left))
	}
}

func TestEventsKeepNoQuoteAndDisturbNoPlan(t *testing.T) {
	f := newFixture(t)
	before := f.events(cluster.EventRange{}).Revision
	f.must(f.store.Send(f.ctx, txn.Txn{Ops: []txn.Op{{Key: record.ClusterShelf.KeyAt(noon), Value: []byte(`{"format":1,"rec`)}}}))
	reason := record.Reason{Code: record.InvalidFile, Quote: "hunter2"}
	huge := record.Reason{Code: record.CheckFails, Detail: strings.Repeat("x", 2<<20)}
	f.must(f.store.AddEvents(f.ctx, []record.Event{
		{Kind: record.CommitRejected, At: noon.Add(1), Reason: reason}, {Kind: record.CopyUnhealthy, At: noon.Add(2), Reason: huge},
	}, nil))

	read := f.events(cluster.EventRange{After: before})
	if len(read.List) != 2 || !read.List[0].Reason.Equal(reason.Unquoted()) || len(read.List[1].Reason.Detail) > 600 {
		t.Errorf("the store has %.1000v", read.List)
	}
	if later := f.events(cluster.EventRange{After: read.Revision}).List; len(later) > 0 {
		t.Errorf("%d events are read again", len(later))
	}
	enough, followed := errors.New("enough"), 0
	err := f.store.FollowEvents(f.ctx, before, func(e cluster.Events) error {
		if followed += len(e.List); e.Revision == read.Revision {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) || followed != 2 {
		t.Errorf("%d events were followed: %v", followed, err)
	}

	state, err := f.store.Read(f.ctx, cluster.Everything)
	f.must(err)
	for key := range state.Modified {
		if strings.HasPrefix(key.String(), record.Aside) {
			t.Errorf("the leader would read %s", key)
		}
	}
}

func TestThePastIsReadAsFarBackAsItIsKept(t *testing.T) {
	f := newFixture(t)
	var revisions []int64
	for range 3 {
		_, err := f.store.RequestSync(f.ctx)
		f.must(err)
		revisions = append(revisions, f.events(cluster.EventRange{}).Revision)
	}
	f.must(f.term.Resign(f.ctx))
	f.campaign(f.term.Session)
	wantSyncs := func(want int64) {
		t.Helper()
		past, err := f.store.ReadPast(f.ctx, cluster.Everything, revisions[0])
		f.must(err)
		if past.Intent.Sync != want {
			t.Errorf("the past has %d requests, want %d", past.Intent.Sync, want)
		}
	}
	wantSyncs(1)
	f.must(f.store.Client(f.ctx, func(ctx context.Context, client *clientv3.Client) error {
		_, err := client.Compact(ctx, revisions[1])
		return err
	}))
	wantSyncs(2)
}
