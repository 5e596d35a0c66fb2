package leader

import (
	"maps"
	"slices"
	"time"

	"steward/internal/commits"
	"steward/internal/record"
)

// Questions are what a decision needs to know, and what is too costly to find out for every snapshot.
type Questions struct {
	// Commits are to be read from the clone.
	Commits []string
	// Descent is to be looked for in the history.
	Descent *Descent
	// Spans are to be listed from the history.
	Spans []Span
	// Leases are to be probed, until Enough of them are found to be still renewed.
	Leases []int64
	Enough int
}

// Descent is that a commit descends from another.
type Descent struct{ Commit, Ancestor string }

// Span is the commits that Tip adds to Base. With no Base, it is Tip alone.
type Span struct{ Base, Tip string }

// Any reports whether there is a question.
func (q Questions) Any() bool {
	return len(q.Commits) > 0 || q.Descent != nil || len(q.Spans) > 0 || len(q.Leases) > 0
}

// Answers are the answers to [Questions]. Each is absent until it has been asked for.
type Answers struct {
	// Commits has nil for a commit that the clone cannot give.
	Commits  map[string]*commits.Commit
	Descents map[Descent]bool
	Logs     map[Span]commits.Log
	Renewing *int
}

// commit returns a commit or, if that has yet to be read, the question for it. No ID gives neither.
func (a Answers) commit(id string) (*commits.Commit, Questions) {
	commit, answered := a.Commits[id]
	if id != "" && !answered {
		return nil, Questions{Commits: []string{id}}
	}
	return commit, Questions{}
}

// log returns a span's commits or, if they have yet to be listed, the question for them.
func (a Answers) log(span Span) (commits.Log, Questions) {
	log, answered := a.Logs[span]
	if !answered {
		return nil, Questions{Spans: []Span{span}}
	}
	return log, Questions{}
}

// Sources answer questions.
type Sources interface {
	// Find reads a commit from the clone, or returns nil.
	Find(id string) *commits.Commit
	Descends(commit, ancestor string) bool
	// Between lists the commits that tip adds to base, as [commits.Cache.Between] does.
	Between(base, tip string) commits.Log
	// CountRenewing counts the leases that are still being renewed. It may stop once it has found enough.
	CountRenewing(leases []int64, enough int) int
}

// Consult calls [Decide], and answers its questions, until it has none.
func Consult(sources Sources, s Snapshot, memory Memory, now time.Time) (Decision, Memory) {
	s.Answers = Answers{Commits: map[string]*commits.Commit{}, Descents: memory.descents, Logs: map[Span]commits.Log{}}
	if len(memory.logs) <= rememberedLogs {
		maps.Copy(s.Answers.Logs, memory.logs)
	}
	// A rollout tends to need the same commits at each step, and each question costs a plan.
	for _, id := range rolloutCommits(s.State) {
		s.Answers.Commits[id] = sources.Find(id)
	}
	if tip := s.Fetch.Tip; tip != nil {
		s.Answers.Commits[tip.ID] = tip
	}
	for {
		decision, next := Decide(s, memory, now)
		q := decision.Questions
		if !q.Any() {
			next.descents, next.logs = s.Answers.Descents, s.Answers.Logs
			return decision, next
		}
		for _, id := range q.Commits {
			s.Answers.Commits[id] = sources.Find(id)
		}
		if q.Descent != nil {
			s.Answers.Descents = map[Descent]bool{*q.Descent: sources.Descends(q.Descent.Commit, q.Descent.Ancestor)}
		}
		for _, span := range q.Spans {
			s.Answers.Logs[span] = sources.Between(span.Base, span.Tip)
		}
		if len(q.Leases) > 0 {
			s.Answers.Renewing = new(sources.CountRenewing(q.Leases, q.Enough))
		}
	}
}

// rememberedLogs is how many logs may gather before all are forgotten. Those still needed are asked for again.
const rememberedLogs = 16

// likelyCommits is how many commits are read before they are asked for. More would only push others
// out of the clone's cache.
const likelyCommits = 4

// rolloutCommits lists the last good commits of the rollouts that are under way, if they are few.
func rolloutCommits(state *record.State) []string {
	var ids []string
	for _, r := range state.Rollouts {
		if !r.Phase.Failed() && r.Good != "" && !slices.Contains(ids, r.Good) {
			ids = append(ids, r.Good)
		}
		if len(ids) > likelyCommits {
			return nil
		}
	}
	return ids
}
