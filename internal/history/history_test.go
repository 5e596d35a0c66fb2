package history_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"steward/internal/commits"
	"steward/internal/history"
	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/transcript"
	"steward/internal/view"
)

// The transcripts in internal/cli/testdata have the outcomes, and check them against those of a wait.

var noon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

// forks is a clone in which every commit is valid, and none descends from another.
type forks struct{ commit *commits.Commit }

func (f forks) Find(string) *commits.Commit         { return f.commit }
func (forks) Descends(string, string) (bool, error) { return false, nil }
func (forks) Between(_, tip string) commits.Log     { return commits.Log{{ID: tip}} }

// advance stores the history of a state, and returns it.
func advance(state *record.State, now time.Time) ([]record.Deployment, history.Writes) {
	git := transcript.NewGit()
	git.Do("unit", []string{"x.service"})
	clone := forks{git.Commit()}
	writes := history.Advance(history.Stored(state), view.New(state, clone.Find, now), clone, now).WritesOver(state)
	for _, d := range writes.Changed {
		codec.Apply(state, codec.Entry{Key: d.Key(), Value: codec.Deployment(d), Revision: 1})
	}
	for _, key := range writes.Dropped {
		codec.Apply(state, codec.Entry{Key: key, Deleted: true})
	}
	return history.Stored(state), writes
}

func accept(state *record.State, commit string, at time.Time) {
	state.Head.Accepted = commit
	state.Outcomes.Commits = append(state.Outcomes.Commits, record.Acceptance{Serial: state.Outcomes.Latest().Serial + 1, Commit: commit, At: at})
}

func TestRejectedPushesCannotPushOutTheCommitThatRuns(t *testing.T) {
	state := record.NewState()
	accept(state, "good", noon)
	state.Head.Refusal = &record.Refusal{}
	var list []record.Deployment
	for i := range history.Room + 20 {
		state.Head.Announced = fmt.Sprint("bad", i)
		list, _ = advance(state, noon)
	}
	if len(list) != history.Room+1 || list[0].Commit != "good" || list[1].Commit != "bad20" {
		t.Errorf("%d are kept, which begin with %+v", len(list), list[:2])
	}
	if _, again := advance(state, noon.Add(time.Hour)); len(again.Changed)+len(again.Dropped) > 0 {
		t.Errorf("time alone writes %+v", again)
	}
}

func TestAForcePushReplacesACommitThatIsUnderWay(t *testing.T) {
	state := record.NewState()
	state.Machines["a"], state.Leases["a"] = record.Machine{}, 1 // It never acts.
	var list []record.Deployment
	for i, commit := range []string{"one", "two", "one"} {
		accept(state, commit, noon.Add(time.Duration(i)*time.Second))
		list, _ = advance(state, noon)
	}
	want := []record.CommitOutcome{record.OutcomeReplaced, record.OutcomeReplaced, record.OutcomeUnderWay}
	if !slices.EqualFunc(list, want, func(d record.Deployment, o record.CommitOutcome) bool { return d.Outcome == o }) {
		t.Errorf("the history is %+v", list)
	}
}

func TestCommitsFromBeforeAnUpgradeAreNotTimed(t *testing.T) {
	state := record.NewState()
	for i := range 50 {
		accept(state, fmt.Sprint("old", i), noon)
		state.Outcomes.Commits[i].Settled = true
	}
	list, _ := advance(state, noon.Add(time.Hour))
	if len(list) != 5 || slices.ContainsFunc(list, func(d record.Deployment) bool { return !d.Ended.IsZero() }) {
		t.Errorf("the history is %+v", list)
	}
}
