package notify

import (
	"time"

	"steward/internal/notify/post"
	"steward/internal/record"
)

// pauses has the first and the longest pause after each sort of failure. A pause doubles each time. Those after a
// refusal are long, because forges ban an address that they refuse often.
var pauses = map[post.Severity]struct{ first, longest time.Duration }{
	post.Outage:  {time.Second, time.Minute},
	post.Refusal: {time.Minute, 5 * time.Minute},
}

// maxRetryAfter keeps the other side's slip from ending all posts until somebody notices.
const maxRetryAfter = time.Hour

// setbackAfter returns the setback that follows the last when a machine's post fails. The failure's reason is the whole one.
func setbackAfter(last record.Setback, machine string, failure post.Failure, now time.Time) record.Setback {
	limits := pauses[failure.Severity]
	own := min(max(limits.first, 2*last.Pause), limits.longest)
	s := record.Setback{Machine: machine, Reason: failure.Reason, Pause: max(own, min(failure.RetryAfter, maxRetryAfter)), Asked: failure.RetryAfter > 0}
	s.Until = now.Add(s.Pause).UTC()
	s.Reason.Machine, s.Reason.Until = machine, s.Until
	return s
}

// remaining is what is left of a setback's pause. A clock that differs from the failed machine's cannot lengthen it.
func remaining(s record.Setback, now time.Time) time.Duration {
	return max(0, min(s.Until.Sub(now), s.Pause))
}
