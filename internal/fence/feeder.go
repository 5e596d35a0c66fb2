package fence

import (
	"time"

	"steward/internal/record"
)

// Feeder decides when the guard's deadline may move, and to when. It does no I/O: after each call, its
// owner writes the deadline that [Feeder.Due] gives, and then calls [Feeder.Fed].
//
// The deadline moves only under a lease that has been allowed, and only to the fence delay after a
// renewal of that lease was sent. The lease is known to last from then, and not from the answer.
//
// During a grace the delay is [record.GraceDelay], but only once the machine's own record in the store says
// so. When the grace ends, the deadline comes forward first, and the record follows. So the record never says
// less than the guard has, and any leader that waits out a machine's record waits out its grace.
type Feeder struct {
	// delay is the fence delay. It is 0 on a machine that fences nothing.
	delay time.Duration
	// inherited bounds a deadline that an earlier process or an ended grace has left, until another is written.
	inherited time.Duration
	deadline  Instant
	grace     grace

	allowedLease int64
	// lease is the one that was last renewed, at sent. keep is how long the guard may run from then, but for a grace.
	lease int64
	sent  Instant
	keep  time.Duration
}

// grace is how far a machine has got with taking up a grace.
type grace int

const (
	noGrace grace = iota
	// graceAsked waits for the store to hold the longer delay.
	graceAsked
	graceRecorded
)

// NewFeeder returns the feeder of a process that starts now, and finds that the guard has some time left.
func NewFeeder(delay, left time.Duration, now Instant) Feeder {
	return Feeder{delay: delay, inherited: left, deadline: now + Instant(left)}
}

// Deadline is when the guard ends, as far as this process knows.
func (f *Feeder) Deadline() Instant { return f.deadline }

// Bound is how long the guard can outlast a renewal. The store must hold it before it is relied on.
func (f *Feeder) Bound() time.Duration {
	if f.grace != noGrace {
		return max(f.delay, f.inherited, record.GraceDelay)
	}
	return max(f.delay, f.inherited)
}

// Heed notes whether the store asks for a grace.
func (f *Feeder) Heed(asked bool) {
	switch {
	case asked && f.grace == noGrace:
		f.grace = graceAsked
	case !asked && f.grace == graceRecorded:
		f.inherited = f.Bound()
		f.grace = noGrace
	case !asked:
		f.grace = noGrace
	}
}

// InGrace reports whether the store was last known to ask for a grace.
func (f *Feeder) InGrace() bool { return f.grace != noGrace }

// Recorded notes the fence delay that the store is known to hold. No write of the machine's record may be
// under way, and the next must take its delay from a later call of [Feeder.Bound].
func (f *Feeder) Recorded(delay time.Duration) {
	if f.grace == graceAsked && delay >= record.GraceDelay {
		f.grace = graceRecorded
	}
}

// Renewed notes that a request for a lease, or for its renewal, was sent at some instant and has succeeded.
func (f *Feeder) Renewed(lease int64, sent Instant) { f.Extend(lease, sent, f.delay) }

// Extend notes that the store has recorded a planned stop, for which the fenced units may run on.
func (f *Feeder) Extend(lease int64, sent Instant, keep time.Duration) {
	f.lease = lease
	f.sent = sent
	f.keep = keep
}

// Allow notes that the machine has read its assignment under a lease, and has stopped what it lost.
func (f *Feeder) Allow(lease int64) { f.allowedLease = lease }

// Due returns the deadline that is to be written, if there is a new one.
func (f *Feeder) Due() (Instant, bool) {
	keep := f.keep
	if f.grace == graceRecorded {
		keep = max(keep, record.GraceDelay)
	}
	target := f.sent + Instant(keep)
	return target, f.delay > 0 && f.lease != 0 && f.lease == f.allowedLease && target != f.deadline
}

// Fed notes that a deadline has been written.
func (f *Feeder) Fed(deadline Instant) {
	f.deadline = deadline
	f.inherited = 0
}
