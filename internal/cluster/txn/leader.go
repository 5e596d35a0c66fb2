package txn

import (
	"cmp"
	"maps"
	"slices"

	"steward/internal/record"
	"steward/internal/record/codec"
)

const (
	// MaxKeys leaves some of the 128 operations that etcd takes in one transaction for the guards.
	MaxKeys = 100
	// maxBatchSize is well below any limit that an etcd is likely to have. A larger value goes alone.
	maxBatchSize = 512 << 10
)

// Batches splits the leader's changes into as few transactions as etcd allows. They must be sent in
// order, each through [Claim.Chain], and none after one that has failed.
//
// The largest assignments come last, so that one which etcd refuses holds up no other machine's.
func Batches(state *record.State, changes record.Changes) []Txn {
	var batches []Txn
	var room int
	for _, part := range parts(state, changes) {
		last := len(batches) - 1
		if last < 0 || part.size() > room || len(batches[last].Ops)+len(part.Ops) > MaxKeys {
			batches = append(batches, Txn{Unchanged: map[record.Key]int64{}})
			last++
			room = maxBatchSize
		}
		maps.Copy(batches[last].Unchanged, part.Unchanged)
		batches[last].Ops = append(batches[last].Ops, part.Ops...)
		room -= part.size()
	}
	return batches
}

// Chain makes a batch the leader's next write. It rewrites the leader key, whose last revision must be
// previous. So it fails if the leadership is gone, or if an earlier write has landed that the plan did not see.
func (c Claim) Chain(batch Txn, previous int64) Txn {
	chained := Txn{Unchanged: maps.Clone(batch.Unchanged), Ops: append([]Op{{Key: record.LeaderKey, Lease: c.Lease}}, batch.Ops...)}
	chained.Unchanged[record.LeaderKey] = previous
	return chained
}

// parts lists the changes in the order of writing, each with the key that it rests on.
func parts(state *record.State, changes record.Changes) []Txn {
	var parts, large []Txn
	write := func(guard record.Key, op Op) Txn { return Txn{Unchanged: unchanged(state, guard), Ops: []Op{op}} }
	head := state.Head
	// A commit that was accepted without its entry in the outcomes would have nothing counted against it.
	first := Txn{Unchanged: unchanged(state, record.HeadKey)}
	if changes.Head != nil {
		head = *changes.Head
		first.Ops = append(first.Ops, Op{Key: record.HeadKey, Value: codec.Head(head)})
	}
	if changes.Outcomes != nil {
		first.Ops = append(first.Ops, Op{Key: record.OutcomesKey, Value: codec.Outcomes(*changes.Outcomes)})
	}
	if len(first.Ops) > 0 {
		parts = append(parts, first)
	}
	for _, name := range sortedKeys(changes.Rollouts) {
		key := record.RolloutKind.Of(name)
		parts = append(parts, write(key, Op{Key: key, Value: codec.Rollout(changes.Rollouts[name])}))
	}
	for _, name := range changes.Finished {
		key := record.RolloutKind.Of(name)
		parts = append(parts, write(key, Op{Key: key, Delete: true}))
	}
	for _, unit := range sortedKeys(changes.Jobs) {
		op := Op{Key: record.JobKind.Of(unit), Delete: changes.Jobs[unit].IsZero()}
		if !op.Delete {
			op.Value = codec.Job(changes.Jobs[unit])
		}
		parts = append(parts, write(op.Key, op))
	}
	for _, name := range slices.Sorted(maps.Keys(changes.Holdings)) {
		op := Op{Key: record.HoldingsKind.Of(name), Value: codec.Holdings(changes.Holdings[name])}
		parts = append(parts, write(holdingsGuard(state, name), op))
	}
	for _, w := range changes.Assignments {
		// A machine that has joined since may be running what the plan took for dead.
		part := write(record.MachineKind.Of(w.Machine), Op{Key: record.AssignmentKind.Of(w.Machine), Value: codec.Assignment(w.Assignment, head.Enabled)})
		if part.size() > maxBatchSize {
			large = append(large, part)
		} else {
			parts = append(parts, part)
		}
	}
	if changes.Intent != nil {
		parts = append(parts, SetIntent(state, *changes.Intent))
	}
	if changes.Maintenance != nil {
		parts = append(parts, SetMaintenance(state, *changes.Maintenance))
	}
	for _, name := range sortedKeys(changes.Overrides) {
		parts = append(parts, SetOverrides(state, map[string]record.Override{name: changes.Overrides[name]}))
	}
	for _, name := range changes.Forget {
		parts = append(parts, forgetAbsent(state, name))
	}
	slices.SortStableFunc(large, func(a, b Txn) int { return cmp.Compare(a.size(), b.size()) })
	return append(parts, large...)
}

// holdingsGuard is a key that goes when a machine is forgotten, so that its data does not come back after that.
// A batch has room for one guard a key.
func holdingsGuard(state *record.State, name string) record.Key {
	holdings, assignment := record.HoldingsKind.Of(name), record.AssignmentKind.Of(name)
	switch {
	case state.Modified[holdings] != 0:
		return holdings
	case state.IsEnrolled(name) && state.Modified[assignment] != 0:
		return assignment // A joined host could keep rewriting its record, and no assignment is written before the holdings.
	}
	return record.MachineKind.Of(name)
}

func (t Txn) size() int {
	size := 0
	for _, op := range t.Ops {
		size += len(op.Key.Name) + len(op.Value)
	}
	return size
}

func sortedKeys[V record.Rollout | record.Job | record.Override](records map[string]V) []string {
	return slices.Sorted(maps.Keys(records))
}
