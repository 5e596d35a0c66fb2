// Package notify tells those outside the cluster what happens in it: the forge gets commit statuses, and a hook gets
// the bad news.
//
// Both are readers of what the leader has stored, the one of the history and the other of the events. The leader
// does not know of them, so nothing that happens here can delay a deployment.
//
// Of the machines that have the settings for an audience, one at a time is its teller. That need not be the leader,
// so a token can be kept to a few hosts. Each [Teller] goes round these steps.
//
//	wait     until nobody tells the audience, and the pause after the last failure is over
//	begin    take the audience's key, with the machine's lease
//	tell     wait for a post that is due, store the bookmark, send the post, and store the bookmark again
//	end      after a failure, store it with its pause and give up the key, so that another machine can try
//
// The next teller goes on from the bookmark. A post is therefore never lost, and is repeated only if its teller did
// not learn or could not store that it had arrived.
package notify
