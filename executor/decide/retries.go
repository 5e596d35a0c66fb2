package decide

import (
	"time"

	"steward/internal/record"
)

const (
	firstBackoff = time.Second
	maxBackoff   = time.Minute
	// settleTime is how long a unit must stay up for its failures to be forgotten.
	settleTime = 10 * time.Second
	// freeStops is how often in a row a stop from outside is undone at once.
	// Past that, steward is probably in a fight with another program, and each stop is a failure.
	freeStops = 3
)

// Retries is the memory of a copy's recent setbacks, from which its backoff comes. It need not outlast the process.
type Retries struct {
	// failures counts those in a row, and outsideStops the stops in a row that steward did not ask for.
	failures, outsideStops int
	lastFailure            record.Reason
	// notBefore is the end of the backoff.
	notBefore time.Time
	// upSince is when the unit was first seen up, and is zero while it is not.
	upSince time.Time
	// crashesSeen is how many of the crashes in the unit's history have been dealt with.
	crashesSeen int
	// daemonReloadTried is set once systemd has been reloaded to make it find the unit.
	daemonReloadTried bool
	// refreshFailed is set from a failed refresh until one succeeds.
	refreshFailed bool
	// doubtedRun is a run that is up although none of its commands can be executed. It has until doubtedUntil to fail.
	doubtedRun   string
	doubtedUntil time.Time
	request      request
	// leavingSince is when the copy was first seen to be leaving. Its stop timeout counts from then.
	leavingSince time.Time
}

// Reset ends the backoff, and forgets the setbacks.
func (r *Retries) Reset() { *r = Retries{crashesSeen: r.crashesSeen, request: r.request} }

// LastFailure is the reason for the latest failure since the last reset.
func (r *Retries) LastFailure() record.Reason { return r.lastFailure }

func (r *Retries) fail(reason record.Reason, now time.Time) {
	r.failures++
	r.lastFailure = reason
	r.notBefore = now.Add(backoff(r.failures))
	r.upSince = time.Time{}
}

// hasSettled reports whether the unit has been up and well for long enough.
func (r *Retries) hasSettled(now time.Time) bool {
	return !r.refreshFailed && !r.upSince.IsZero() && now.Sub(r.upSince) >= settleTime
}

// backoff is the wait after n setbacks in a row.
func backoff(n int) time.Duration { return min(firstBackoff<<min(n-1, 10), maxBackoff) }
