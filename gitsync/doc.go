// Package gitsync follows one branch of a Git repository and hands out its
// commits as immutable file systems. It needs no git binary.
//
// A [Source] is safe for concurrent use. Only [Source.Fetch] waits for the
// network, and no reader waits for it, so what was fetched stays usable when the
// remote is gone. The caller:
//
//  1. calls [Source.Fetch] to learn the branch's tip, or to get a commit that is missing;
//  2. reads commits through [Source.Snapshot], and checks [Snapshot.Err] before it
//     blames a commit for a failed read;
//  3. names the commits that it still needs with [Source.Keep].
//
// # Errors
//
// Each error says who is to blame, so that no caller has to read its text.
//
//	[FetchError]   the remote, the network or this host's settings; the clone still serves
//	[CommitError]  the commit; fetching again does not help
//	[ErrMissing]   nobody; a fetch may bring the commit
//	[ErrDamaged]   the clone; the next fetch rebuilds it
//
// An error may name a setting, a file and a line, but never quotes a token, a key
// or any other text from a file on this host, so it may be shown to the whole
// cluster. Its text stays the same while its cause does.
//
// # Layout
//
// This package decides when to fetch, and when to compact or rebuild the clone.
// The work is done beneath it, in internal: wire and local bring packs, store
// keeps them, signers checks a commit, and treefs shows its files. Each says what
// it leaves to go-git, and why it does the rest itself.
package gitsync
