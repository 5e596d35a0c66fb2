package health

import (
	"testing"
	"time"

	"steward/internal/record"
	"steward/manifest"
)

// moment is what is seen of a copy at a second, and the verdict that it must then have.
type moment struct {
	second   int
	state    record.CopyState
	run      string
	failures int
	check    *Result
	want     record.Health
}

func TestJudge(t *testing.T) {
	const healthy, unhealthy, running, failed = record.Healthy, record.Unhealthy, record.Running, record.Failed
	pass, slip, fail := &Result{Passed: true}, &Result{Failures: 1}, &Result{Failures: strikes}
	for name, story := range map[string][]moment{
		"steady":           {{0, running, "1", 0, nil, ""}, {4, running, "1", 0, nil, ""}, {5, running, "1", 0, nil, healthy}},
		"finished oneshot": {{0, record.Done, "", 0, nil, healthy}},
		"slow to start":    {{0, record.Pending, "1", 0, nil, ""}, {900, record.Pending, "1", 0, nil, ""}, {901, running, "1", 0, nil, ""}, {906, running, "1", 0, nil, healthy}},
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
		var r history
		for _, m := range story {
			s := Subject{Run: m.run, Failures: m.failures, Rules: manifest.Health{After: 5 * time.Second, Deadline: time.Minute}}
			s.State, s.Hash = m.state, "hash"
			if r, _ = r.judge(s, m.check, time.Unix(int64(m.second), 0)); r.Health != m.want {
				t.Errorf("%s: at %d s it is %q, want %q", name, m.second, r.Health, m.want)
			}
		}
	}
}

func TestACheckFailsOnlyOnceItHasPassedOrIsOverdue(t *testing.T) {
	pass := &Result{Passed: true}
	fail := &Result{Failures: strikes, Reason: record.Reason{Code: record.CheckFails, Value: "connection refused"}}
	var h history
	for _, m := range []struct {
		second int64
		run    string
		check  *Result
		want   record.Code
	}{
		{0, "1", fail, record.AwaitsCheck}, {1, "1", pass, ""}, {2, "1", fail, record.CheckFails},
		{3, "2", fail, record.AwaitsCheck}, {70, "2", fail, record.DeadlinePassed},
	} {
		s := Subject{Run: m.run, Rules: manifest.Health{Deadline: time.Minute}}
		s.State, s.Hash = record.Running, "hash"
		h, _ = h.judge(s, m.check, time.Unix(m.second, 0))
		if got := h.told().Reason; got.Code != m.want {
			t.Errorf("at %d s the reason is %+v, want %q", m.second, got, m.want)
		}
	}
	if cause := h.told().Reason.Causes[0]; cause.Code != record.CheckFails {
		t.Errorf("the deadline passed because of %+v", cause)
	}
}

// sighting is what is seen of a copy with HealthyAfter=0, and the verdict that it must then have.
type sighting struct {
	state       record.CopyState
	active      string
	interrupted bool
	want        record.Health
}

func TestNoCopyIsHealthyWhileItRestarts(t *testing.T) {
	const healthy, running, pending = record.Healthy, record.Running, record.Pending
	up, idle := sighting{running, "active", false, healthy}, sighting{record.Loaded, "inactive", false, healthy}
	restart := []sighting{up, {pending, "active", true, ""}, {pending, "deactivating", true, ""}, {pending, "activating", false, ""}, up}
	for _, test := range []struct {
		name      string
		triggered bool
		story     []sighting
	}{
		{"launched", false, restart},
		{"blocked at its old version", false, []sighting{{record.Blocked, "active", false, healthy}, {record.Blocked, "active", true, ""}}},
		{"behind a socket", true, restart},
		{"behind a socket, with its stop unseen", true, []sighting{up, {pending, "activating", false, ""}, up}},
		{"coming and going on demand", true, []sighting{idle, {pending, "activating", false, healthy}, up, {pending, "deactivating", false, healthy}, idle}},
	} {
		var h history
		for i, seen := range test.story {
			s := Subject{Triggered: test.triggered, Interrupted: seen.interrupted, Rules: manifest.Health{Deadline: time.Minute}}
			s.State, s.Active, s.Hash = seen.state, seen.active, "hash"
			if h, _ = h.judge(s, nil, time.Unix(int64(i), 0)); h.Health != seen.want {
				t.Errorf("%s: at step %d it is %q, want %q", test.name, i, h.Health, seen.want)
			}
		}
	}
}

func TestATriggeredServiceThatFailedEarnsItsHealthAgain(t *testing.T) {
	const healthy, unhealthy, running = record.Healthy, record.Unhealthy, record.Running
	failed := sighting{record.Failed, "failed", false, unhealthy}
	for name, story := range map[string][]sighting{
		"a server": {{running, "active", false, ""}, {running, "active", false, healthy}, failed, {running, "active", false, unhealthy}, {running, "active", false, healthy}},
		"a job":    {failed, {running, "activating", false, unhealthy}, {running, "activating", false, unhealthy}, {record.Loaded, "inactive", false, healthy}},
	} {
		var h history
		for i, seen := range story {
			s := Subject{Triggered: true, Rules: manifest.Health{After: time.Second, Deadline: time.Minute}}
			s.State, s.Active, s.Hash = seen.state, seen.active, "hash"
			if h, _ = h.judge(s, nil, time.Unix(int64(i), 0)); h.Health != seen.want {
				t.Errorf("%s: at %d s it is %q, want %q", name, i, h.Health, seen.want)
			}
		}
	}
}

func TestAReloadedCopyMustPassItsCheckAgain(t *testing.T) {
	s := Subject{Run: "1", Rules: manifest.Health{Check: "true", Deadline: time.Minute}}
	s.Unit, s.State, s.Hash = "a.service", record.Running, "hash"
	now := time.Unix(0, 0)
	m, checks, _ := Memory{}.Judge([]Subject{s}, nil, now)
	results := map[Check]Result{checks[0]: {Passed: true}}
	if m, _, _ = m.Judge([]Subject{s}, results, now); m.Verdict(s.Unit).Health != record.Healthy {
		t.Fatalf("before the reload it is %+v", m.Verdict(s.Unit))
	}
	s.Filling = "other"
	if m, _, _ = m.Judge([]Subject{s}, results, now); m.Verdict(s.Unit).Health != record.Undecided {
		t.Errorf("on the answer from before the reload it is %+v", m.Verdict(s.Unit))
	}
}

func TestAFirstRunOnDemandThatCannotStartIsUnhealthyAtOnce(t *testing.T) {
	s := Subject{OnDemand: true, Failures: 1, Rules: manifest.Health{Deadline: time.Minute}}
	s.State, s.Hash, s.Execution = record.Failed, "hash", record.NotExecuted
	if h, _ := (history{}).judge(s, nil, time.Unix(0, 0)); h.Health != record.Unhealthy {
		t.Errorf("it is %q", h.Health)
	}
}

func TestUnloadableIsUnhealthyAtOnce(t *testing.T) {
	s := Subject{Rules: manifest.Health{After: 5 * time.Second, Deadline: time.Minute}}
	s.State, s.Hash, s.Unloadable = record.Failed, "hash", true
	if r, _ := (history{}).judge(s, nil, time.Unix(0, 0)); r.Health != record.Unhealthy {
		t.Errorf("it is %q", r.Health)
	}
}
