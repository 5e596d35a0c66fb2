// Package local reads a Git repository on this machine that belongs to somebody
// else: a bare one, a work tree or a linked worktree. It never writes to it.
//
// A [Remote] stands in for a server, and notices at once when the branch moves.
// A [Repository] resolves the revisions that people type.
//
// # Why not go-git's Repository
//
// go-git reads the references and the objects. Three things around that are ours:
//
//   - Opening. go-git refuses repositories with extensions that do not affect
//     reading, such as worktreeConfig.
//   - Copying. go-git runs git-upload-pack to fetch from a path, and a host
//     needs no git binary.
//   - Revisions. go-git's resolver ignores suffixes that it does not know, and
//     prefers a hash to a name, so it may give another commit than Git does.
package local
