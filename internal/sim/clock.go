package sim

import (
	"container/heap"
	"time"
)

// origin is the wall time at which every simulation begins.
var origin = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// clock runs events in the order of their times, and those of one time in the order of their making.
type clock struct {
	// elapsed is the time since the origin.
	elapsed time.Duration
	queue   eventQueue
	made    int
}

func (c *clock) now() time.Time { return origin.Add(c.elapsed) }

func (c *clock) after(d time.Duration, do func()) {
	c.made++
	heap.Push(&c.queue, &event{c.elapsed + max(0, d), c.made, do})
}

// runFor runs all that is due within a time.
func (c *clock) runFor(d time.Duration) {
	end := c.elapsed + d
	for len(c.queue) > 0 && c.queue[0].at <= end {
		e := heap.Pop(&c.queue).(*event)
		c.elapsed = e.at
		e.do()
	}
	c.elapsed = end
}

type event struct {
	at    time.Duration
	order int
	do    func()
}

// eventQueue implements [heap.Interface].
type eventQueue []*event

func (q eventQueue) Len() int      { return len(q) }
func (q eventQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *eventQueue) Push(e any)   { *q = append(*q, e.(*event)) }

func (q eventQueue) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].order < q[j].order
}

func (q *eventQueue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	*q = (*q)[:last]
	return e
}

// alarm calls a function at a time that can be changed.
type alarm struct {
	after func(time.Duration, func())
	ring  func()
	at    time.Time
}

// set replaces the alarm's time. The zero time stands for never.
func (a *alarm) set(at, now time.Time) {
	if at.Equal(a.at) {
		return
	}
	a.at = at
	if at.IsZero() {
		return
	}
	a.after(at.Sub(now), func() {
		if a.at.Equal(at) {
			a.at = time.Time{}
			a.ring()
		}
	})
}
