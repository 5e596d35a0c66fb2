package leader

import (
	"time"

	"steward/internal/commits"
)

// Questions are what a decision needs to know, and what is too costly to find out for every snapshot.
type Questions struct {
	// Commits are to be read from the clone.
	Commits []string
	// Ancestor is a commit from which the fetched tip may or may not descend.
	Ancestor string
	// Leases are to be probed, until Enough of them are found to be still renewed.
	Leases []int64
	Enough int
}

// Any reports whether there is a question.
func (q Questions) Any() bool { return len(q.Commits) > 0 || q.Ancestor != "" || len(q.Leases) > 0 }

// Answers are the answers to [Questions]. Each is absent until it has been asked for.
type Answers struct {
	// Commits has nil for a commit that the clone cannot give.
	Commits     map[string]*commits.Commit
	TipDescends *bool
	Renewing    *int
}

// commit returns a commit or, if that has yet to be read, the question for it. No ID gives neither.
func (a Answers) commit(id string) (*commits.Commit, Questions) {
	commit, answered := a.Commits[id]
	if id != "" && !answered {
		return nil, Questions{Commits: []string{id}}
	}
	return commit, Questions{}
}

// Sources answer questions.
type Sources interface {
	// Find reads a commit from the clone, or returns nil.
	Find(id string) *commits.Commit
	Descends(commit, ancestor string) bool
	// CountRenewing counts the leases that are still being renewed. It may stop once it has found enough.
	CountRenewing(leases []int64, enough int) int
}

// Consult calls [Decide], and answers its questions, until it has none.
func Consult(sources Sources, s Snapshot, memory Memory, now time.Time) (Decision, Memory) {
	s.Answers = Answers{Commits: map[string]*commits.Commit{}}
	if tip := s.Fetch.Tip; tip != nil {
		s.Answers.Commits[tip.ID] = tip
	}
	for {
		decision, next := Decide(s, memory, now)
		q := decision.Questions
		if !q.Any() {
			return decision, next
		}
		for _, id := range q.Commits {
			s.Answers.Commits[id] = sources.Find(id)
		}
		if q.Ancestor != "" {
			s.Answers.TipDescends = new(sources.Descends(s.Fetch.Tip.ID, q.Ancestor))
		}
		if len(q.Leases) > 0 {
			s.Answers.Renewing = new(sources.CountRenewing(q.Leases, q.Enough))
		}
	}
}
