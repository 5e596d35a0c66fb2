// Package health judges whether a machine's copies are well: by what systemd says of them over
// time, and by their HealthCheck=.
//
// [Memory.Judge] is pure. It says which checks are to run, and a [Prober] runs them.
package health

import (
	"time"

	"steward/internal/record"
	"steward/internal/wake"
	"steward/manifest"
)

// Check is the probing of one run of one copy.
type Check struct {
	Unit, Run string
	// Content is what the run has loaded, so that an answer from before a reload does not count for after it.
	Content string
	Rules   manifest.Health
	Port    int
	Mounts  Mounts
}

// Result is what a check has found lately. It is zero until the first probe has ended.
type Result struct {
	Passed bool
	// Failures counts the failed probes in a row, up to the number that makes a copy unhealthy.
	Failures int
	Reason   record.Reason
}

// After returns the result once one more probe has ended. The failure is zero if it has passed.
func (r Result) After(failure record.Reason) Result {
	if failure.IsZero() {
		return Result{Passed: true}
	}
	return Result{Failures: min(r.Failures+1, strikes), Reason: failure}
}

// Memory is what is remembered of each copy, by unit.
type Memory map[string]history

// Resume returns a memory with the verdicts of the last report, so that a restart of stewardd takes no
// copy out of service.
func Resume(last record.Report) Memory {
	m := Memory{}
	for _, c := range last.Copies {
		m[c.Unit] = history{
			Verdict: Verdict{c.Health, c.Reason}, hash: c.Hash, filling: c.Filling, restart: c.Restart,
			serving: c.Active == "active", hasPassed: c.Health == record.Healthy,
		}
	}
	return m
}

// Verdict is the latest verdict on a unit.
func (m Memory) Verdict(unit string) Verdict { return m[unit].told() }

// Judge returns a memory of the subjects and no others, the checks that are to run from now on, and
// when time alone changes a verdict, which is zero for never.
func (m Memory) Judge(subjects []Subject, results map[Check]Result, now time.Time) (next Memory, checks []Check, wakeAt time.Time) {
	next = make(Memory, len(subjects))
	var soonest wake.Deadline
	for _, s := range subjects {
		var result *Result
		if s.Rules.Check != "" && s.up() {
			check := Check{Unit: s.Unit, Run: s.Run, Content: s.Hash + s.Filling, Rules: s.Rules, Port: s.Port, Mounts: s.Mounts}
			checks = append(checks, check)
			result = new(results[check])
		}
		judged, again := m[s.Unit].judge(s, result, now)
		next[s.Unit] = judged
		soonest.NoLaterThan(again)
	}
	return next, checks, soonest.At
}
