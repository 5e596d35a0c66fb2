package fence

import (
	"time"

	"steward/internal/record"
)

// schedule says when the reaper kills what. It does no I/O.
//
//	the guard's deadline                   stop timeout                  the leader counts on this
//	     |--------- the unit stops -------------|------- ExecStopPost= ---------|
//	                                        killRun                          killAll
//
// For a unit that has no time for ExecStopPost=, the two fall together.
type schedule struct {
	// ended is when the guard's time was up, and began is when the reaper started.
	ended, began Instant
	timeouts     Timeouts
	stopPost     record.StopPostTimes
}

// newSchedule counts from the guard's deadline, so that a late start takes nothing from the leader's margin.
// If the guard ended for another reason, it counts from now.
func newSchedule(deadline, now Instant, timeouts Timeouts, stopPost record.StopPostTimes) schedule {
	s := schedule{ended: deadline, began: now, timeouts: timeouts, stopPost: stopPost}
	if deadline == 0 || deadline > now {
		s.ended = now
	}
	return s
}

// due is what of a unit is to be killed.
type due int

const (
	killNothing due = iota
	// killRun spares ExecStopPost=.
	killRun
	killAll
)

func (s schedule) due(unit string, now Instant) due {
	// A host that wakes long after its deadline still runs ExecStopPost=, which may be all that can end a container.
	stopBy := max(s.ended+Instant(s.timeouts[unit]), s.began)
	switch {
	case now < stopBy:
		return killNothing
	case now < stopBy+Instant(s.stopPost[unit]):
		return killRun
	}
	return killAll
}

// allowed is how long a unit has had by the time that something of it is due.
func (s schedule) allowed(unit string, d due) time.Duration {
	if d == killAll {
		return s.timeouts[unit] + s.stopPost[unit]
	}
	return s.timeouts[unit]
}
