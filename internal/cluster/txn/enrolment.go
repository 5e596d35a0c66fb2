package txn

import (
	"maps"
	"slices"

	"steward/internal/record"
	"steward/internal/record/codec"
)

// SetEnrolments makes changes, unless any of those enrolments has changed since the state was read. A name that
// is given to another key must not have been joined under meanwhile either.
func SetEnrolments(state *record.State, changes record.EnrolmentChanges) Txn {
	t := Txn{Unchanged: map[record.Key]int64{}}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		next := changes[name]
		op := Op{Key: record.EnrolmentKind.Of(name), Delete: next == nil}
		t.Unchanged[op.Key] = state.Modified[op.Key]
		if next != nil {
			op.Value = codec.Enrolment(*next)
		}
		// A revocation has no such condition, or a host could put it off by rewriting its record.
		if machine := record.MachineKind.Of(name); next != nil && next.Key != state.Enrolments[name].Key {
			t.Unchanged[machine] = state.Modified[machine]
		}
		t.Ops = append(t.Ops, op)
	}
	return t
}
