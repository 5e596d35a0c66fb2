package txn

import "steward/internal/record"

// NeedsGrace reports whether the store loses its quorum when one of its servers has stopped. The state must
// have been read after that server recorded its departure: of two that stop together, one then sees the other.
func NeedsGrace(state *record.State, stopping string, servers int) bool {
	staying := 0
	for name, m := range state.Machines {
		if m.Server && name != stopping && isStaying(state, name) {
			staying++
		}
	}
	return staying <= servers/2
}

// AskForGrace writes the grace key, under a lease of its own.
func AskForGrace(lease int64) Txn { return Txn{Ops: []Op{{Key: record.GraceKey, Lease: lease}}} }

// GraceTakenUp reports whether every machine that is staying, and that knows of graces, has recorded this one.
func GraceTakenUp(state *record.State, stopping string) bool {
	for name, m := range state.Machines {
		if name != stopping && isStaying(state, name) && m.Features.Has(record.Graces) && !m.InGrace {
			return false
		}
	}
	return true
}

func isStaying(state *record.State, name string) bool {
	return state.Alive(name) && state.Machines[name].Departure == record.Unannounced
}
