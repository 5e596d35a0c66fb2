package txn

import (
	"steward/internal/record"
	"steward/internal/record/codec"
)

// BeginTelling makes the claim's machine the teller of an audience, unless its teller or its bookmark has changed
// since the state was read.
func (c Claim) BeginTelling(state *record.State, a record.Audience) Txn {
	return Txn{Unchanged: unchanged(state, a.TellerKey(), a.BookmarkKey()), Leased: c.held(), Ops: []Op{{Key: a.TellerKey(), Lease: c.Lease}}}
}

// Told replaces an audience's bookmark. Every write of a teller also rewrites its own key, and names the revision
// that this has in the state, so one that timed out cannot land after a later one.
func (c Claim) Told(state *record.State, a record.Audience, b record.Bookmark) Txn {
	return c.whileTelling(state, a, Op{Key: a.TellerKey(), Lease: c.Lease}, Op{Key: a.BookmarkKey(), Value: codec.Bookmark(b)})
}

// EndTelling is [Claim.Told], and leaves the audience to whichever machine comes next.
func (c Claim) EndTelling(state *record.State, a record.Audience, b record.Bookmark) Txn {
	return c.whileTelling(state, a, Op{Key: a.TellerKey(), Delete: true}, Op{Key: a.BookmarkKey(), Value: codec.Bookmark(b)})
}

func (c Claim) whileTelling(state *record.State, a record.Audience, ops ...Op) Txn {
	return Txn{Unchanged: unchanged(state, a.TellerKey()), Leased: map[record.Key]int64{a.TellerKey(): c.Lease}, Ops: ops}
}

// SetClusterName replaces the cluster's name, unless it has changed since the state was read.
func SetClusterName(state *record.State, name record.ClusterName) Txn {
	return Txn{Unchanged: unchanged(state, record.NameKey), Ops: []Op{{Key: record.NameKey, Value: codec.ClusterName(name)}}}
}
