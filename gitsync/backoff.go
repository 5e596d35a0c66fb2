package gitsync

import (
	"time"

	"steward/gitsync/internal/failure"
	"steward/gitsync/internal/wire"
)

// The pause after a failure doubles each time, from a first to a longest.
const (
	// Those after an outage are short, because asking does no harm and a failover may be waiting for a commit.
	firstOutagePause   = 500 * time.Millisecond
	longestOutagePause = 30 * time.Second
	// Those after a refusal allow four attempts in any ten minutes. Servers ban an address that is refused often.
	firstRefusalPause   = time.Minute
	longestRefusalPause = 10 * time.Minute

	// maxRetryAfter keeps a server's slip from ending all deployment until somebody notices.
	maxRetryAfter = time.Hour
	// maxJitter is the part of a pause that may be added to it, so that machines do not come back together.
	maxJitter = 0.25
)

// isRefusal reports whether a server may count a failure against the machine. A
// missing repository is one, because forges say that when they do not like the token.
func (k FetchKind) isRefusal() bool {
	return k == FetchAuthentication || k == FetchHostKey || k == FetchNoRepository || k == FetchRateLimited
}

// An attempt is a fetch that has failed.
type attempt struct {
	err   *FetchError
	ended time.Time
	// credentials are as they were before it began.
	credentials wire.Fingerprint
}

// A backoff puts off the fetch that follows a failure. It is zero after a success.
type backoff struct {
	last attempt
	// These are the latest pauses of each sort. They are kept apart so that a long outage does not lengthen
	// the pause after one refusal, and an outage between two refusals does not shorten it.
	outagePause, refusalPause time.Duration
	// until is the end of steward's own pause, and serverUntil of the one that the server has asked for.
	until, serverUntil time.Time
}

// after returns the backoff that follows one more failure. random is between 0 and 1.
func (b backoff) after(failed attempt, random float64) backoff {
	var pause time.Duration
	switch kind := failed.err.Kind; {
	case kind == FetchCanceled:
		return b // That says nothing of the server.
	case kind == FetchNoBranch:
		return backoff{} // The server has answered as to any poll, and a first push should not wait.
	case kind == FetchSettings:
		pause = 0 // The server was not reached.
	case kind.isRefusal():
		b.refusalPause = min(max(firstRefusalPause, 2*b.refusalPause), longestRefusalPause)
		pause = b.refusalPause
	default:
		b.outagePause = min(max(firstOutagePause, 2*b.outagePause), longestOutagePause)
		pause = b.outagePause
	}
	endOf := func(pause time.Duration) time.Time {
		return failed.ended.Add(pause + time.Duration(float64(pause)*maxJitter*random))
	}
	b.last = failed
	b.until = endOf(pause)
	b.serverUntil = endOf(min(failure.RetryAfter(failed.err), maxRetryAfter))
	return b
}

// holds reports whether a fetch must wait. New credentials end steward's own pause, but not the server's.
func (b backoff) holds(now time.Time, credentials wire.Fingerprint) bool {
	return now.Before(b.serverUntil) || now.Before(b.until) && credentials == b.last.credentials
}
