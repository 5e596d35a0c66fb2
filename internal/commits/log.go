package commits

import (
	"regexp"
	"slices"

	"steward/gitsync"
)

// Log is the commits that a tip adds to an earlier commit, each after its parents. The tip is the last.
type Log []Entry

// Entry is one commit of a [Log].
type Entry struct {
	ID, Author, Subject, Message string
	// Parents has the first parent first.
	Parents []string
	// Untrusted is set for a commit that asks for an approval, and lacks the signature that is required.
	Untrusted bool
}

// LogOf takes a log from Git on trust.
func LogOf(entries []gitsync.LogEntry) Log {
	var log Log
	for _, e := range entries {
		log = append(log, Entry{ID: e.Commit, Author: e.Author, Subject: e.Subject, Message: e.Message, Parents: e.Parents})
	}
	return log
}

// Between lists the commits that tip adds to base; [gitsync.Source.Log] has the limits. It is empty if the
// clone cannot give them.
//
// A signature on the tip vouches for its files, which its signer has seen. It does not vouch for a line in
// the message of a commit that was merged, so each commit that asks for an approval needs its own.
func (c *Cache) Between(base, tip string) Log {
	entries, _ := c.Log(base, tip)
	log := LogOf(entries)
	for i, e := range log {
		if ApprovesRemoval(e.Message) {
			_, err := c.Verify(e.ID)
			log[i].Untrusted = err != nil
		}
	}
	return log
}

// ApprovesRemoval reports whether a commit that can be trusted has the trailer.
func (l Log) ApprovesRemoval() bool {
	return slices.ContainsFunc(l, func(e Entry) bool { return !e.Untrusted && ApprovesRemoval(e.Message) })
}

var removalTrailer = regexp.MustCompile(`(?im)^Steward-Approve[ \t]*:[ \t]*removal[ \t\r]*$`)

// ApprovesRemoval reports whether a commit's message has the trailer that lets it stop running copies
// for which it would otherwise be held.
func ApprovesRemoval(message string) bool { return removalTrailer.MatchString(message) }
