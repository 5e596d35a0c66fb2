package wake_test

import (
	"testing"
	"testing/synctest"
	"time"

	"steward/internal/wake"
)

func TestDeadlineKeepsTheEarliestTimeThatIsAhead(t *testing.T) {
	now := time.Unix(100, 0)
	var d wake.Deadline
	if !d.Reached(now, now) || !d.At.IsZero() {
		t.Fatalf("a time that has come must be reached, and ask for no wake-up; got %v", d.At)
	}
	d.NoLaterThan(now.Add(time.Hour))
	if d.Reached(now.Add(time.Minute), now) {
		t.Fatal("a time that is ahead counts as reached")
	}
	d.NoLaterThan(now.Add(time.Hour))
	d.NoLaterThan(time.Time{})
	if got := d.At.Sub(now); got != time.Minute {
		t.Fatalf("the deadline is %v ahead, want a minute", got)
	}
}

func TestAlarmRingsOnlyAtItsLatestSetting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		signal, start := wake.NewSignal(), time.Now()
		alarm := wake.NewAlarm(signal)
		alarm.Set(start.Add(time.Second))
		alarm.Set(start.Add(time.Minute))
		if !signal.Wait(t.Context()) || time.Since(start) != time.Minute {
			t.Fatalf("it rang after %v, want a minute", time.Since(start))
		}
		alarm.Set(time.Now().Add(time.Second))
		alarm.Set(time.Time{})
		time.Sleep(2 * time.Hour)
		if len(signal) != 0 {
			t.Fatal("it rang although it was unset")
		}
	})
}
