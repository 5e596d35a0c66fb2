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
