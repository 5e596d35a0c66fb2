package fence

import (
	"testing"
	"time"

	"steward/internal/record"
)

func TestSchedule(t *testing.T) {
	at := func(seconds int) Instant { return Instant(time.Duration(seconds) * time.Second) }
	timeouts := Timeouts{"plain": 10 * time.Second, "post": 10 * time.Second}
	stopPost := record.StopPostTimes{"post": 12 * time.Second}

	// All times are in seconds. The reaper starts at 100.
	for _, c := range []struct {
		name             string
		deadline         int
		unit             string
		killRun, killAll int
	}{
		{"a unit gets its timeout", 100, "plain", 110, 110},
		{"and ExecStopPost= its time after that", 100, "post", 110, 122},
		{"a unit with no timeout gets no time", 100, "connection", 100, 100},
		{"a late reaper counts from the deadline", 96, "post", 106, 118},
		{"after a suspend only ExecStopPost= gets any time", 20, "post", 100, 112},
		{"a guard that ended early counts as ended now", 108, "plain", 110, 110},
		{"and so does one with no deadline", 0, "plain", 110, 110},
	} {
		s := newSchedule(at(c.deadline), at(100), timeouts, stopPost)
		for now := 100; now < 130; now++ {
			want := killNothing
			if now >= c.killAll {
				want = killAll
			} else if now >= c.killRun {
				want = killRun
			}
			if got := s.due(c.unit, at(now)); got != want {
				t.Errorf("%s: at %d s, got %d, want %d", c.name, now, got, want)
			}
		}
	}
}
