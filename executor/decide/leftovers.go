package decide

import (
	"cmp"
	"time"

	"steward/internal/record"
)

// unlimitedStopTimeout stands in for TimeoutStopSec=infinity, under which leftovers would hold up a move for ever.
// It is systemd's default.
const unlimitedStopTimeout = 90 * time.Second

// killAgainAfter spaces the kills of a process that cannot die, such as one that waits for a lost disk.
const killAgainAfter = 5 * time.Second

// endLeftovers waits for the processes that the stop of a one-copy unit has left, and kills those that outlive its
// stop timeout. For a fenced unit that is the timeout of its fence.
func (f Facts) endLeftovers(s Step) Step {
	timeout := cmp.Or(f.Record.Content.Fence, f.Unit.Leftovers.StopTimeout, unlimitedStopTimeout)
	s.Reason = s.Reason.Or(record.Reason{Code: record.ProcessesLeft, Value: timeout.String()})
	s.WakeAt = f.Now.Add(pollDelay)
	if f.Now.Before(s.Retries.leavingSince.Add(timeout)) || f.Now.Before(s.Retries.notBefore) {
		return s
	}
	return s.do(Kill, "it must never run twice, and has not stopped after "+timeout.String())
}
