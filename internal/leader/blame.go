package leader

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"steward/internal/commits"
	"steward/internal/outcome"
	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/metadata"
	"steward/planner/step"
)

// maxSearched is how many commits one decision reads to find those at fault. A search halves a push at each
// step, so that is enough for thousands.
const maxSearched = 24

// search finds the commits that have brought new troubles. Its answers are void while it has questions.
type search struct {
	Snapshot
	cluster   step.Cluster
	rollouts  map[string]record.Rollout
	questions Questions
	// read has the commits that it has looked at, and unplaced what each of those that it has planned leaves out.
	read     map[string]*commits.Commit
	unplaced map[string]map[string]bool
	// exhausted is set once it has wanted more than maxSearched commits.
	exhausted bool
}

func newSearch(s Snapshot, cluster step.Cluster, rollouts map[string]record.Rollout) *search {
	return &search{Snapshot: s, cluster: cluster, rollouts: rollouts, read: map[string]*commits.Commit{}, unplaced: map[string]map[string]bool{}}
}

// probe reports whether a commit has what is in trouble. One that cannot be read has not.
type probe func(commit string) bool

// blame is an [outcome.Inquiry].
func (s *search) blame(o record.Outcomes, seen outcome.Sighting) outcome.Blame {
	suspects := outcome.Unsettled(o)
	var has probe
	switch {
	case seen.Kind.OfRollout():
		// A version can fail after its commit has settled.
		suspects = o.Commits
		var good string
		has, good = s.failedVersion(seen.Copy)
		if has(good) {
			return outcome.Blame{} // A restart, or metadata from outside Git, has made the difference.
		}
	case len(suspects) == 0:
		return outcome.Blame{}
	case seen.Kind == record.TroubleUnplaced:
		has = func(commit string) bool { return s.leavesUnplaced(commit)[seen.Unit] }
	default:
		content := s.contentOf(o.Latest().Commit, seen.Copy)
		isKeptBack := seen.Kind == record.TroubleUnfetched || seen.Kind == record.TroubleWithheld
		if c, _ := s.State.Assignments[seen.Copy.Machine].Copy(seen.Copy.Unit); !isKeptBack && !strings.HasPrefix(content, c.Hash) {
			return outcome.Blame{} // The copy has failed with a version from before.
		}
		has = func(commit string) bool { return s.contentOf(commit, seen.Copy) == content }
	}

	author := len(o.Commits) - 1
	for author > 0 && !o.Commits[author].Adopted && has(o.Commits[author-1].Commit) {
		author--
		if o.Commits[author].Serial < suspects[0].Serial {
			return outcome.Blame{}
		}
	}
	if s.exhausted || author == 0 || o.Commits[author].Adopted {
		return outcome.TakeAtFaceValue(o, seen)
	}
	span := Span{Base: o.Commits[author-1].Commit, Tip: o.Commits[author].Commit}
	return outcome.Blame{Culprit: s.firstThatHas(has, span), Author: o.Commits[author].Serial, Overtook: s.overtook(o, author, seen.Copy)}
}

// failedVersion returns a probe for what tells a rollout's failed version from the one before it, and a
// commit that had the one before.
func (s *search) failedVersion(id record.CopyID) (has probe, good string) {
	var failure *record.Failure
	for _, r := range s.rollouts {
		if f := r.Failure; f != nil && f.Unit == id.Unit && f.Machine == id.Machine {
			failure, good = f, r.Good
		}
	}
	readBefore := maps.Clone(failure.Reads)
	for unit := range failure.Reads {
		c, _ := s.State.Assignments[id.Machine].Copy(unit)
		if before := c.Fallback(); before != nil && before.Reads != nil {
			readBefore[unit] = before.Reads
		}
	}
	return func(commit string) bool {
		repo := s.repo(commit)
		if repo == nil {
			return false
		}
		machine := repo.Machine(s.State.Host(id.Machine))
		for unit, hash := range failure.Hashes {
			if u := repo.Unit(unit); u == nil || repo.Render(u, machine).Hash != hash {
				return false
			}
			if !sharesChanges(machine.Metadata, readBefore[unit], failure.Reads[unit]) {
				return false
			}
		}
		return true
	}, good
}

// sharesChanges reports whether some metadata is like after in every key in which that differs from before.
func sharesChanges(m, before, after metadata.Metadata) bool {
	for _, keys := range []metadata.Metadata{before, after} {
		for key := range keys {
			if before[key] != after[key] && m[key] != after[key] {
				return false
			}
		}
	}
	return true
}

// overtook reports whether the acceptance at an index replaced content that had not settled.
func (s *search) overtook(o record.Outcomes, author int, id record.CopyID) bool {
	lastSettled := len(o.Commits) - len(outcome.Unsettled(o)) - 1
	switch {
	case lastSettled >= author-1, id.Unit == "":
		return false
	case lastSettled < 0:
		return s.contentOf(o.Commits[author-1].Commit, id) != ""
	}
	return s.contentOf(o.Commits[author-1].Commit, id) != s.contentOf(o.Commits[lastSettled].Commit, id)
}

// firstThatHas finds a commit of a span that has something which none of its parents has. The tip has it, and
// the base does not. It bisects the line of first parents, and goes on into the branch that a merge brought.
func (s *search) firstThatHas(has probe, span Span) string {
	log, questions := s.Answers.log(span)
	if questions.Any() && !s.questions.Any() {
		s.questions = questions
	}
	parents := make(map[string][]string, len(log))
	for _, e := range log {
		parents[e.ID] = e.Parents
	}
	inSpan := func(id string) bool { _, listed := parents[id]; return listed }

	for found := span.Tip; ; {
		line := []string{found}
		for next := parents[found]; len(next) > 0 && inSpan(next[0]); next = parents[next[0]] {
			line = append(line, next[0])
		}
		found = line[sort.Search(len(line)-1, func(i int) bool { return !has(line[i+1]) })]
		merged := slices.IndexFunc(parents[found], func(id string) bool { return inSpan(id) && has(id) })
		if merged < 0 {
			return found
		}
		found = parents[found][merged]
	}
}

// contentOf is the hash of what a commit gives a copy, followed by the metadata that its templates read. It
// is empty if the commit lacks the unit.
func (s *search) contentOf(commit string, id record.CopyID) string {
	repo := s.repo(commit)
	u := repo.Unit(id.Unit)
	if u == nil {
		return ""
	}
	machine := repo.Machine(s.State.Host(id.Machine))
	content := repo.Render(u, machine)
	return fmt.Sprintf("%s %q", content.Hash, map[string]string(content.Traits.Metadata.Of(machine.Metadata)))
}

func (s *search) leavesUnplaced(commit string) map[string]bool {
	if s.unplaced[commit] == nil {
		s.unplaced[commit] = map[string]bool{}
		_, result, _ := s.plan(commit)
		for _, u := range result.Plan.Unplaced {
			s.unplaced[commit][u.Unit] = true
		}
	}
	return s.unplaced[commit]
}

// plan is the step that the leader would take if another commit were the accepted one.
func (s *search) plan(commit string) (cluster step.Cluster, result step.Result, planned bool) {
	repo := s.repo(commit)
	if repo == nil {
		return cluster, result, false
	}
	cluster = s.cluster
	cluster.Repo, cluster.Head.Accepted, cluster.Head.Needs = repo, commit, s.read[commit].Needs
	result = step.Next(cluster)
	if len(result.Lacks) > 0 && !s.questions.Any() {
		s.questions.Commits = result.Lacks
	}
	return cluster, result, len(result.Lacks) == 0
}

// repo is a commit's repository. It is nil if that is invalid, is not at hand, or has yet to be asked for.
func (s *search) repo(id string) *manifest.Repo {
	if commit, known := s.read[id]; known || s.questions.Any() {
		return commit.Valid()
	}
	if len(s.read) == maxSearched {
		s.exhausted = true
		return nil
	}
	s.read[id], s.questions = s.Answers.commit(id)
	return s.read[id].Valid()
}
