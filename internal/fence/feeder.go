package fence

import "time"

// Feeder decides when the guard's deadline may move, and to when. It does no I/O: after each call, its
// owner writes the deadline that [Feeder.Due] gives, and then calls [Feeder.Fed].
//
// The deadline moves only under a lease that has been allowed, and only to the fence delay after a
// renewal of that lease was sent. The lease is known to last from then, and not from the answer.
type Feeder struct {
	// delay is the fence delay. It is 0 on a machine that fences nothing.
	delay time.Duration
	// inherited is what was left, at the start, of a deadline that an earlier process set.
	inherited time.Duration
	deadline  Instant

	allowedLease int64
	// lease is the one that was last renewed, and target the deadline that the renewal earned.
	lease  int64
	target Instant
}

// NewFeeder returns the feeder of a process that starts now, and finds that the guard has some time left.
func NewFeeder(delay, left time.Duration, now Instant) Feeder {
	return Feeder{delay: delay, inherited: left, deadline: now + Instant(left)}
}

// Deadline is when the guard ends, as far as this process knows.
func (f *Feeder) Deadline() Instant { return f.deadline }

// Bound is how long the guard can outlast a renewal. The store must hold it before it is relied on.
func (f *Feeder) Bound() time.Duration { return max(f.delay, f.inherited) }

// Renewed notes that a request for a lease, or for its renewal, was sent at some instant and has succeeded.
func (f *Feeder) Renewed(lease int64, sent Instant) { f.Extend(lease, sent, f.delay) }

// Extend notes that the store has recorded a planned stop, for which the fenced units may run on.
func (f *Feeder) Extend(lease int64, sent Instant, keep time.Duration) {
	f.lease = lease
	f.target = sent + Instant(keep)
}

// Allow notes that the machine has read its assignment under a lease, and has stopped what it lost.
func (f *Feeder) Allow(lease int64) { f.allowedLease = lease }

// Due returns the deadline that is to be written, if there is a new one.
func (f *Feeder) Due() (Instant, bool) {
	return f.target, f.delay > 0 && f.lease != 0 && f.lease == f.allowedLease && f.target != f.deadline
}

// Fed notes that a deadline has been written.
func (f *Feeder) Fed(deadline Instant) {
	f.deadline = deadline
	f.inherited = 0
}
