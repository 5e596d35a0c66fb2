package cluster_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"steward/internal/cluster"
	"steward/internal/cluster/embedded"
	"steward/internal/cluster/txn"
	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/wake"
	"steward/manifest/metadata"
)

var compression = record.Features{record.Compression}

// fixture is a real etcd, which opens no socket, and a term of the machine "a".
type fixture struct {
	*testing.T
	ctx   context.Context
	store *cluster.Store
	term  *cluster.Term
}

func newFixture(t *testing.T) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	f := &fixture{T: t, ctx: ctx}
	server, err := embedded.Start(ctx, embedded.Config{Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler)})
	f.must(err)
	t.Cleanup(server.Close)
	f.store = cluster.Embedded(func() (*clientv3.Client, error) { return server.Client(), nil }, server.WhyNoQuorum)
	f.term = f.campaign(f.join("a"))
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// join renews the machine's lease until the test ends.
func (f *fixture) join(name string) *cluster.Session {
	session, err := f.store.Join(f.ctx, name, record.Machine{ID: name}, record.Report{}, &txn.Succession{})
	f.must(err)
	var renewing sync.WaitGroup
	f.Cleanup(renewing.Wait)
	renewing.Go(func() {
		for wake.Pause(f.ctx, time.Second) {
			_ = session.Renew(f.ctx) // A lease that lapses fails the next write.
		}
	})
	return session
}

func (f *fixture) campaign(session *cluster.Session) *cluster.Term {
	term, err := session.Campaign(f.ctx, func(context.Context) (bool, error) { return true, nil })
	if term == nil {
		f.Fatalf("%s does not lead: %v", session.Name, err)
	}
	return term
}

func (f *fixture) read() *record.State {
	f.Helper()
	state, err := f.store.Read(f.ctx, cluster.Everything)
	f.must(err)
	return state
}

// damage writes something that is no record.
func (f *fixture) damage(key string) error {
	return f.store.Client(f.ctx, func(ctx context.Context, client *clientv3.Client) error {
		_, err := client.Put(ctx, "/steward/"+key, "{")
		return err
	})
}

func assign(serial int64, machines ...string) record.Changes {
	var changes record.Changes
	for _, name := range machines {
		changes.Assignments = append(changes.Assignments, record.Write{Machine: name, Assignment: record.Assignment{Epoch: 1, Serial: serial}})
	}
	return changes
}

func TestTenThousandCopiesAreWrittenAndReadBack(t *testing.T) {
	f := newFixture(t)
	assignment, report := record.Assignment{Epoch: 1, Serial: 1}, record.Report{Epoch: 1, Serial: 1, Acted: true}
	for i := range 10_000 {
		unit := fmt.Sprintf("thumbnail-resize-worker@%05d.service", i)
		version := record.Version{Commit: strings.Repeat("c", 40), Hash: fmt.Sprintf("%.20x", sha256.Sum256([]byte(unit)))}
		assignment.Copies = append(assignment.Copies, record.Copy{Unit: unit, Version: version, Phase: record.Run})
		report.Copies = append(report.Copies, record.CopyReport{
			Unit: unit, Hash: version.Hash, State: record.Running, Load: "loaded", Active: "active", Sub: "running", Health: record.Healthy,
		})
	}
	f.must(f.term.Commit(f.ctx, f.read(), record.Changes{Head: &record.Head{Enabled: compression}, Assignments: []record.Write{{Machine: "a", Assignment: assignment}}}))
	f.must(f.term.Publish(f.ctx, txn.Publication{Report: &report, Enabled: compression}))
	state := f.read()
	if !state.Assignments["a"].SameOrders(assignment) || !reflect.DeepEqual(state.Reports["a"], report) {
		t.Fatalf("read back %d assigned and %d reported copies", len(state.Assignments["a"].Copies), len(state.Reports["a"].Copies))
	}
}

// This checks codec.MaxSize against the real limit, with the other operations of a transaction beside it.
func TestTheLargestValueIsTaken(t *testing.T) {
	f := newFixture(t)
	name := strings.Repeat("m", 253)
	changes := assign(1, name)
	largest := &changes.Assignments[0].Assignment
	largest.Metadata = metadata.Metadata{"pad": ""}
	largest.Metadata["pad"] = strings.Repeat("x", codec.MaxSize-len(codec.Assignment(*largest, nil)))
	f.must(f.term.Commit(f.ctx, f.read(), changes))
}

func TestAWriteThatIsTooLargeHoldsUpNoOtherMachine(t *testing.T) {
	f := newFixture(t)
	names := []string{"a"}
	for i := range 250 {
		names = append(names, fmt.Sprint("m", i))
	}
	for serial := int64(1); serial <= 2; serial++ { // The second round is the leader's retry.
		changes := assign(serial, names...)
		changes.Assignments[0].Assignment.Metadata = metadata.Metadata{"pad": strings.Repeat("x", 1600<<10)}
		err := f.term.Commit(f.ctx, f.read(), changes)
		if err == nil || !strings.Contains(err.Error(), "too large") {
			t.Fatalf("got the error %v, want etcd's refusal", err)
		}
		state := f.read()
		for _, name := range names[1:] {
			if got := state.Assignments[name].Serial; got != serial {
				t.Fatalf("%s has the serial %d, want %d", name, got, serial)
			}
		}
	}
}

// A write that has timed out may reach etcd at any time. Here each is simply sent late.
func TestALateWriteCannotLand(t *testing.T) {
	for name, overtake := range map[string]func(*fixture){
		"after a later write of its term, to any key": func(f *fixture) { f.must(f.term.Commit(f.ctx, f.read(), assign(2, "c"))) },
		"after its leader has resigned":               func(f *fixture) { f.must(f.term.Resign(f.ctx)) },
		"after its leader's lease has ended":          func(f *fixture) { f.must(f.term.End(f.ctx)) },
		"after its machine has joined":                func(f *fixture) { f.join("b") },
		"in its leader's next term": func(f *fixture) {
			f.must(f.term.Resign(f.ctx))
			f.campaign(f.term.Session)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			planned := f.read()
			overtake(f)
			err := f.term.Commit(f.ctx, planned, assign(1, "b"))
			if got := f.read().Assignments["b"]; !errors.Is(err, cluster.ErrConflict) || got.Exists() {
				t.Fatalf("got the error %v, and the assignment %+v", err, got)
			}
		})
	}
}

func TestAReportIsWrittenOnlyUnderItsLease(t *testing.T) {
	f := newFixture(t)
	old := f.join("b")
	f.must(f.damage("report/b")) // This changes the revision, as a write that had timed out would.
	f.must(old.Publish(f.ctx, txn.Publication{Report: &record.Report{Serial: 1}}))
	if got := f.read().Reports["b"].Serial; got != 1 {
		t.Fatalf("the report has the serial %d, want 1", got)
	}
	f.join("b")
	err := old.Publish(f.ctx, txn.Publication{Report: &record.Report{Serial: 2}})
	if got := f.read().Reports["b"].Serial; !errors.Is(err, cluster.ErrExpired) || got != 0 {
		t.Fatalf("the earlier process got the error %v, and left the serial %d", err, got)
	}
}

func TestADamagedKeyFailsNoReadOrWatch(t *testing.T) {
	f := newFixture(t)
	damaged := []string{"head", "intent", "machine/b", "report/b", "assignment/b", "override/b", "rollout/web.service"}
	f.must(f.damage(damaged[0]))
	isComplete := func(state *record.State) bool {
		return len(state.Unreadable) == len(damaged) && state.Assignments["a"].Serial == 1 && state.Leader() == "a"
	}

	// The mirror reads the first damaged key. The rest are written once it has, so they come by its watch.
	var once sync.Once
	var writeErr error
	f.must(f.store.Await(f.ctx, cluster.Everything, func(state *record.State) (bool, error) {
		once.Do(func() {
			for _, key := range append(damaged[1:], "later/kind") {
				writeErr = errors.Join(writeErr, f.damage(key))
			}
			writeErr = errors.Join(writeErr, f.term.Commit(f.ctx, state, assign(1, "a")))
		})
		return isComplete(state), writeErr
	}))
	if state := f.read(); !isComplete(state) {
		t.Fatalf("a read gives %+v", state)
	}

	// The intent may have held a pause, so it is not replaced in passing. A machine mends its own records by joining.
	if _, err := f.store.RequestSync(f.ctx); !errors.Is(err, cluster.ErrUnreadableIntent) {
		t.Errorf("a request to fetch got the error %v", err)
	}
	f.join("b")
	if state := f.read(); len(state.Unreadable) != len(damaged)-2 || state.Machines["b"].ID != "b" {
		t.Errorf("after b has joined, these cannot be read: %v", state.Unreadable)
	}
}
