// Package outcome keeps the record of what has become of each accepted commit: which trouble is older
// than a commit, which counts against it, and whether it has failed for good.
//
// [Accept] and [Advance] are pure. The leader stores their result. A view calls them too, so that it has
// an answer while the leader is of a release that keeps no such record. Package view says what is wrong
// at present, and package leader finds the commit at fault. docs/verdict.md has the rules as users see them.
//
// # A trouble's stages
//
//	From                To           When
//	(none)              Suspected    a copy is failing, and it is too early for a verdict
//	(none), Suspected   Confirmed    it will not pass by itself
//	Confirmed           Retried      the same content is tried again
//	Retried             Confirmed    that fails too, which also counts against the commit of the day
//	any                 (none)       the content is well, or is no longer asked for
//
// A trouble that is out of sight for a while, as between two crashes or while its machine is away, keeps
// its stage and its age. When it ends, it may leave a fault on the commits that it counted against.
package outcome
