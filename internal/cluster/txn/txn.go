// Package txn builds steward's writes to the store as values: what each one changes, and what must
// still hold for it to take effect. Package cluster sends them to etcd, and the simulator to its model.
//
// A write that times out may still land later. Every write therefore names the revision that it
// replaces, so that it can never land after one that was made without knowing of it.
package txn

import (
	"steward/internal/record"
	"steward/internal/record/codec"
)

// Txn is one atomic write.
type Txn struct {
	// Unchanged has the revision that each key must have. It is 0 for a key that must not exist.
	Unchanged map[record.Key]int64
	// Leased has the lease that each key must be attached to.
	Leased map[record.Key]int64
	Ops    []Op
}

// Op puts or deletes one key.
type Op struct {
	Key   record.Key
	Value []byte
	// Lease, unless it is 0, deletes the key when it lapses.
	Lease  int64
	Delete bool
}

func unchanged(state *record.State, keys ...record.Key) map[record.Key]int64 {
	revisions := map[record.Key]int64{}
	for _, key := range keys {
		revisions[key] = state.Modified[key]
	}
	return revisions
}

// SetIntent replaces the operators' requests, unless they have changed since the state was read.
func SetIntent(state *record.State, intent record.Intent) Txn {
	return Txn{Unchanged: unchanged(state, record.IntentKey), Ops: []Op{{Key: record.IntentKey, Value: codec.Intent(intent)}}}
}

// SetMaintenance replaces the drains and stops, unless they have changed since the state was read. With none, the key is deleted.
func SetMaintenance(state *record.State, m record.Maintenance) Txn {
	op := Op{Key: record.MaintenanceKey, Value: codec.Maintenance(m), Delete: m.IsZero()}
	return Txn{Unchanged: unchanged(state, op.Key), Ops: []Op{op}}
}

// SetOverrides replaces some machines' runtime metadata, unless any of it has changed since the state
// was read. An override with no values is deleted.
func SetOverrides(state *record.State, overrides map[string]record.Override) Txn {
	t := Txn{Unchanged: map[record.Key]int64{}}
	for _, name := range sortedKeys(overrides) {
		key := record.OverrideKind.Of(name)
		t.Unchanged[key] = state.Modified[key]
		t.Ops = append(t.Ops, Op{Key: key, Value: codec.Override(overrides[name]), Delete: len(overrides[name].Values) == 0})
	}
	return t
}

// SetToken replaces a token, or deletes it if the new one is nil, unless it has changed since the state was read.
func SetToken(state *record.State, name string, token *record.Token) Txn {
	op := Op{Key: record.TokenKind.Of(name), Delete: token == nil}
	if token != nil {
		op.Value = codec.Token(*token)
	}
	return Txn{Unchanged: unchanged(state, op.Key), Ops: []Op{op}}
}

// Forget deletes every record of a machine, unless it has joined since the state was read.
func Forget(state *record.State, name string) Txn {
	t := forgetAbsent(state, name)
	t.Ops = append(t.Ops, Op{Key: record.OverrideKind.Of(name), Delete: true})
	return t
}

// forgetAbsent is [Forget], except that the runtime metadata stays in case the machine comes back.
func forgetAbsent(state *record.State, name string) Txn {
	t := Txn{Unchanged: unchanged(state, record.MachineKind.Of(name))}
	for _, kind := range []record.Kind{record.MachineKind, record.ReportKind, record.AssignmentKind, record.HoldingsKind} {
		t.Ops = append(t.Ops, Op{Key: kind.Of(name), Delete: true})
	}
	return t
}
