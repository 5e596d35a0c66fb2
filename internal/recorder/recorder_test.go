package recorder_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"steward/internal/cluster"
	"steward/internal/cluster/txn"
	"steward/internal/history"
	"steward/internal/record"
	"steward/internal/recorder"
)

// store takes writes unless it is full. Its past is what the last leader saw last.
type store struct {
	mu     sync.Mutex
	full   bool
	past   *record.State
	events []record.EventKind
	writes int
}

func (s *store) Read(context.Context, cluster.Scope) (*record.State, error) {
	state := record.NewState()
	if s.past != nil {
		state.Bookmarks[record.RecordedKey.Name] = record.Bookmark{Revision: s.past.Revision}
	}
	return state, nil
}

func (s *store) ReadPast(context.Context, cluster.Scope, int64) (*record.State, error) {
	return s.past, nil
}

func (s *store) Send(_ context.Context, txns ...txn.Txn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writes += len(txns)
	return nil
}

func (s *store) DropEventsBefore(ctx context.Context, _ time.Time) error {
	return s.Send(ctx, txn.Txn{})
}

func (s *store) AddEvents(_ context.Context, added []record.Event, _ []record.Key) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.full {
		return errors.New("the quota is full")
	}
	for _, e := range added {
		s.events = append(s.events, e.Kind)
	}
	return nil
}

// after lets time pass, and requires the events so far. It returns how many other writes there have been.
func (s *store) after(t *testing.T, d time.Duration, want ...record.EventKind) int {
	t.Helper()
	time.Sleep(d)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.events, want) {
		t.Fatalf("the store has %v, want %v", s.events, want)
	}
	return s.writes
}

// stateWith has a machine that is alive or has shut down, and no commit.
func stateWith(revision int64, alive bool) *record.State {
	state := record.NewState()
	state.Revision = revision
	state.Machines["b"] = record.Machine{Departure: record.ShutDown}
	if alive {
		state.Leases["b"] = 1
	}
	return state
}

func lead(t *testing.T, s *store) (r *recorder.Recorder, resign func()) {
	var noClone struct{ history.Clone }
	r = recorder.New(s, txn.Claim{Name: "a"}, noClone, slog.New(slog.DiscardHandler))
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	return r, func() {
		cancel()
		running.Wait()
	}
}

func TestEventsOutlastAFullStoreAndThenNothingIsWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &store{full: true}
		r, resign := lead(t, s)
		defer resign()
		r.Saw(stateWith(1, true), nil)
		s.after(t, time.Minute)
		r.Saw(stateWith(2, false), nil)
		s.mu.Lock()
		s.full = false
		s.mu.Unlock()
		writes := s.after(t, time.Minute, record.LeaderElected, record.MachineLeft)

		r.Saw(stateWith(3, false), nil)
		if later := s.after(t, 90*24*time.Hour, record.LeaderElected, record.MachineLeft); later != writes {
			t.Errorf("%d writes followed with nothing to tell", later-writes)
		}
	})
}

func TestALeaderTellsWhatHappenedBeforeItsTermAndAtItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &store{past: stateWith(1, true)}
		r, resign := lead(t, s)
		r.Saw(stateWith(2, false), nil)
		s.after(t, time.Minute, record.MachineLeft, record.LeaderElected)
		r.Saw(stateWith(3, true), nil)
		resign()
		s.after(t, 0, record.MachineLeft, record.LeaderElected, record.MachineJoined)
	})
}
