package events_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"steward/internal/events"
	"steward/internal/record"
)

// The transcripts in internal/cli/testdata have the events that follow from the leader's orders.
func TestWhatReportsSayOfACopy(t *testing.T) {
	runs := func(n, failures int) record.Runs {
		return record.Runs{Started: start.Add(time.Duration(n) * time.Second), Failures: failures}
	}
	running := func(runs record.Runs) record.CopyReport {
		return record.CopyReport{State: record.Running, Active: "active", Sub: "running", Runs: runs}
	}
	down := func(state record.CopyState, code record.Code, runs record.Runs) record.CopyReport {
		return record.CopyReport{State: state, Active: "inactive", Reason: record.Reason{Code: code}, Runs: runs}
	}
	unhealthy := running(runs(1, 0))
	unhealthy.Health, unhealthy.Reason.Code = record.Unhealthy, record.CheckFails
	var uncounted record.Runs

	for name, story := range map[string]struct {
		reports []record.CopyReport
		want    string
	}{
		"nothing changes": {[]record.CopyReport{running(runs(1, 0)), running(runs(1, 0))}, ""},
		"someone restarts it": {
			[]record.CopyReport{running(runs(1, 0)), running(runs(2, 0))}, "copy-restarted not-ordered",
		},
		"someone stops it, and steward starts it again": {
			[]record.CopyReport{running(runs(1, 0)), down(record.Pending, "", runs(1, 0)), running(runs(2, 0))}, "copy-restarted not-ordered",
		},
		"it is fenced": {
			[]record.CopyReport{running(runs(1, 0)), down(record.Blocked, record.NoLease, runs(1, 0))}, "copy-stopped no-lease, copy-blocked no-lease",
		},
		"a whole failed run lies between two reports": {
			[]record.CopyReport{down(record.Failed, record.RunFailed, runs(1, 1)), down(record.Failed, record.RunFailed, runs(2, 2))},
			"copy-restarted last-run-failed, copy-failed run-failed",
		},
		"a whole run of a timer's service does": {
			[]record.CopyReport{down(record.Loaded, "", runs(1, 0)), down(record.Loaded, "", runs(2, 0))}, "run-triggered, run-finished",
		},
		"a job is too quick for its host to see": {
			[]record.CopyReport{down(record.Pending, "", uncounted), down(record.Done, "", uncounted)}, "run-finished",
		},
		"its health check fails": {[]record.CopyReport{running(runs(1, 0)), unhealthy, unhealthy}, "copy-unhealthy " + string(record.CheckFails)},
		"its machine is of the first release": {
			[]record.CopyReport{running(uncounted), down(record.Failed, record.RunFailed, uncounted), running(uncounted)},
			"copy-failed run-failed, copy-started last-run-failed",
		},
		"its machine is upgraded": {[]record.CopyReport{running(uncounted), running(runs(1, 0))}, ""},
	} {
		var witness events.Witness
		var told []string
		for i, c := range story.reports {
			c.Unit = "x.service"
			state := record.NewState()
			state.Machines["a"], state.Leases["a"] = record.Machine{}, 1
			state.Assignments["a"] = record.Assignment{Copies: []record.Copy{{Unit: c.Unit, Phase: record.Run}}}
			state.Reports["a"] = record.Report{Acted: true, Copies: []record.CopyReport{c}}
			state.Modified[record.ReportKind.Of("a")] = int64(i + 1)
			for _, e := range witness.See(state) {
				told = append(told, strings.TrimSpace(string(e.Kind)+" "+string(e.Reason.Code)))
			}
		}
		if got := strings.Join(told, ", "); got != story.want {
			t.Errorf("%s: got %q, want %q", name, got, story.want)
		}
	}
}

func TestFilter(t *testing.T) {
	units := []string{"web.service", "web@.service", "web@1.service", "web@2.service", "webhook.timer"}
	for glob, want := range map[string]string{
		"web":          "web.service web@.service web@1.service web@2.service",
		"web.service":  "web.service",
		"web@.service": "web@.service web@1.service web@2.service",
		"web@1":        "web@.service web@1.service",
		"*.timer":      "webhook.timer",
	} {
		misses := func(unit string) bool { return !events.Filter{Unit: glob}.Matches(record.Event{Unit: unit}) }
		if got := strings.Join(slices.DeleteFunc(slices.Clone(units), misses), " "); got != want {
			t.Errorf("%s matches %q, want %q", glob, got, want)
		}
	}
}
