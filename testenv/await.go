package testenv

import "time"

const (
	// patience is generous: tests judge what happens, not how fast.
	patience     = 2 * time.Minute
	pollInterval = 20 * time.Millisecond
)

// Await waits until cond holds, or fails the test. what states the condition,
// as in "web.service runs on b".
func (e *Env) Await(what string, cond func() bool) {
	e.t.Helper()
	if !poll(pollInterval, cond) {
		e.t.Fatalf("still not true after %v: %s", patience, what)
	}
}

// Eventually is [Env.Await] for a condition that can say why it does not hold.
func (e *Env) Eventually(what string, check func() error) {
	e.t.Helper()
	var err error
	if !poll(pollInterval, func() bool { err = check(); return err == nil }) {
		e.t.Fatalf("still not true after %v: %s: %v", patience, what, err)
	}
}

// Consistently fails the test unless cond holds at every look for the duration d.
func (e *Env) Consistently(what string, d time.Duration, cond func() bool) {
	e.t.Helper()
	for start := time.Now(); ; time.Sleep(pollInterval) {
		elapsed := time.Since(start)
		if !cond() {
			e.t.Fatalf("no longer true after %v: %s", elapsed.Round(time.Millisecond), what)
		}
		if elapsed >= d {
			return
		}
	}
}

// poll reports whether cond came true in time. The longer it waits, the less
// often it looks, to leave the processor to what it is waiting for.
func poll(interval time.Duration, cond func() bool) bool {
	for start := time.Now(); !cond(); {
		elapsed := time.Since(start)
		if elapsed > patience {
			return false
		}
		time.Sleep(max(interval, elapsed/50))
	}
	return true
}
