package health

import (
	"cmp"
	"fmt"
	"time"

	"steward/manifest"
	"steward/planner"
)

// strikes is how many failed runs make a copy unhealthy before its deadline. One or two may only
// mean that something it needs was late.
const strikes = 3

// Subject is a copy as systemd has it.
type Subject struct {
	planner.CopyReport
	// Run tells one run from the next, and Failures counts the failed ones.
	Run      string
	Failures int
	Rules    manifest.Health
	// Triggered marks a service that is meant to come and go.
	Triggered bool
}

// up reports whether a process runs that could serve. A blocked copy may be running its old version.
func (s Subject) up() bool {
	return s.State == planner.Running || s.State == planner.Blocked && s.Active == "active"
}

// unloadable reports whether the copy has failed because systemd refuses its files, which no retry will mend.
func (s Subject) unloadable() bool { return s.State == planner.Failed && s.Load != "loaded" }

// Verdict is a copy's health, and the reason if it is not well.
type Verdict struct {
	Health planner.Health
	Reason string
}

// record is the memory of one version of one copy.
type record struct {
	Verdict
	hash    string
	restart int64
	run     string
	// since is when the deadline began to run, and wellSince when the present good spell did.
	since, wellSince time.Time
	// forgiven counts the failures from before it was last healthy.
	forgiven int
}

// judge returns the next record, and when time alone changes it. check is what the copy's check says
// of its present run; it is nil for a copy with none.
func (r record) judge(s Subject, check *result, now time.Time) (next record, again time.Time) {
	if s.Hash != r.hash || s.Restart != r.restart {
		r = record{hash: s.Hash, restart: s.Restart}
	}
	if r.run != "" && s.Run != r.run && s.up() && !s.Triggered {
		r.doubt("")
	}
	r.run, r.forgiven = cmp.Or(s.Run, r.run), min(r.forgiven, s.Failures)

	switch {
	case s.State == planner.Failed && s.Triggered:
		r.Verdict = Verdict{planner.Unhealthy, s.Reason}
		return r, again
	case s.State == planner.Loaded || s.State == planner.Done || s.Triggered && s.State == planner.Running && s.Active != "active":
		return r.healthy(s), again
	case s.State == planner.Failed:
		r.doubt(s.Reason)
	case s.Triggered && s.State == planner.Pending && r.Health == planner.Healthy:
		return r, again
	case !s.up():
		if r.doubt(r.Reason); r.since.IsZero() {
			return r, again // however long it takes to start, the deadline has not begun
		}
	case r.Health == planner.Healthy && (check == nil || check.failures < strikes):
		return r, again
	case check != nil && !check.passed:
		r.doubt(check.reason)
	case r.wellSince.IsZero():
		r.wellSince = now
	}
	return r.await(s, now)
}

func (r record) healthy(s Subject) record {
	r.Verdict, r.since, r.forgiven = Verdict{Health: planner.Healthy}, time.Time{}, s.Failures
	return r
}

// doubt ends a good spell.
func (r *record) doubt(reason string) {
	if r.wellSince = (time.Time{}); r.Health != planner.Unhealthy {
		r.Verdict = Verdict{Reason: reason}
	}
}

// await judges a copy that has started and is not healthy yet.
func (r record) await(s Subject, now time.Time) (next record, again time.Time) {
	if r.since.IsZero() {
		r.since = now
	}
	if !r.wellSince.IsZero() {
		if again = r.wellSince.Add(s.Rules.After); !now.Before(again) {
			return r.healthy(s), time.Time{}
		}
	}
	switch deadline := r.since.Add(s.Rules.Deadline); {
	case r.Health == planner.Unhealthy:
	case s.Failures-r.forgiven >= strikes || s.unloadable():
		r.Verdict = Verdict{planner.Unhealthy, cmp.Or(r.Reason, s.Reason, "it keeps failing")}
	case !now.Before(deadline):
		r.Verdict = Verdict{planner.Unhealthy, fmt.Sprintf("not healthy within %s: %s", s.Rules.Deadline, cmp.Or(r.Reason, "it has not stayed well for "+s.Rules.After.String()))}
	case again.IsZero() || deadline.Before(again):
		again = deadline
	}
	return r, again
}
