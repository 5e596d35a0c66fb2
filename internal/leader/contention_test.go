package leader

import (
	"slices"
	"testing"
	"time"

	"steward/internal/cluster"
	"steward/internal/cluster/txn"
	"steward/internal/record"
)

// Here a joined host changes one key between each plan and its writes.
func TestJoinedHostCannotKeepOthersAssignmentsFromBeingWritten(t *testing.T) {
	now := time.Now()
	decision := Decision{Changes: record.Changes{
		Assignments: []record.Write{{Machine: "holder"}, {Machine: "flooder"}, {Machine: "honest"}},
		Overrides:   map[string]record.Override{"flooder": {}}, Forget: []string{"flooder"}, Intent: &record.Intent{},
	}}
	for _, flooded := range []record.Key{record.MachineKind.Of("flooder"), record.OverrideKind.Of("flooder"), record.IntentKey} {
		state := record.NewState()
		state.Enrolments["flooder"], state.Enrolments["honest"] = record.Enrolment{}, record.Enrolment{}
		var conflicts contention
		var sent Decision
		var batch txn.Txn
		for range toleratedConflicts + 1 {
			state.Revision++
			state.Modified[flooded], state.Modified[record.MachineKind.Of("holder")] = state.Revision, state.Revision
			sent = conflicts.avoid(state, decision, now)
			batch = txn.Batches(state, sent.Changes)[0]
			var result error
			if _, restsOnIt := batch.Unchanged[flooded]; restsOnIt {
				result = cluster.ErrConflict
			}
			conflicts = conflicts.after(state, result)
		}
		if conflicts != (contention{}) {
			t.Errorf("%s: the plan still fails", flooded)
		}
		for _, name := range []string{"holder", "honest"} {
			if !slices.ContainsFunc(batch.Ops, func(op txn.Op) bool { return op.Key == record.AssignmentKind.Of(name) }) {
				t.Errorf("%s: the assignment of %s is left out", flooded, name)
			}
		}
		if !sent.WakeAt.Equal(now.Add(RetryPause)) {
			t.Errorf("%s: the rest is tried again at %s", flooded, sent.WakeAt)
		}
	}
}

func TestContentionLeavesNoRequestToBeMetTwice(t *testing.T) {
	state := record.NewState()
	state.Enrolments["joined"] = record.Enrolment{}
	state.Intent.Restarts = []string{"migrate.service"}
	state.Modified[record.IntentKey] = 2
	decision := Decision{Changes: record.Changes{Intent: &record.Intent{}}}
	if sent := (contention{conflicts: toleratedConflicts, since: 1}).avoid(state, decision, time.Now()); sent.Changes.Intent == nil {
		t.Error("the job is started, and the request for that stays")
	}
}
