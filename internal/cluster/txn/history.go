package txn

import (
	"slices"

	"steward/internal/record"
	"steward/internal/record/codec"
)

// maxNotes keeps a transaction of the largest deployments well within what etcd takes.
const maxNotes = 10

// Events stores some events and deletes others. No plan rests on an event, so these writes have no guard, and
// may be sent again.
func Events(added []record.Event, dropped []record.Key) []Txn {
	var ops []Op
	for _, e := range added {
		ops = append(ops, Op{Key: e.Key(), Value: codec.Event(e)})
	}
	var txns []Txn
	for some := range slices.Chunk(append(ops, deletions(dropped)...), MaxKeys) {
		txns = append(txns, Txn{Ops: some})
	}
	return txns
}

// Deployments stores some entries of the history and deletes others.
func (c Claim) Deployments(changed []record.Deployment, dropped []record.Key) []Txn {
	var ops []Op
	for _, d := range changed {
		ops = append(ops, Op{Key: d.Key(), Value: codec.Deployment(d)})
	}
	var txns []Txn
	for some := range slices.Chunk(append(ops, deletions(dropped)...), maxNotes) {
		txns = append(txns, c.whileLeading(some...))
	}
	return txns
}

// Bookmark replaces one.
func (c Claim) Bookmark(key record.Key, b record.Bookmark) Txn {
	return c.whileLeading(Op{Key: key, Value: codec.Bookmark(b)})
}

// whileLeading is a write that only the leader may make. It is no link of the [Claim.Chain], so it can neither
// hold up a plan nor make one fail.
func (c Claim) whileLeading(ops ...Op) Txn {
	return Txn{Leased: map[record.Key]int64{record.LeaderKey: c.Lease}, Ops: ops}
}

func deletions(keys []record.Key) []Op {
	var ops []Op
	for _, key := range keys {
		ops = append(ops, Op{Key: key, Delete: true})
	}
	return ops
}
