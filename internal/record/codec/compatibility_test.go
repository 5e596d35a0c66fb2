package codec_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/words"
	"steward/manifest/metadata"
)

// firstRelease returns the values that commit 5ebbed7 wrote, by name. They came from its own encoder,
// have every field of its records set between them, and never change. A name begins with its kind.
func firstRelease(t testing.TB) map[string]codec.Entry {
	entries := map[string]codec.Entry{}
	paths, _ := filepath.Glob("testdata/5ebbed7/*.json")
	for _, path := range paths {
		value, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		kind, _, _ := strings.Cut(name, "-")
		key := record.Key{Kind: record.Kind(kind)}
		if key != record.HeadKey && key != record.IntentKey {
			key = record.Kind(kind + "/").Of("a")
		}
		entries[name] = codec.Entry{Key: key, Value: value, Revision: 1}
	}
	if len(entries) == 0 {
		t.Fatal("testdata has no values")
	}
	return entries
}

func stateOf(entries ...codec.Entry) *record.State {
	state := record.NewState()
	for _, e := range entries {
		codec.Apply(state, e)
	}
	return state
}

// encode returns what this release writes for a record of a state, or nil for a key that holds no record.
func encode(state *record.State, key record.Key) []byte {
	switch key.Kind {
	case record.HeadKind:
		return codec.Head(state.Head)
	case record.IntentKind:
		return codec.Intent(state.Intent)
	case record.MachineKind:
		return codec.Machine(state.Machines[key.Name])
	case record.ReportKind:
		return codec.Report(state.Reports[key.Name], nil)
	case record.AssignmentKind:
		return codec.Assignment(state.Assignments[key.Name], nil)
	case record.OverrideKind:
		return codec.Override(state.Overrides[key.Name])
	case record.RolloutKind:
		return codec.Rollout(state.Rollouts[key.Name])
	}
	return nil
}

// leaves gives each scalar of a JSON value by its path, such as ".record.copies.0.unit".
func leaves(value []byte) map[string]string {
	found := map[string]string{}
	var walk func(path string, raw json.RawMessage)
	walk = func(path string, raw json.RawMessage) {
		var object map[string]json.RawMessage
		var array []json.RawMessage
		if json.Unmarshal(raw, &object) != nil && json.Unmarshal(raw, &array) != nil || string(raw) == "null" {
			found[path] = string(raw)
		}
		for name, member := range object {
			walk(path+"."+name, member)
		}
		for i, element := range array {
			walk(fmt.Sprint(path, ".", i), element)
		}
	}
	walk("", value)
	return found
}

// Whatever the first release wrote is read whole, and is written back under the names that it reads.
func TestTheFirstReleasesValuesSurviveARewrite(t *testing.T) {
	for name, e := range firstRelease(t) {
		state := stateOf(e)
		if len(state.Unreadable) > 0 {
			t.Errorf("%s: %+v", name, state.Unreadable)
		}
		rewritten := leaves(encode(state, e.Key))
		for path, want := range leaves(e.Value) {
			if got := rewritten[path]; got != want {
				t.Errorf("%s: %s is now %q, want %s", name, path, got, want)
			}
		}
	}
}

// A rewrite would not show two names that had swapped their meanings, or a flag that is only passed through.
func TestTheFirstReleasesValuesKeepTheirMeaning(t *testing.T) {
	entries := firstRelease(t)
	read := func(name string) *record.State { return stateOf(entries[name]) }
	sentence := func(text string) record.Reason { return record.Reason{Code: record.Sentence, Detail: text} }
	report := read("report-full").Reports["a"]
	version := func(commit, hash string) record.Version {
		return record.Version{Commit: commit, Hash: hash, Fence: 10 * time.Second, BasePort: 8080, Discover: []string{"web@*.service"}}
	}

	same(t, read("machine-stopped").Machines["a"].Departure, record.DaemonStopped)
	same(t, read("machine-left").Machines["a"].Departure, record.ShutDown)
	same(t, read("machine-stopped").Machines["a"].Problems, []record.Reason{sentence("a.yaml:3: not a mapping")})
	same(t, read("head-held").Head.FetchError, sentence("cannot fetch origin: no answer"))
	same(t, read("head-held").Head.Refusal, &record.Refusal{Held: true, Reasons: []record.Reason{
		sentence("it would stop 3 of 4 running copies"), sentence("it does not descend from c1"),
	}})
	same(t, read("intent-paused").Intent.Pause.Note, "a `freeze`: do not resume")
	same(t, read("rollout-running").Rollouts["a"].Phase, record.Canary)
	same(t, read("rollout-running").Rollouts["a"].LostMachines, []string{"b"})
	same(t, read("rollout-halted").Rollouts["a"].Phase, record.Halted)
	same(t, read("rollout-rolled-back").Rollouts["a"].Phase, record.RolledBack)
	same(t, read("rollout-halted").Rollouts["a"].Failure.Reason, sentence("it exited with status 1"))
	same(t, report.SeenEpoch, 1001)
	same(t, report.Problem, sentence("cannot get commit c2: no answer"))
	same(t, report.Copy("a.service").Reason, sentence("it exited with status 1"))
	same(t, report.Copy("c.service").Confirms(record.Version{Hash: "h4"}), true)

	copies := read("assignment-full").Assignments["a"].Copies
	same(t, copies[0], record.Copy{
		Unit: "a.service", Version: version("c2", "h2"), Phase: record.Run, Port: 8081, Restart: 7,
		Trial: record.Trial{Previous: new(version("c1", "h1")), WasUnhealthy: true}, Draining: true, MovingFrom: "b", HasLocalData: true,
		Fencing: record.Fencing{Token: 1000<<32 + 9, KilledWithin: 11 * time.Second}, Resources: metadata.Resources{"cpu": 500},
	})
	same(t, []record.Phase{copies[1].Phase, copies[2].Phase, copies[3].Phase}, []record.Phase{record.Prepare, record.Leave, record.Gone})
	same(t, copies[2].WithdrawnAt, 41)
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestWhatWeWriteMeansTheSameToTheFirstRelease(t *testing.T) {
	reason := record.Reason{Code: record.CannotGetCommit, Commit: "c2", Detail: "no answer"}
	const sentence, absent = `"cannot get commit c2: no answer"`, ""
	failed := func(phase record.RolloutPhase) []byte {
		return codec.Rollout(record.Rollout{Phase: phase, Failure: &record.Failure{Reason: reason}})
	}
	report := codec.Report(record.Report{Problem: reason, Copies: []record.CopyReport{{Hash: "h1", Reason: reason}, {Hash: "h2", Unbound: true}}}, nil)

	for _, c := range []struct {
		value []byte
		want  map[string]string
	}{
		{codec.Machine(record.Machine{Problems: []record.Reason{reason}}), map[string]string{"stopped": absent, "left": absent, "problems.0": sentence}},
		{codec.Machine(record.Machine{Departure: record.DaemonStopped}), map[string]string{"stopped": "true", "left": absent}},
		{codec.Machine(record.Machine{Departure: record.ShutDown}), map[string]string{"stopped": absent, "left": "true"}},
		{codec.Head(record.Head{FetchError: reason}), map[string]string{"fetchError": sentence, "refusal": absent}},
		{codec.Head(record.Head{Refusal: &record.Refusal{Held: true, Reasons: []record.Reason{reason}}}), map[string]string{"refusal.held": "true", "refusal.problems.0": sentence}},
		{failed(record.Halted), map[string]string{"failure.reason": sentence, "failure.rolledBack": absent}},
		{failed(record.RolledBack), map[string]string{"failure.rolledBack": "true"}},
		// A hash would tell the first release that the unbound copy dies with the guard.
		{report, map[string]string{"problem": sentence, "copies.0.reason": sentence, "copies.0.hash": `"h1"`, "copies.1.hash": absent}},
	} {
		got := leaves(c.value)
		same(t, got[".format"], "1")
		for path, want := range c.want {
			if got[".record."+path] != want {
				t.Errorf("%s should be %q in %s", path, want, c.value)
			}
		}
	}
}

func TestAnUnknownCodeFallsBackOnItsSentence(t *testing.T) {
	for _, cause := range []string{`{"code":"later"}`, `{"code":"deadline-passed","causes":[{"code":"later"}]}`} {
		value := `{"format":1,"record":{"later":true,"problem":"as a later release says","problemCause":` + cause + `}}`
		state := stateOf(codec.Entry{Key: record.ReportKind.Of("a"), Value: []byte(value)})
		same(t, words.Sentence(state.Reports["a"].Problem), "as a later release says")
	}
}
