// Package wire pulls one branch from a Git server, over HTTPS, HTTP, SSH or git://.
//
// A [Client] knows nothing of storage: it is told which commits the caller has,
// and writes a self-contained pack of the rest. A pull is one session, which asks
// for version 2 of Git's protocol and goes on in the version that the server chooses:
//
//  1. The client learns the tip. In version 2 it asks for that one ref; in version 0
//     the server lists all that it has. If the tip has not moved, that is all.
//  2. The client sends what it wants, what it has and "done", and gets the pack.
//
// protocol.go has those steps, and is the same for every transport. A transport
// only connects, authenticates and carries bytes. It keeps its connection for
// the next pull, unless that one has failed or the credentials have changed.
//
// Every pull ends: it has 10 s to connect, may be silent for 20 s at a time, and
// has an hour in all. Errors carry a [failure.Kind], and keep to that package's
// rules on text.
//
// # Why not go-git's client
//
// go-git encodes and decodes pkt-lines, side bands and the messages of version 0.
// Its client, which joins them up, is not used, because:
//
//   - It lacks version 2, so each poll would download every ref of the server's.
//   - Over SSH it ignores the context while it connects, so a server that accepts
//     and stays silent hangs it for ever. It also connects anew for each poll.
//   - It has only the context's deadline, which cannot tell a large clone from a
//     stuck one.
//   - On every transport it withholds multi_ack_detailed, which Azure DevOps requires.
//   - Over HTTP its errors quote the response's body, which may repeat a secret.
package wire
