package txn_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"steward/internal/cluster/txn"
	"steward/internal/record"
	"steward/manifest/metadata"
)

// assignment is a write of a little more than some KiB.
func assignment(machine string, kib int) record.Write {
	return record.Write{Machine: machine, Assignment: record.Assignment{Serial: 1, Metadata: metadata.Metadata{"pad": strings.Repeat("x", kib<<10)}}}
}

// describe lists each transaction's keys, with a minus before those that it deletes.
func describe(txns ...txn.Txn) []string {
	var described []string
	for _, t := range txns {
		var keys []string
		for _, op := range t.Ops {
			key := op.Key.String()
			if op.Delete {
				key = "-" + key
			}
			keys = append(keys, key)
		}
		described = append(described, strings.Join(keys, " "))
	}
	return described
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestChangesAreOrderedAndGuarded(t *testing.T) {
	state := record.NewState()
	state.Modified = map[record.Key]int64{
		record.HeadKey: 1, record.IntentKey: 2, record.RolloutKind.Of("done"): 3, record.OverrideKind.Of("a"): 4,
		record.MachineKind.Of("a"): 5, record.MachineKind.Of("z"): 6, record.AssignmentKind.Of("a"): 7,
	}
	same(t, txn.Batches(state, record.Changes{}), nil)

	batches := txn.Batches(state, record.Changes{
		Head: &record.Head{}, Intent: &record.Intent{}, Rollouts: map[string]record.Rollout{"web": {}}, Finished: []string{"done"},
		Assignments: []record.Write{assignment("a", 0)}, Overrides: map[string]record.Override{"a": {}}, Forget: []string{"z"},
	})
	// A rollout is stored before its copies change, and a request is dropped only after it has been met.
	same(t, describe(batches...), []string{"head rollout/web -rollout/done assignment/a intent -override/a -machine/z -report/z -assignment/z -data/z"})
	// An assignment rests on its machine not having joined again.
	same(t, batches[0].Unchanged, map[record.Key]int64{
		record.HeadKey: 1, record.IntentKey: 2, record.RolloutKind.Of("done"): 3, record.RolloutKind.Of("web"): 0,
		record.OverrideKind.Of("a"): 4, record.MachineKind.Of("a"): 5, record.MachineKind.Of("z"): 6,
	})
}

func TestLargeAssignmentsGoAloneAndLast(t *testing.T) {
	batches := txn.Batches(record.NewState(), record.Changes{
		Intent:      &record.Intent{},
		Assignments: []record.Write{assignment("a", 2000), assignment("b", 300), assignment("c", 600), assignment("d", 300), assignment("e", 1)},
	})
	same(t, describe(batches...), []string{"assignment/b", "assignment/d assignment/e intent", "assignment/c", "assignment/a"})
}

func TestTheHeadThatIsWrittenDecidesOnCompression(t *testing.T) {
	state := record.NewState()
	state.Head.Enabled = record.Features{record.Compression}
	changes := record.Changes{Assignments: []record.Write{assignment("a", 2000)}}
	isPlain := func() bool {
		batches := txn.Batches(state, changes)
		ops := batches[len(batches)-1].Ops
		return ops[len(ops)-1].Value[0] == '{'
	}
	same(t, isPlain(), false)
	changes.Head = &record.Head{} // An old machine has joined.
	same(t, isPlain(), true)
}

func TestBatchesKeepToEtcdsLimitAndForgetAMachineAtOnce(t *testing.T) {
	var changes record.Changes
	for i := range 2*txn.MaxKeys - 1 {
		changes.Assignments = append(changes.Assignments, assignment(fmt.Sprint("m", i), 0))
	}
	changes.Forget = []string{"z"}
	changes.Holdings = map[string]record.Holdings{}
	for i := range txn.MaxKeys {
		changes.Holdings[fmt.Sprint("m", i)] = record.Holdings{{Unit: "db.service"}}
	}
	var sizes []int
	for _, batch := range txn.Batches(record.NewState(), changes) {
		sizes = append(sizes, len(batch.Ops))
		if chained := (txn.Claim{}).Chain(batch, 1); len(chained.Ops) > 128 || len(chained.Unchanged) > 128 {
			t.Errorf("a batch has %d operations and %d guards", len(chained.Ops), len(chained.Unchanged))
		}
	}
	same(t, sizes, []int{txn.MaxKeys, txn.MaxKeys, txn.MaxKeys - 1, 4})
}

func TestJoinedHostsFirstHoldingsRestOnNoKeyThatItWrites(t *testing.T) {
	state := record.NewState()
	state.Enrolments["joined"] = record.Enrolment{}
	state.Modified = map[record.Key]int64{
		record.MachineKind.Of("holder"): 1, record.AssignmentKind.Of("holder"): 2, record.MachineKind.Of("joined"): 3, record.AssignmentKind.Of("joined"): 4,
	}
	batches := txn.Batches(state, record.Changes{Holdings: map[string]record.Holdings{"holder": {}, "joined": {}}})
	same(t, batches[0].Unchanged, map[record.Key]int64{record.MachineKind.Of("holder"): 1, record.AssignmentKind.Of("joined"): 4})
}

func TestChainRewritesTheLeaderKey(t *testing.T) {
	batch := txn.Batches(record.NewState(), record.Changes{Head: &record.Head{}})[0]
	chained := txn.Claim{Name: "a", Lease: 7}.Chain(batch, 41)
	same(t, describe(chained, batch), []string{"leader head", "head"})
	same(t, chained.Ops[0].Lease, 7)
	same(t, chained.Unchanged, map[record.Key]int64{record.LeaderKey: 41, record.HeadKey: 0})
	same(t, batch.Unchanged, map[record.Key]int64{record.HeadKey: 0})
}

func TestJoinRefusal(t *testing.T) {
	holder, rebooted, other := record.Machine{ID: "1", Boot: "1"}, record.Machine{ID: "1", Boot: "2"}, record.Machine{ID: "2", Boot: "3"}
	type edit = func(*record.State)
	absent := func(s *record.State) { delete(s.Leases, "a") }
	unknown := func(s *record.State) { delete(s.Machines, "a") }
	elsewhere := func(s *record.State) { s.Head = record.Head{Accepted: "c1", Source: record.Source{Repo: "other"}} }
	has := func(phase record.Phase) edit {
		return func(s *record.State) {
			s.Assignments["a"] = record.Assignment{Copies: []record.Copy{{Unit: "db.service", Phase: phase, Fencing: record.Fencing{Token: 1}}}}
		}
	}
	damaged := func(kind record.Kind) edit {
		return func(s *record.State) {
			s.Unreadable[kind.Of("a")] = record.Unreadable{Reason: record.Reason{Code: record.UnreadableRecord}}
		}
	}
	for _, c := range []struct {
		name   string
		joiner record.Machine
		fading bool
		edits  []edit
		want   record.Code
	}{
		{"a new name", other, false, []edit{unknown, absent}, ""},
		{"a new name with another source", other, false, []edit{unknown, absent, elsewhere}, record.OtherSource},
		{"a known host that is being given a new source", holder, false, []edit{elsewhere}, ""},
		{"a restart of stewardd", holder, false, []edit{has(record.Run)}, ""},
		{"a quick reboot", rebooted, true, []edit{has(record.Run)}, ""},
		{"a clone with the same ID", rebooted, false, nil, record.NameInUse},
		{"another host, even if the holder is fading", other, true, nil, record.NameInUse},
		{"another host, once the holder is absent", other, false, []edit{absent, has(record.Gone)}, ""},
		{"unless that may still run a one-copy unit", other, false, []edit{absent, has(record.Leave)}, record.NameReserved},
		{"or has a unit's data", other, false, []edit{absent, func(s *record.State) {
			s.Assignments["a"] = record.Assignment{Holdings: record.Holdings{{Unit: "db.service"}}}
		}}, record.NameHoldsData},
		{"or nobody can tell", other, false, []edit{absent, damaged(record.AssignmentKind)}, record.UnknownGrants},
		{"a host whose record is damaged", holder, true, []edit{damaged(record.MachineKind), has(record.Run)}, ""},
		{"the same, while its old lease is fresh", rebooted, false, []edit{damaged(record.MachineKind), has(record.Run)}, record.UnreadableRecord},
		{"another host, which lacks its assignment", other, true, []edit{damaged(record.MachineKind), has(record.Run)}, record.NameReserved},
	} {
		state := record.NewState()
		state.Machines["a"], state.Leases["a"] = holder, 7
		for _, edit := range c.edits {
			edit(state)
		}
		report := record.Report{Fencing: true}
		if c.joiner.ID == holder.ID {
			report.Serial = 1
		}
		if got := txn.JoinRefusal(state, "a", c.joiner, report, c.fading); got.Code != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got.Code, c.want)
		}
	}
}
