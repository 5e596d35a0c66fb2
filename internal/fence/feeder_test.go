package fence_test

import (
	"testing"
	"time"

	"steward/internal/fence"
)

func TestFeeder(t *testing.T) {
	type step = func(*fence.Feeder)
	at := func(seconds int) fence.Instant { return fence.Instant(time.Duration(seconds) * time.Second) }
	allow := func(lease int64) step { return func(f *fence.Feeder) { f.Allow(lease) } }
	renew := func(lease int64, sent int) step { return func(f *fence.Feeder) { f.Renewed(lease, at(sent)) } }
	stop := func(lease int64, sent int) step {
		return func(f *fence.Feeder) { f.Extend(lease, at(sent), 5*time.Minute) }
	}
	heed := func(asked bool) step { return func(f *fence.Feeder) { f.Heed(asked) } }
	recorded := func(seconds int) step { return func(f *fence.Feeder) { f.Recorded(time.Duration(at(seconds))) } }
	write := func(f *fence.Feeder) {
		if deadline, due := f.Due(); due {
			f.Fed(deadline)
		}
	}

	// All times are in seconds, and the process starts at 100. A due of 0 stands for nothing to write.
	for _, c := range []struct {
		name                 string
		delay, left          time.Duration
		steps                []step
		due, deadline, bound int
	}{
		{"a start feeds nothing", 10, 0, nil, 0, 100, 10},
		{"nor does a renewal alone", 10, 0, []step{renew(1, 101)}, 0, 100, 10},
		{"nor does permission alone", 10, 0, []step{allow(1)}, 0, 100, 10},
		{"the delay runs from when the renewal was sent", 10, 0, []step{renew(1, 101), allow(1)}, 111, 100, 10},
		{"in either order", 10, 0, []step{allow(1), renew(1, 101)}, 111, 100, 10},
		{"a deadline is written once", 10, 0, []step{allow(1), renew(1, 101), write, allow(1)}, 0, 111, 10},
		{"each renewal moves it", 10, 0, []step{allow(1), renew(1, 101), write, renew(1, 102)}, 112, 111, 10},
		{"a new lease needs new permission", 10, 0, []step{allow(1), renew(1, 101), write, renew(2, 120)}, 0, 111, 10},
		{"permission for the old lease comes too late", 10, 0, []step{renew(1, 101), renew(2, 120), allow(1)}, 0, 100, 10},
		{"the old lease's renewal does not serve the new one", 10, 0, []step{renew(1, 101), allow(2)}, 0, 100, 10},
		{"a machine that fences nothing never feeds", 0, 0, []step{allow(1), renew(1, 101), stop(1, 102)}, 0, 100, 0},
		{"a planned stop gets its whole time", 10, 0, []step{allow(1), renew(1, 101), write, stop(1, 102)}, 402, 111, 10},
		{"but only with permission", 10, 0, []step{renew(1, 101), stop(1, 102)}, 0, 100, 10},
		{"an inherited deadline raises the bound", 10, 200, []step{allow(1), renew(1, 101)}, 111, 300, 200},
		{"until it has been brought forward", 10, 200, []step{allow(1), renew(1, 101), write}, 0, 111, 10},
		{"a grace first raises the bound", 10, 0, []step{allow(1), renew(1, 101), write, heed(true), recorded(10)}, 0, 111, 300},
		{"and the deadline once the store has that", 10, 0, []step{allow(1), renew(1, 101), write, heed(true), recorded(300)}, 401, 111, 300},
		{"but only with permission", 10, 0, []step{renew(1, 101), heed(true), recorded(300)}, 0, 100, 300},
		{"a long record alone is no grace", 10, 0, []step{allow(1), renew(1, 101), recorded(300), heed(true)}, 111, 100, 300},
		{"its end first lowers the deadline", 10, 0, []step{allow(1), renew(1, 101), heed(true), recorded(300), write, heed(false)}, 111, 401, 300},
		{"and then the bound", 10, 0, []step{allow(1), renew(1, 101), heed(true), recorded(300), write, heed(false), write}, 0, 111, 10},
		{"the next one must be recorded again", 10, 0, []step{allow(1), renew(1, 101), heed(true), recorded(300), heed(false), heed(true)}, 111, 100, 300},
		{"a grace shortens no delay", 600, 0, []step{allow(1), renew(1, 101), heed(true), recorded(600)}, 701, 100, 600},
	} {
		feeder := fence.NewFeeder(c.delay*time.Second, c.left*time.Second, at(100))
		for _, step := range c.steps {
			step(&feeder)
		}
		next, due := feeder.Due()
		if !due {
			next = 0
		}
		if next != at(c.due) || feeder.Deadline() != at(c.deadline) || feeder.Bound() != time.Duration(at(c.bound)) {
			t.Errorf("%s: due %v, deadline %v, bound %v; want %ds, %ds, %ds",
				c.name, time.Duration(next), time.Duration(feeder.Deadline()), feeder.Bound(), c.due, c.deadline, c.bound)
		}
	}
}
