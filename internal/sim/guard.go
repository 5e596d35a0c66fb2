package sim

import (
	"time"

	"steward/internal/fence"
	"steward/internal/record"
	"steward/internal/sim/history"
)

// guardSlack is how long the guard's unit can outlast its deadline.
const guardSlack = 300 * time.Millisecond

func (s *systemd) guardRuns() bool {
	guard := s.units[fence.Unit]
	return guard != nil && guard.activity == active
}

// startGuard starts the guard unless it runs, and reports whether it then does.
func (s *systemd) startGuard() bool {
	guard := s.units[fence.Unit]
	switch {
	case guard == nil:
	case guard.activity == active:
	case s.deadline > s.host.instant():
		guard.activity = active
		guard.runs++
		guard.streak = 0
		s.awaitDeadline(guard, guard.runs)
		s.wake()
	default:
		s.fail(guard, record.RunFailed)
	}
	return s.guardRuns()
}

// awaitDeadline ends one run of the guard once its deadline has passed. It looks at least every two
// seconds, as the real one does, since a deadline can be brought forward.
func (s *systemd) awaitDeadline(guard *unit, run int) {
	left := time.Duration(s.deadline - s.host.instant())
	s.after(min(left+s.w.between(0, guardSlack), 2*time.Second), func() {
		switch {
		case guard.runs != run || guard.activity != active:
		case s.deadline > s.host.instant():
			s.awaitDeadline(guard, run)
		default:
			s.w.logf(s.host.name, "the guard ends")
			s.endGuard(history.Fenced)
		}
	})
}

// endGuard stops every bound unit, and kills each that outlives its timeout and its time for ExecStopPost=.
// A unit counts as running until then. A new guard may start meanwhile.
func (s *systemd) endGuard(by history.Ending) {
	s.units[fence.Unit].activity = inactive
	for _, name := range s.names() {
		if u := s.units[name]; u.alive() && u.bound() {
			longest := s.timeouts[name] + s.stopPost[name]
			s.stop(u, by, pick(s.w, min(s.w.moment(), longest), longest))
		}
	}
	s.wake()
}

// writeStopPost gives the guard the times for ExecStopPost=, if the allowance has new ones.
func (d *daemon) writeStopPost() {
	if times, due := d.allowance.Due(); due && d.host.fullRuns == 0 {
		d.host.systemd.stopPost = times
		d.allowance.Written(times)
	}
}
