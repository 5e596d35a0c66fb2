package health

import (
	"testing"
	"time"

	"steward/manifest"
	"steward/planner"
)

// moment is what is seen of a copy at a second, and the verdict that it must then have.
type moment struct {
	second   int
	state    planner.CopyState
	run      string
	failures int
	check    *result
	want     planner.Health
}

func TestJudge(t *testing.T) {
	const healthy, unhealthy, running, failed = planner.Healthy, planner.Unhealthy, planner.Running, planner.Failed
	pass, slip, fail := &result{passed: true}, &result{failures: 1}, &result{failures: strikes}
	for name, story := range map[string][]moment{
		"steady":           {{0, running, "1", 0, nil, ""}, {4, running, "1", 0, nil, ""}, {5, running, "1", 0, nil, healthy}},
		"finished oneshot": {{0, planner.Done, "", 0, nil, healthy}},
		"slow to start":    {{0, planner.Pending, "1", 0, nil, ""}, {900, planner.Pending, "1", 0, nil, ""}, {901, running, "1", 0, nil, ""}, {906, running, "1", 0, nil, healthy}},
		"crash loop": {
			{0, running, "1", 0, nil, ""}, {2, failed, "", 1, nil, ""}, {3, running, "2", 1, nil, ""}, {5, failed, "", 2, nil, ""}, {9, failed, "", 3, nil, unhealthy},
		},
		"one crash, unseen": {{0, running, "1", 0, nil, ""}, {4, running, "2", 1, nil, ""}, {6, running, "2", 1, nil, ""}, {9, running, "2", 1, nil, healthy}},
		"slow to answer":    {{0, running, "1", 0, fail, ""}, {50, running, "1", 0, pass, ""}, {55, running, "1", 0, pass, healthy}},
		"never answers":     {{0, running, "1", 0, fail, ""}, {60, running, "1", 0, fail, unhealthy}, {70, running, "1", 0, pass, unhealthy}, {75, running, "1", 0, pass, healthy}},
		"stops answering": {
			{0, running, "1", 0, pass, ""}, {5, running, "1", 0, pass, healthy}, {100, running, "1", 0, slip, healthy},
			{102, running, "1", 0, fail, ""}, {162, running, "1", 0, fail, unhealthy},
		},
	} {
		var r record
		for _, m := range story {
			s := Subject{Run: m.run, Failures: m.failures, Rules: manifest.Health{After: 5 * time.Second, Deadline: time.Minute}}
			s.State, s.Hash, s.Load = m.state, "hash", "loaded"
			if r, _ = r.judge(s, m.check, time.Unix(int64(m.second), 0)); r.Health != m.want {
				t.Errorf("%s: at %d s it is %q, want %q", name, m.second, r.Health, m.want)
			}
		}
	}
}

func TestUnloadableIsUnhealthyAtOnce(t *testing.T) {
	s := Subject{Rules: manifest.Health{After: 5 * time.Second, Deadline: time.Minute}}
	s.State, s.Hash, s.Load = planner.Failed, "hash", "bad-setting"
	if r, _ := (record{}).judge(s, nil, time.Unix(0, 0)); r.Health != planner.Unhealthy {
		t.Errorf("it is %q", r.Health)
	}
}
