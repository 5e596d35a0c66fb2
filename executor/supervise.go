package executor

import (
	"cmp"
	"time"
)

const (
	firstBackoff = time.Second
	maxBackoff   = time.Minute
	// settleTime is how long a unit must stay up for its failures to be forgotten.
	settleTime = 10 * time.Second
	// freeStops is how often in a row a stop from outside is undone at once.
	// Past that, steward is probably in a fight with another program.
	freeStops = 3
)

// retries is the memory of a copy's recent setbacks. It need not outlive the process.
type retries struct {
	failures int
	reason   string // that of the last failure
	stops    int
	crashes  int // how many of the history's crashes are counted
	next     time.Time
	upSince  time.Time
	reloaded bool // a reload was tried to make systemd find the unit
	// unrefreshed is set from a failed refresh until one succeeds.
	unrefreshed bool
}

func backoff(n int) time.Duration { return min(firstBackoff<<min(n-1, 10), maxBackoff) }

func (r *retries) fail(reason string, now time.Time) {
	r.failures++
	r.reason, r.next, r.upSince = reason, now.Add(backoff(r.failures)), time.Time{}
}

func (r *retries) forgive() { *r = retries{crashes: r.crashes} }

// watch counts the crashes that systemd restarts by itself, and forgives a unit that has settled.
func (s *step) watch(u unit, now time.Time) {
	r := &s.retries
	if !r.unrefreshed && !r.upSince.IsZero() && now.Sub(r.upSince) >= settleTime {
		r.forgive()
	}
	for ; r.crashes < u.crashes; r.crashes++ {
		s.fail(failedWith(u.crash), now)
	}
	if !u.up() {
		r.upSince = time.Time{}
	} else if r.upSince.IsZero() {
		r.upSince = now
	}
}

// supervise decides on a copy whose files systemd has loaded.
func (f facts) supervise(s step) step {
	u, c, p := f.unit, f.want.Content, &s.progress
	if p.Ran != c.Version {
		s.retries.crashes = u.crashes // They are an older version's.
	}
	s.watch(u, f.now)

	if !c.Start && p.Launched {
		p.Tried, p.Finished, p.Skipped = false, false, false
		if u.job == "stop" {
			return s
		} else if !u.idle() {
			return f.whenDue(s, doStop, "it is no longer to be launched")
		}
		p.Launched = false
	}
	outdated := u.invocation != "" && p.Ran != c.Version
	if outdated && !u.down() && !f.content().IsTriggeredJob() {
		return f.renew(s)
	}

	s = f.trackRefresh(s)
	changed := outdated || p.Hash != f.record.Content.Hash || p.Restarted < p.Restart
	switch {
	case !c.Start && u.idle() && u.active == "failed" && changed && !f.now.Before(s.retries.next):
		return s.do(doReset, "") // The failure is not this content's.
	case c.Start && !u.down() && !u.ending() && !p.Finished:
		p.Launched, p.Tried, p.Skipped = true, true, false
	}
	if !p.Refresh && (!p.Refreshing || !u.up()) {
		p.Hash, p.Restarted = f.record.Content.Hash, p.Restart
	}
	switch {
	case p.Refresh:
		return f.refresh(s)
	case !c.Start:
		return f.standBy(s)
	case p.Finished:
		return s.is(Done, "")
	case u.idle():
		return f.launch(s)
	}
	return f.underWay(s)
}

// hold returns why the copy may be neither started nor restarted.
func (f facts) hold() string { return cmp.Or(f.want.Hold, f.want.unmatched) }

// renew replaces a run of an older version, even one that is still starting: the change may be its cure.
func (f facts) renew(s step) step {
	switch {
	case f.unit.ending():
		return s
	case f.hold() != "":
		return s.is(Blocked, f.hold())
	case s.progress.Tried:
		s.progress.Tried = false
		s.fail("its restart did not go through", f.now)
	}
	if s.retries.failures > 0 {
		s = s.is(Failed, s.retries.reason)
	}
	return f.whenDue(s, doRestart, "it runs an older version, or a restart was asked for")
}

// standBy describes a copy that is for a trigger, a neighbour or a person to start.
func (f facts) standBy(s step) step {
	u := f.unit
	switch {
	case u.idle() && f.want.unmatched != "":
		return s.is(Blocked, f.want.unmatched)
	case u.active == "failed" && !u.idle():
		return s // It is between the halves of a restart.
	case u.active == "failed":
		if run := cmp.Or(u.invocation, "unknown"); run != s.progress.Counted {
			s.progress.Counted = run
			s.progress.Failures++
		}
		return s.is(Failed, u.failure())
	case u.down():
		return s.is(Loaded, "")
	case u.timed() && !u.restarting():
		return s.is(Running, "")
	}
	return f.underWay(s)
}

// underWay describes a copy that is active or has a job.
func (f facts) underWay(s step) step {
	u, r := f.unit, s.retries
	switch {
	case u.restarting() && u.result != "success":
		return s.is(Failed, u.failure())
	case r.unrefreshed:
		return s.is(Failed, r.reason)
	case u.up() && r.failures > 1:
		// Between two crashes of a loop, a unit is up but not well.
		s.wakeAt = r.upSince.Add(settleTime)
		return s.is(Failed, r.reason)
	case u.up() || u.restarting():
		return s.is(Running, "")
	case r.failures > 0:
		return s.is(Failed, r.reason)
	}
	return s
}

// launch decides on a copy that is to be launched, and is down.
func (f facts) launch(s step) step {
	if s.progress.Tried {
		s = f.account(s)
	}
	switch {
	case s.progress.Finished:
		return s.is(Done, "")
	case s.progress.Skipped:
		return s.is(Loaded, "systemd skipped it: a condition is not met")
	case f.hold() != "":
		s.retries.forgive()
		return s.is(Blocked, f.hold())
	case f.awaited != "":
		s.retries.forgive()
		return s.is(Pending, "waiting for "+f.awaited)
	case s.retries.failures > 0:
		return f.whenDue(s.is(Failed, s.retries.reason), doStart, s.retries.reason)
	case s.retries.stops > 0:
		return f.whenDue(s, doStart, "it was stopped, and not by steward")
	}
	return f.whenDue(s, doStart, "it is to be launched")
}

// account works out how the last start ended.
func (f facts) account(s step) step {
	u := f.unit
	s.progress.Tried = false
	clean := u.active == "inactive" && u.jobFailure == ""
	switch {
	case clean && (u.unmet || u.outcome == "exec-condition"):
		s.progress.Skipped = true
	case clean && u.runsOnce:
		s.progress.Finished = true
	case u.stopped && u.jobFailure == "", clean && u.outcome == "": // The latter ended while steward was away.
		if s.retries.stops++; s.retries.stops > freeStops {
			s.retries.next = f.now.Add(backoff(s.retries.stops - freeStops))
		}
	default:
		s.fail(u.failure(), f.now)
	}
	return s
}
