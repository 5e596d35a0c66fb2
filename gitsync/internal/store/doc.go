// Package store keeps a machine's clone on disk, and lets it be read while it
// grows or is replaced.
//
// A [Clone] is an immutable list of packs, and the [Store] points to the current
// one. Readers keep the Clone that they were given, so they never wait for a
// fetch, and can go on reading a clone that has been replaced. Each object is
// checked against its hash when it is read from disk. One that fails marks the
// clone as damaged, and the rest of it serves until a [Rebuild] is committed.
//
// Each update adds a pack, and a [Compaction] merges them again.
//
// The caller lets one call of [Store.Update], [Rebuild.Commit] or [Compaction.Commit]
// run at a time, has at most one Compaction, and calls [Store.Save] after a change.
// All else is safe for concurrent use.
//
// # On disk
//
// This is format 1, which every later version must read.
//
//	TIME-RANDOM.pack  a self-contained Git pack; the names sort by age
//	TIME-RANDOM.idx   its index, in Git's version 2
//	state.json        the format, the repository, the tip, the packs and the kept commits
//
// state.json is written after the packs that it lists have reached the disk. So
// a listed pack that cannot be opened means damage, and one that is not listed
// was only cut short by a crash.
//
// # Why not go-git's storage
//
// go-git reads each pack. Its storage, which manages a set of packs,
// is unsafe for concurrent use even to read, and a handle on it loses objects when
// the packs are replaced. It also stops loading at the first unreadable index,
// where a host needs all that is left to start its units.
package store
