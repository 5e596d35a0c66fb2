package txn_test

import (
	"testing"

	"steward/internal/cluster/txn"
	"steward/internal/record"
)

func TestOnlyAStopThatEndsTheQuorumNeedsAGrace(t *testing.T) {
	state := record.NewState()
	for i, name := range []string{"a", "b", "c", "client"} {
		state.Machines[name] = record.Machine{Server: name != "client"}
		state.Leases[name] = int64(i + 1)
	}
	same(t, txn.NeedsGrace(state, "a", 3), false)
	same(t, txn.NeedsGrace(state, "a", 5), true) // Two listed servers have never joined.

	state.Machines["b"] = record.Machine{Server: true, Departure: record.DaemonStopped}
	same(t, txn.NeedsGrace(state, "a", 3), true)

	state.Machines["b"] = record.Machine{Server: true}
	delete(state.Leases, "b")
	same(t, txn.NeedsGrace(state, "a", 3), true)
}

func TestAGraceWaitsOnlyForMachinesThatCanTakeItUp(t *testing.T) {
	state, knowing := record.NewState(), record.Features{record.Graces}
	state.Machines = map[string]record.Machine{
		"asking": {Features: knowing}, "old": {}, "lost": {Features: knowing}, "stopping": {Features: knowing, Departure: record.ShutDown}, "new": {Features: knowing},
	}
	state.Leases = map[string]int64{"old": 1, "stopping": 2, "new": 3, "asking": 4}
	same(t, txn.GraceTakenUp(state, "asking"), false)
	state.Machines["new"] = record.Machine{Features: knowing, InGrace: true}
	same(t, txn.GraceTakenUp(state, "asking"), true)
}
