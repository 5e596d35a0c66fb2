package api

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"steward/internal/cluster"
	"steward/internal/commits"
	"steward/internal/record"
	"steward/internal/transcript"
	"steward/internal/view"
	"steward/planner/step"
)

// settled is the store, the clone and the agent of a cluster that has placed its units.
type settled struct {
	Store
	Commits
	Agent
	state  *record.State
	commit *commits.Commit
	// reads counts the reads of the whole store.
	reads int
	// events are those that the API has tried to store.
	events []record.Event
}

// newSettled has the machines a and b with the role web, and a with disk=ssd.
func newSettled() *settled {
	git := transcript.NewGit()
	git.Do("unit", []string{"web@.service", "Replicas=2", "Role=web"})
	git.Do("unit", []string{"agent.service", "Global=true", "Role=web"})
	git.Do("unit", []string{"db.service", "MachineMetadata=disk=ssd"})
	git.Do("unit", []string{"batch.service", "PlacementMetadata=load=low"})
	s := &settled{state: record.NewState(), commit: git.Commit()}
	s.state.Head = record.Head{Epoch: 1, Accepted: s.commit.ID}
	for _, name := range []string{"a", "b"} {
		s.state.Leases[name], s.state.Machines[name] = 1, record.Machine{}
		s.state.Overrides[name] = record.Override{Values: map[string]record.OverrideValue{"role": {Value: new("web")}, "load": {Value: new("low")}}}
	}
	s.state.Overrides["a"].Values["disk"] = record.OverrideValue{Value: new("ssd")}
	for _, w := range step.Next(view.Cluster(s.state, s.commit.Repo, (&Server{}).now())).Writes {
		s.state.Assignments[w.Machine] = w.Assignment
	}
	return s
}

func (s *settled) JoinError() error                     { return nil }
func (s *settled) Find(string) *commits.Commit          { return s.commit }
func (s *settled) Obtain(context.Context, string) error { return nil }

func (s *settled) Read(context.Context, cluster.Scope) (*record.State, error) {
	s.reads++
	return s.state, nil
}

func (s *settled) UpdateOverrides(_ context.Context, change func(*record.State) (map[string]record.Override, error)) error {
	next, err := change(s.state.Clone())
	if err == nil {
		s.state = withOverrides(s.state, next)
	}
	return err
}

func (s *settled) set(query, machine, key, value string) (int, string) {
	body := `[{"op":"add","path":"` + MetadataPath(machine, key) + `","value":"` + value + `"}]`
	response := httptest.NewRecorder()
	server := &Server{Name: "a", Store: s, Commits: s, Agent: s}
	server.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodPatch, "/v1/machines"+query, strings.NewReader(body)))
	return response.Code, response.Body.String()
}

func TestPatchChecksItsEffectsOnRequest(t *testing.T) {
	for name, c := range map[string]struct {
		query, machine, key, value string
		status, reads              int
		want                       string
	}{
		"a renewal":               {"?check", "self", "role", "web", 200, 0, `{"notes":[]}`},
		"a key that nothing uses": {"?check", "a", "rack", "7", 200, 0, `{"notes":[]}`},
		"a key for new copies":    {"?check", "a", "load", "high", 200, 0, `{"notes":[]}`},
		"an unknown machine":      {"?check", "z", "role", "db", 200, 0, "has not joined"},
		"one more place":          {"?check", "b", "disk", "ssd", 200, 1, `{"notes":[]}`},
		"a move":                  {"?check", "b", "role", "db", 200, 1, `"machine":"b","to":"a"`},
		"one copy of a global":    {"?check", "b", "role", "db", 200, 1, `"unit":"agent.service","machine":"b","reason":"on b it needs Role=web`},
		"the last copy":           {"?check", "a", "disk", "hdd", 409, 1, "leave db.service with no copy"},
		"the same, forced":        {"?check&force", "a", "disk", "hdd", 200, 1, `"unit":"db.service","machine":"a","stranded":true`},
		"the same, unchecked":     {"", "a", "disk", "hdd", 200, 0, `{"notes":[]}`},
	} {
		s := newSettled()
		status, answer := s.set(c.query, c.machine, c.key, c.value)
		if status != c.status || s.reads != c.reads || !strings.Contains(answer, c.want) {
			t.Errorf("%s: got %d after %d reads: %s", name, status, s.reads, answer)
		}
		machine, _ := resolveMachine(s.state, c.machine, "a")
		stored := s.state.Overrides[machine].Values[c.key].Value
		if written := stored != nil && *stored == c.value; written != (c.status == 200) {
			t.Errorf("%s: written is %v", name, written)
		}
	}
}

func TestPatchIsNotBlamedForAStopThatIsUnderWay(t *testing.T) {
	s := newSettled()
	s.set("", "a", "disk", "hdd")
	if status, answer := s.set("?check", "a", "role", "cache,web"); status != 200 || strings.Contains(answer, "db.service") {
		t.Errorf("got %d: %s", status, answer)
	}
}

func TestPatchThatCannotBeCheckedNeedsForce(t *testing.T) {
	s := newSettled()
	s.commit = nil
	if status, answer := s.set("?check", "a", "disk", "hdd"); status != 503 || !strings.Contains(answer, "cannot tell what would stop") {
		t.Errorf("got %d: %s", status, answer)
	}
	for _, c := range [][2]string{{"?check", "ssd"}, {"?check&force", "hdd"}} {
		if status, answer := s.set(c[0], "a", "disk", c[1]); status != 200 {
			t.Errorf("%q: got %d: %s", c, status, answer)
		}
	}
}
