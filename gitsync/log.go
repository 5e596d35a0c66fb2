package gitsync

import (
	"errors"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"steward/gitsync/internal/failure"
	"steward/gitsync/internal/objects"
)

// maxLog bounds how many commits of each of two histories are read in order to compare them.
const maxLog = 5000

// A LogEntry is a commit without its files.
type LogEntry struct {
	Commit  string   // the full hash
	Parents []string // the first parent first
	Author  string   // the author's name, without control characters
	Subject string   // the first line of Message, without control characters
	Message string
}

// Log lists the commits that tip adds to base, as `git log base..tip` does, but with each after its
// parents and so with tip last. It does not use the network, and checks no signature: see [Source.Verify].
//
// If it cannot be told what base has, the list is tip alone. That is so when base is empty or is not in
// the clone, and when the two are thousands of commits apart.
func (s *Source) Log(base, tip string) ([]LogEntry, error) {
	id, err := parseHash(tip)
	if err != nil {
		return nil, err
	}
	clone := s.store.Current()
	if !clone.Has(id) {
		return nil, missingError(id)
	}
	return logOf(clone, plumbing.NewHash(base), id, maxLog)
}

// LogSince is [Source.Log] with the snapshot's commit as the tip.
func (s *Snapshot) LogSince(base string) ([]LogEntry, error) {
	return logOf(s.objects, plumbing.NewHash(base), plumbing.NewHash(s.Commit), maxLog)
}

func logOf(from objects.Reader, base, tip plumbing.Hash, limit int) ([]LogEntry, error) {
	if !from.Has(base) {
		return logOfOne(from, tip)
	}
	added, err := objects.Between(from, base, tip, limit)
	if errors.Is(err, objects.ErrTooFar) {
		return logOfOne(from, tip)
	}
	var log []LogEntry
	for _, commit := range added {
		log = append(log, entryOf(commit))
	}
	return log, err
}

func logOfOne(from objects.Reader, id plumbing.Hash) ([]LogEntry, error) {
	commit, err := objects.Commit(from, id)
	if err != nil {
		return nil, err
	}
	return []LogEntry{entryOf(commit)}, nil
}

func entryOf(commit *object.Commit) LogEntry {
	message := strings.ToValidUTF8(strings.TrimSpace(commit.Message), "\uFFFD")
	subject, _, _ := strings.Cut(message, "\n")
	entry := LogEntry{Commit: commit.Hash.String(), Subject: failure.OneLine(subject), Message: message}
	entry.Author = failure.OneLine(strings.ToValidUTF8(commit.Author.Name, "\uFFFD"))
	for _, parent := range commit.ParentHashes {
		entry.Parents = append(entry.Parents, parent.String())
	}
	return entry
}
