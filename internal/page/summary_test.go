package page

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"steward/internal/cluster"
	"steward/internal/view"
	"steward/manifest"
	"steward/planner"
)

func TestVerdict(t *testing.T) {
	failed := func(rolledBack bool) []view.Rollout {
		return []view.Rollout{{Failure: &planner.Failure{Unit: "app.service", RolledBack: rolledBack}}}
	}
	for want, change := range map[label]func(*view.Status){
		{"The latest commit is live", good}:      func(*view.Status) {},
		{"Live, but not all is placed", warning}: func(s *view.Status) { s.Unplaced = rolling().Unplaced },
		{"Not converged", warning}:               func(s *view.Status) { s.Converged = false },
		{"No commit accepted yet", warning}:      func(s *view.Status) { s.Commit = "" },
		{"Rolling out", warning}:                 func(s *view.Status) { *s = rolling() },
		{"The latest commit is rejected", bad}:   func(s *view.Status) { *s = troubled() },
		{"The latest commit is held", warning}:   func(s *view.Status) { s.Refusal = &cluster.Refusal{Held: true} },
		{"Paused", warning}:                      func(s *view.Status) { s.Pause = &cluster.Pause{} },
		{"Rolled back", bad}:                     func(s *view.Status) { s.Rollouts = failed(true) },
		{"Rollout halted", bad}:                  func(s *view.Status) { s.Rollouts = failed(false) },
		{"Cannot fetch", bad}:                    func(s *view.Status) { s.FetchError = "refused" },
		{"Recovering", warning}:                  func(s *view.Status) { s.Recovering = true },
		{"No leader", warning}:                   func(s *view.Status) { s.Leader = "" },
		{"The store has a problem", bad}:         func(s *view.Status) { s.StoreProblem = "it is full" },
		{"Stale", bad}:                           func(s *view.Status) { s.Stale, s.FetchError = "etcd is away", "refused" },
	} {
		s := healthy()
		change(&s)
		if got := summarize(s).Verdict; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestTotalsNameEachStateOnce(t *testing.T) {
	s := rolling()
	unsettle(&s, "web-1", "app@1.service", planner.Running, "not healthy for long enough yet")
	want := []count{{label{"running", good}, 19}, {label{"settling", warning}, 1}, {label{"updating", warning}, 1}, {label{"unplaced", bad}, 1}}
	if got := summarize(s).CopyCounts; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// rolesDisagree is the real message for two roles that give a variable different values.
func rolesDisagree(t *testing.T) string {
	role := func(value string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte("units: {db.service: {Service: {Environment: [PASSWORD=" + value + "]}}}")}
	}
	repo, problems := manifest.Load(fstest.MapFS{
		"units/db.service": {Data: []byte("[Service]\nExecStart=/bin/true\n")}, "roles/a.yaml": role("hunter2"), "roles/b.yaml": role("other"),
	}, "")
	if repo == nil {
		t.Fatal(problems)
	}
	roles := "a,b"
	problem := repo.Machine(manifest.Host{Name: "m", Runtime: manifest.Layer{"role": &roles}}).Problem
	if !strings.Contains(problem, "disagree") {
		t.Fatalf("the machine's problem is %q", problem)
	}
	return problem
}

func TestQuotesNoFile(t *testing.T) {
	const message = `"PASSWORD=hunter2" is no setting: hunter2` + "\nhint: remove hunter2"
	for _, reason := range []string{
		"this machine rejects commit 4be91c0: units/db.service:9: " + message,
		"this machine rejects commit 4be91c0: units/db.service: " + message,
		"files/db.conf.tmpl:9: " + message,
		"cannot render files/pg 15.tmpl: " + message,
		rolesDisagree(t),
	} {
		s := troubled()
		s.Refusal.Problems = []string{"units/web.service:4: " + message, "units/web.service:4: " + message, "steward.yaml: " + message}
		s.Machines[0].Problems, s.Units[0].Reason, s.Unplaced[0].Reason, s.Rollouts[1].Failure.Reason = []string{reason}, reason, reason, reason
		s.Units[0].Labels, s.Rollouts[1].Failure.Hashes = map[string]string{"a": "hunter2"}, map[string]string{"a": "hunter2"}
		sent := string(encode(summarize(s)).plain)
		if strings.Contains(sent, "hunter2") || !strings.Contains(sent, `["units/web.service:4","steward.yaml"]`) {
			t.Errorf("for %q, the browser gets %s", reason, sent)
		}
		if s.Rollouts[1].Failure.Reason != reason {
			t.Error("the status, which others share, was changed")
		}
	}
}

func TestKeepsOtherReasonsWhole(t *testing.T) {
	for _, reason := range []string{
		"not healthy within 1m0s: connection refused",
		"cannot fetch: dial tcp 192.0.2.7:9418: connection refused",
		"cannot fetch: dial tcp [2001:db8::7]:22: connection refused",
		"cannot fetch git://git.example.com:9418/units: timeout",
	} {
		if got := unquoted(reason); got != reason {
			t.Errorf("%q became %q", reason, got)
		}
	}
}
