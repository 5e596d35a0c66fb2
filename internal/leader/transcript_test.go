package leader_test

import (
	"flag"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"steward/internal/belief"
	"steward/internal/cluster/txn"
	"steward/internal/commits"
	"steward/internal/leader"
	"steward/internal/record"
	"steward/internal/transcript"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// TestTranscripts plays the stories in testdata. At each "----" the leader decides once, and its changes
// are written. The commands are in scene_test.go.
//
// A line of output that begins with "noticed" is told whether or not the changes are written, and one
// that begins with "event" only once they are. Every decision is also checked to be pure.
func TestTranscripts(t *testing.T) {
	transcript.Run(t, *update, func(t *testing.T) transcript.Scene { return newScene(t) })
}

func (s *scene) Decide() []string {
	d := s.decide()
	return slices.Concat(s.asked, transcript.Events("noticed", d.Noticed), s.describe(d))
}

// decide makes one decision and writes its changes.
func (s *scene) decide() leader.Decision {
	believed := s.state.Clone()
	belief.Of(believed)
	snapshot := leader.Snapshot{Settings: s.settings, Claim: s.claim, Joined: s.hosts[s.claim.Name].joined, State: believed, Fetch: s.fetch}
	s.asked = nil
	logs := s.answers.Logs
	s.answers = leader.Answers{Commits: map[string]*commits.Commit{}, Descents: s.answers.Descents, Logs: map[leader.Span]commits.Log{}}
	maps.Copy(s.answers.Logs, logs)
	if tip := s.fetch.Tip; tip != nil {
		s.answers.Commits[tip.ID] = tip
	}
	stateBefore, memoryBefore := transcript.Digest(snapshot), transcript.Digest(s.memory)
	d, next := leader.Consult(s, snapshot, s.memory, s.now)

	// With every answer at hand from the start, Decide must come to the same decision.
	answered, answersBefore := snapshot, transcript.Digest(s.answers)
	answered.Answers = s.answers
	again, _ := leader.Decide(answered, s.memory, s.now)
	again.Plan = d.Plan // It holds functions, which never compare as equal.
	switch {
	case transcript.Digest(snapshot) != stateBefore, transcript.Digest(s.answers) != answersBefore:
		s.t.Fatal("Decide has changed its snapshot")
	case transcript.Digest(s.memory) != memoryBefore:
		s.t.Fatal("Decide has changed its memory")
	case !reflect.DeepEqual(d, again):
		s.t.Fatalf("the same input gave\n%+v\nand then\n%+v", d, again)
	}

	s.memory = next
	for _, batch := range txn.Batches(s.state, d.Changes) {
		s.write(batch.Ops...)
	}
	return d
}

func (s *scene) Find(id string) *commits.Commit {
	s.answers.Commits[id] = s.git.Commits[id]
	return s.git.Commits[id]
}

func (s *scene) Descends(commit, ancestor string) bool {
	s.asked = append(s.asked, fmt.Sprintf("ask whether %s descends from %s", commit, ancestor))
	s.answers.Descents = map[leader.Descent]bool{{Commit: commit, Ancestor: ancestor}: !s.rewritten[commit]}
	return !s.rewritten[commit]
}

// Between takes the commits for one line, which a force-push begins anew.
func (s *scene) Between(base, tip string) commits.Log {
	var log commits.Log
	for i, past := 1, base == ""; len(log) == 0 || log[len(log)-1].ID != tip; i++ {
		id := transcript.CommitID(fmt.Sprint("c", i))
		if s.rewritten[id] || base == "" {
			log = nil
		}
		entry := commits.Entry{ID: id}
		if commit := s.git.Commits[id]; commit != nil {
			entry.Message = commit.Message
		}
		if past || id == tip {
			log = append(log, entry)
		}
		past = past || id == base
	}
	s.answers.Logs[leader.Span{Base: base, Tip: tip}] = log
	return log
}

func (s *scene) CountRenewing(leases []int64, enough int) int {
	renewing := 0
	for name, h := range s.hosts {
		if slices.Contains(leases, s.state.Leases[name]) && !h.cut {
			renewing++
		}
	}
	s.asked = append(s.asked, fmt.Sprintf("ask whether %d of %d leases are renewed: %d", enough, len(leases), renewing))
	s.answers.Renewing = &renewing
	return renewing
}

// describe lists a decision that has been written. The head is given as the store now has it.
func (s *scene) describe(d leader.Decision) []string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	changes := d.Changes
	if changes.Head != nil {
		lines = describeHead(s.state.Head)
		if refusal := changes.Head.Refusal; refusal != nil && !record.EqualReasons(refusal.Reasons, record.Unquoted(refusal.Reasons)) {
			s.t.Errorf("the head quotes a file: %+v", refusal)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changes.Rollouts)) {
		add("rollout %s: %s", name, changes.Rollouts[name].Phase)
	}
	for _, name := range changes.Finished {
		add("delete rollout %s", name)
	}
	for _, w := range changes.Assignments {
		loss := w.Assignment.Loss
		add("assign %s: %s", transcript.Join(" ", w.Machine, transcript.If(!loss.Noticed.IsZero(), "(absent"+transcript.If(loss.Mass, " with most")+")")),
			transcript.Copies(w.Assignment.Copies))
	}
	if i := changes.Intent; i != nil {
		add("intent: paused %v, approved %q, %d restarts, %d moves", i.Pause != nil, i.Approved, len(i.Restarts), len(i.Moves))
	}
	for _, name := range slices.Sorted(maps.Keys(changes.Overrides)) {
		add("override %s: %v", name, slices.Sorted(maps.Keys(changes.Overrides[name].Values)))
	}
	for _, name := range changes.Forget {
		add("forget %s", name)
	}
	lines = append(lines, transcript.Events("event", d.Events)...)
	if !d.WakeAt.IsZero() {
		add("wake in %v", d.WakeAt.Sub(s.now).Round(time.Millisecond))
	}
	if !d.Resign.IsZero() {
		add("resign: %s", transcript.Reason(d.Resign))
	}
	return lines
}

func describeHead(h record.Head) []string {
	lines := []string{"head: " + transcript.Join(", ", fmt.Sprint("epoch ", h.Epoch),
		transcript.If(h.Recovering, "recovering"),
		transcript.If(h.Accepted != "", "accepted "+h.Accepted),
		transcript.If(h.Announced != h.Accepted && h.Announced != "", "announced "+h.Announced),
		transcript.If(len(h.Needs) > 0, "needs "+strings.Join(h.Needs.Names(), " ")),
		transcript.If(!h.Enabled.Has(record.Compression), "no compression"),
		transcript.If(h.Synced != 0, fmt.Sprint("synced ", h.Synced)),
		transcript.Reason(h.FetchError),
	)}
	if h.Refusal == nil {
		return lines
	}
	verdict := "rejected"
	if h.Refusal.Held {
		verdict = "held"
	}
	for _, reason := range h.Refusal.Reasons {
		lines = append(lines, "  "+verdict+": "+transcript.Reason(reason))
	}
	return lines
}
