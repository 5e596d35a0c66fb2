package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"steward/executor"
	"steward/internal/commits"
	"steward/internal/fence"
	"steward/internal/record"
	"steward/internal/transcript"
	"steward/manifest/metadata"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// TestTranscripts plays the stories in testdata. At each "----" the agent makes one pass. The output has
// its requests in order, then its conclusion, and last its states in the tables of doc.go. The commands are
// in scene_test.go. Every pass is also checked to be pure.
func TestTranscripts(t *testing.T) {
	transcript.Run(t, *update, func(t *testing.T) transcript.Scene { return newScene(t) })
}

var (
	join, when = transcript.Join, transcript.If
	diskStates = map[Disk]string{Current: "current", Incomplete: "incomplete", Outdated: "outdated"}
)

func (s *scene) Decide() []string {
	s.output = nil
	snapshot := s.snapshot
	snapshot.Systemd = s.systemd
	if snapshot.Claim.Lease != 0 {
		snapshot.State = s.store
	}
	s.checkPurity(snapshot)
	var c Conclusion
	c, s.memory = Pass(s, snapshot, s.memory, s.now)

	if c.Report != nil {
		s.lastReport = *c.Report
		s.sayReport(*c.Report)
	}
	for _, check := range c.Checks {
		s.say("check %s with %s", check.Unit, check.Rules.Check)
	}
	wake := when(!c.WakeAt.IsZero(), fmt.Sprint("wake in ", c.WakeAt.Sub(s.now)))
	if rest := join(", ", when(c.AllowGuard, "the guard may be fed"), when(c.Stopped, "everything has stopped"), wake); rest != "" {
		s.say("%s", rest)
	}
	s.say("[%s, guard %s, disk %s]", cmp.Or(s.memory.sync, "waiting"), s.memory.situation(snapshot).guard, diskStates[s.memory.disk])
	return s.output
}

// checkPurity decides with every commit read and every write tried, so that one call goes through every stage.
func (s *scene) checkPurity(snapshot Snapshot) {
	snapshot.Done = Done{Commits: map[string]*commits.Commit{}, Tried: map[Write]bool{TimeoutsFile: true, MetadataFile: true, AssignmentFile: true}, Foreign: &s.foreign}
	for id := range s.git.Commits {
		snapshot.Done.Commits[id] = s.clone[id]
	}
	snapshotBefore, memoryBefore := transcript.Digest(snapshot), transcript.Digest(s.memory)
	first, _ := Decide(snapshot, s.memory, s.now)
	second, _ := Decide(snapshot, s.memory, s.now)
	switch {
	case first.Conclusion == nil:
		s.t.Fatalf("with nothing left to ask for, Decide gave %+v", first)
	case transcript.Digest(snapshot) != snapshotBefore:
		s.t.Fatal("Decide has changed its snapshot")
	case transcript.Digest(s.memory) != memoryBefore:
		s.t.Fatal("Decide has changed its memory")
	case !reflect.DeepEqual(first, second):
		s.t.Fatalf("the same input gave\n%+v\nand then\n%+v", first, second)
	}
}

func (s *scene) say(format string, args ...any) {
	s.output = append(s.output, fmt.Sprintf(format, args...))
}

// attempt notes a write to the host, and fails it if it is to fail.
func (s *scene) attempt(what string, fails bool) error {
	s.say("%s%s", what, when(fails, ": fails"))
	if fails {
		return errors.New("it fails")
	}
	return nil
}

func (s *scene) sayReport(r record.Report) {
	s.say("report %s", join(", ", fmt.Sprintf("%d.%d", r.Epoch, r.Serial), when(r.Acted, "acted"),
		when(r.SeenEpoch != r.Epoch, fmt.Sprint("seen epoch ", r.SeenEpoch)), when(r.SeenUnreadable != 0, "seen the damage"),
		when(r.Commit != "", "ran "+r.Commit), when(!r.Fencing, "not fencing"), when(len(r.Foreign) > 0, fmt.Sprint("foreign ", r.Foreign)),
		when(!r.Problem.IsZero(), "problem: "+transcript.Reason(r.Problem))))
	for _, c := range r.Copies {
		var given string
		if c.Version != nil {
			given = "given " + c.Version.Commit + when(c.OnTrial(), " on trial")
		}
		state := join(", ", join(" ", c.Unit, string(c.State), s.versions[c.Hash]), string(c.Health), when(c.Unbound, "unbound"), when(c.Stale, "stale"), given)
		s.say("  %s", join(": ", state, transcript.Reason(c.Reason)))
	}
}

// The rest of this file makes a scene a [Host]. What to fetch and what to keep are told only when they change.

func (s *scene) Log(events []record.Event) {
	s.output = append(s.output, transcript.Events("event", events)...)
}

func (s *scene) Rejoin() { s.say("rejoin") }

func (s *scene) Read(id string) *commits.Commit { return s.clone[id] }

func (s *scene) Fetch(need FetchNeed) {
	if len(need.Commits) > 0 && !reflect.DeepEqual(need, s.need) {
		s.say("fetch %s%s", strings.Join(need.Commits, " "), when(need.Within > 0, fmt.Sprint(" within ", need.Within)))
	}
	s.need = need
}

func (s *scene) Keep(ids []string) {
	if !slices.Equal(ids, s.kept) {
		s.say("keep %s", strings.Join(ids, " "))
	}
	s.kept = ids
}

func (s *scene) Arm(timeouts fence.Timeouts) error {
	err := s.attempt(fmt.Sprint("arm the guard for ", slices.Sorted(maps.Keys(timeouts))), s.runIsFull)
	if err == nil {
		s.timeouts = timeouts
	}
	return err
}

func (s *scene) Export(m metadata.Metadata) error {
	return s.attempt("export metadata"+when(m["zone"] != "", " with zone="+m["zone"]), s.runIsFull)
}

func (s *scene) SetGoal(goal executor.Goal) {
	s.goal = goal
	s.say("goal%s", when(len(goal.Copies) == 0, ": no copies"))
	for _, c := range goal.Copies {
		parts := []string{c.Name + " as it is"}
		if c.Content != nil {
			parts[0] = join(" ", c.Name, s.versions[c.Content.Hash])
		}
		for _, setting := range c.Extra {
			parts = append(parts, when(setting.Key == "BindsTo", "bound"), when(setting.Key == "Environment", setting.Value))
		}
		for _, file := range c.Shipped {
			parts = append(parts, fmt.Sprintf("%s=%q", file.Path, strings.TrimSpace(string(file.Data))))
		}
		parts = append(parts, when(strings.HasPrefix(string(c.Past), "returning"), string(c.Past)), when(c.Restart != 0, "restart"), when(!c.HoldFor.IsZero(), "held: "+string(c.HoldFor.Code)))
		s.say("  %s", join(", ", parts...))
	}
	for _, c := range goal.Candidates {
		s.say("  %s %s, only to check", c.Name, s.versions[c.Content.Hash])
	}
}

func (s *scene) Save(held record.Saved) error {
	err := s.attempt(fmt.Sprintf("save %d.%d", held.Assignment.Epoch, held.Assignment.Serial), s.disk != "sound")
	if err == nil {
		s.saved, err = json.Marshal(held)
	}
	return err
}

func (s *scene) Discard() error {
	err := s.attempt("discard the saved assignment", s.disk == "read-only")
	if err == nil {
		s.saved = []byte("{}")
	}
	return err
}

func (s *scene) Search(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(s.foreign, name) })
}
