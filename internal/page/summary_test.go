package page

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest/diag"
)

func TestTotalsNameEachStateOnce(t *testing.T) {
	s := rolling()
	unsettle(&s, "web-1", "app@1.service", record.Running, record.Reason{Code: record.NotHealthyYet})
	want := []count{{label{"running", good}, 19}, {label{"settling", warning}, 1}, {label{"updating", warning}, 1}, {label{"unplaced", bad}, 1}}
	if got := summarize(s).CopyCounts; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNamesSortAsPeopleCount(t *testing.T) {
	sorted := []string{"app", "app@.service", "app@01.service", "app@1.service", "app@2", "app@2.service", "app@10.service", "app@x.service", "m9-b", "m10-a"}
	for i, a := range sorted {
		for j, b := range sorted {
			if got := compareNames(a, b); got != cmp.Compare(i, j) {
				t.Errorf("compareNames(%q, %q) = %d", a, b, got)
			}
		}
	}
}

func TestShowsOnlyWhatIsKnownToBeSafe(t *testing.T) {
	for _, private := range []record.Reason{
		{Code: record.InvalidFile, At: diag.Position{Path: "units/web.service", Line: 4}, Quote: "hunter2"},
		record.Reason{Code: record.RejectsCommit}.Because(record.Reason{Code: record.InvalidFile, Quote: "hunter2"}),
		{Code: record.CheckFails, Detail: "hunter2"},
		{Code: record.Sentence, Detail: "an older stewardd says hunter2"},
	} {
		s, worded, problems := troubled(), words.Of(private), view.ProblemsOf([]record.Reason{private})
		s.Notices = append(s.Notices, view.Notice{Verdict: view.Rejected, Worded: worded, Problems: problems})
		s.Machines[0].Problems = problems
		s.Units[0].Worded, s.Unplaced[0].Worded, s.Rollouts[0].Worded = worded, worded, worded
		s.Units[0].Labels = map[string]string{"a": "hunter2"}
		c := newCluster(s)
		c.history[0].Problems = problems
		c.events[0].Worded = worded
		c.why.Units[0].Worded, c.why.Units[0].RuledOut[0].Worded, c.why.Units[0].Problems = worded, worded, problems
		h, sent := Handler(c, ""), ""
		for _, path := range []string{"status.json", "history.json", "events.json", "unit.json?name=agent.service", "unit.json?name=app@.service"} {
			sent += ask(h, "GET", here, "http://localhost/"+path).Body.String()
		}
		if strings.Contains(sent, "hunter2") || strings.Contains(sent, "Conflict") || !strings.Contains(sent, "units/db.service:9") {
			t.Errorf("for %+v, the browser gets %s", private, sent)
		}
	}
}
