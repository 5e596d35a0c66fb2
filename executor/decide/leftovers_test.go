package decide

import (
	"testing"
	"time"

	"steward/executor/systemd"
	"steward/internal/record"
)

func TestLeftoversAreKilledAfterTheStopTimeoutAndHoldUpTheRemoval(t *testing.T) {
	for _, c := range []struct {
		name                  string
		fence, systemds, want time.Duration
	}{
		{"a fenced unit has the timeout of its fence", 10 * time.Second, 90 * time.Second, 10 * time.Second},
		{"any other has systemd's", 0, 30 * time.Second, 30 * time.Second},
		{"and no timeout is unlimited", 0, 0, 90 * time.Second},
	} {
		f := settled()
		f.Want = nil
		f.Record.Content.Fence = c.fence
		began := f.Now
		expect := func(after time.Duration, want Action) Step {
			t.Helper()
			f.Now = began.Add(after)
			s := Next(f)
			f.Retries = s.Retries
			if s.Action != want || s.State != record.Stopping {
				t.Errorf("%s: after %s got %q in state %s, want %q", c.name, after, s.Action, s.State, want)
			}
			return s
		}
		expect(0, Stop)

		f.Unit.Active = "inactive"
		f.Unit.Leftovers = systemd.Leftovers{Units: []string{"a.service"}, StopTimeout: c.systemds}
		if s := expect(c.want-time.Millisecond, Nothing); s.Reason.Code != record.ProcessesLeft || s.WakeAt.IsZero() {
			t.Errorf("%s: it waits with reason %v until %v", c.name, s.Reason, s.WakeAt)
		}
		f.Retries = Answered(f, expect(c.want, Kill), Answer{Outcome: Accepted, At: f.Now}).Retries
		expect(c.want+time.Second, Nothing)
		expect(c.want+time.Minute, Kill)

		f.Unit.Leftovers = systemd.Leftovers{}
		expect(c.want+time.Minute, Remove)
	}
}
