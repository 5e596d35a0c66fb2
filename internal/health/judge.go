package health

import (
	"cmp"
	"time"

	"steward/internal/record"
	"steward/manifest"
)

// strikes is how many failed runs make a copy unhealthy before its deadline. One or two may only
// mean that something it needs was late.
const strikes = 3

// Subject is a copy as systemd has it.
type Subject struct {
	record.CopyReport
	// Run tells one run from the next, and Failures counts the failed ones.
	Run      string
	Failures int
	// Pardons rises when what has gone wrong so far is not to count.
	Pardons int
	// Unloadable says that systemd refuses the copy's files, which no retry will mend.
	Unloadable bool
	Rules      manifest.Health
	Mounts     Mounts
	// Triggered marks a service that is meant to come and go.
	Triggered bool
	// OnDemand marks a copy that steward does not start, and so does not try again.
	OnDemand bool
	// Interrupted says that a job is taking the run down, to stop or restart it.
	Interrupted bool
	// Continues is the hash of content from which the copy's differs in nothing that it can see, so that its verdict stands.
	Continues string
}

// up reports whether a process runs that could serve. A blocked copy may be running its old version.
func (s Subject) up() bool {
	return s.State == record.Running || s.State == record.Blocked && s.Active == "active" && !s.Interrupted
}

// atRest reports whether the copy is as it should be with no process running.
func (s Subject) atRest() bool {
	return s.State == record.Loaded || s.State == record.Done || s.inTriggeredJob()
}

// inTriggeredJob reports whether a trigger has started a run that will end without having been active.
func (s Subject) inTriggeredJob() bool {
	return s.Triggered && s.State == record.Running && s.Active != "active"
}

// Verdict is a copy's health, and the reason if it is not well.
type Verdict struct {
	Health record.Health
	Reason record.Reason
}

// history is the memory of one version of one copy.
type history struct {
	Verdict
	hash    string
	filling string
	restart int64
	pardons int
	run     string
	// serving says that the copy was up when it was last seen to be either up or at rest.
	serving bool
	// hasPassed says that the present run has passed its check at some time.
	hasPassed bool
	// since is when the deadline began to run.
	since time.Time
	// wellSince is when the present good spell began.
	wellSince time.Time
	// earlierFailures counts the failures from before the copy was last healthy.
	earlierFailures int
}

// judge returns the next history, and when time alone changes it. check is what the copy's check says
// of its present run. It is nil for a copy with none.
func (h history) judge(s Subject, check *Result, now time.Time) (next history, again time.Time) {
	if s.Continues != "" && s.Continues == h.hash {
		h.hash, h.filling = s.Hash, s.Filling
	}
	if s.Hash != h.hash || s.Filling != h.filling || s.Restart != h.restart || s.Pardons != h.pardons && h.Health != record.Healthy {
		h = history{hash: s.Hash, filling: s.Filling, restart: s.Restart}
	}
	h.pardons = s.Pardons
	if h.run != "" && s.Run != h.run && s.up() && !s.Triggered {
		h.endGoodSpell(record.Reason{})
	}
	if h.run != "" && s.Run != "" && s.Run != h.run {
		h.hasPassed = false
	}
	h.hasPassed = h.hasPassed || check != nil && check.Passed
	h.run = cmp.Or(s.Run, h.run)
	h.earlierFailures = min(h.earlierFailures, s.Failures)

	if s.up() || s.atRest() {
		h.serving = !s.atRest()
	}

	switch {
	case s.State == record.Failed && (s.Triggered || s.Reason.Code == record.NotRetried || s.OnDemand && s.Execution == record.NotExecuted):
		h.Verdict = Verdict{record.Unhealthy, s.Reason}
		h.wellSince = time.Time{}
		return h, again
	case s.inTriggeredJob() && h.Health == record.Unhealthy:
		return h, again // Only a run that ends well clears a job.
	case s.atRest():
		return h.healthy(s), again
	case s.State == record.Failed:
		h.endGoodSpell(s.Reason)
	case s.Triggered && s.State == record.Pending && h.Health == record.Healthy && !h.isRestart(s):
		return h, again // It is coming or going on demand, and its trigger takes the requests meanwhile.
	case !s.up():
		h.endGoodSpell(h.Reason)
		if h.since.IsZero() {
			return h, again // However long it takes to start, the deadline has not begun.
		}
	case h.Health == record.Healthy && (check == nil || check.Failures < strikes):
		return h, again
	case check != nil && !check.Passed:
		h.endGoodSpell(check.Reason)
	case h.wellSince.IsZero():
		h.wellSince = now
	}
	return h.await(s, now)
}

// told is the verdict as it is reported. A check that fails while a run is starting is no fault yet.
func (h history) told() Verdict {
	isCheck := h.Reason.Code == record.CheckFails || h.Reason.Code == record.CheckTimedOut
	if isCheck && h.Health == record.Undecided && !h.hasPassed {
		return Verdict{Reason: record.Reason{Code: record.AwaitsCheck, Value: h.Reason.Value, Detail: h.Reason.Detail}}
	}
	return h.Verdict
}

// isRestart reports whether a copy that is neither up nor at rest was taken down by a job, or is coming back with no rest.
func (h history) isRestart(s Subject) bool {
	return s.Interrupted || h.serving && s.Active != "deactivating"
}

func (h history) healthy(s Subject) history {
	h.Verdict = Verdict{Health: record.Healthy}
	h.since = time.Time{}
	h.earlierFailures = s.Failures
	return h
}

// endGoodSpell takes back a verdict of healthy. One of unhealthy stands, with its reason.
func (h *history) endGoodSpell(reason record.Reason) {
	h.wellSince = time.Time{}
	if h.Health != record.Unhealthy {
		h.Verdict = Verdict{Reason: reason}
	}
}

// await judges a copy that has started and is not healthy yet.
func (h history) await(s Subject, now time.Time) (next history, again time.Time) {
	if h.since.IsZero() {
		h.since = now
	}
	if !h.wellSince.IsZero() {
		again = h.wellSince.Add(s.Rules.After)
		if !now.Before(again) {
			return h.healthy(s), time.Time{}
		}
	}
	switch deadline := h.since.Add(s.Rules.Deadline); {
	case h.Health == record.Unhealthy:
	case s.Unloadable || s.Failures-h.earlierFailures >= strikes:
		h.Verdict = Verdict{record.Unhealthy, h.Reason.Or(s.Reason).Or(record.Reason{Code: record.KeepsFailing})}
	case !now.Before(deadline):
		cause := h.Reason.Or(record.Reason{Code: record.NotWellLongEnough, Wait: s.Rules.After})
		h.Verdict = Verdict{record.Unhealthy, record.Reason{Code: record.DeadlinePassed, Wait: s.Rules.Deadline}.Because(cause)}
	case again.IsZero() || deadline.Before(again):
		again = deadline
	}
	return h, again
}
