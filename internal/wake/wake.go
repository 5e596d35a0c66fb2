// Package wake holds what level-triggered loops wait on: signals that coalesce, and values of
// which only the latest matters.
package wake

import (
	"context"
	"sync"
	"time"
)

// Signal wakes one reader. Any number of notifications before it looks count as one.
type Signal chan struct{}

// NewSignal returns a signal that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Notify raises the signal and never blocks.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait reports false if ctx ends before the signal is raised.
func (s Signal) Wait(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-s:
		return true
	}
}

// Latest is a value that raises a signal whenever it is set.
type Latest[T any] struct {
	changed Signal
	mu      sync.Mutex
	value   T
}

// NewLatest returns the zero value, tied to a signal. Several values may share one; nil is none.
func NewLatest[T any](changed Signal) *Latest[T] { return &Latest[T]{changed: changed} }

// Get returns the value.
func (l *Latest[T]) Get() T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.value
}

// Set replaces the value.
func (l *Latest[T]) Set(value T) {
	l.mu.Lock()
	l.value = value
	l.mu.Unlock()
	l.changed.Notify()
}

// Pause waits for d, and reports false if ctx ends first.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Alarm raises a signal at a time that can be changed.
type Alarm struct{ timer *time.Timer }

// NewAlarm returns an alarm that is not set.
func NewAlarm(signal Signal) Alarm {
	alarm := Alarm{time.AfterFunc(time.Hour, signal.Notify)}
	alarm.Stop()
	return alarm
}

// Set replaces the alarm's time. The zero time stands for never.
func (a Alarm) Set(at time.Time) {
	if at.IsZero() {
		a.Stop()
		return
	}
	a.timer.Reset(time.Until(at))
}

// Stop unsets the alarm.
func (a Alarm) Stop() { a.timer.Stop() }

// Deadline is the earliest of the times at which a loop must look again. The zero value is never.
type Deadline struct{ At time.Time }

// NoLaterThan brings the deadline forward to t, unless it is sooner already or t is zero.
func (d *Deadline) NoLaterThan(t time.Time) {
	if !t.IsZero() && (d.At.IsZero() || t.Before(d.At)) {
		d.At = t
	}
}

// Reached reports whether the time t has come. If it has not, the deadline becomes no later than t.
func (d *Deadline) Reached(t, now time.Time) bool {
	if now.Before(t) {
		d.NoLaterThan(t)
		return false
	}
	return true
}
