package events

import (
	"slices"

	"steward/internal/record"
)

// change is one copy in two reports of its machine. It is zero in a report that lacks it.
type change struct {
	*machine
	id       record.CopyID
	was, is  record.CopyReport
	assigned record.Copy
	host     record.Machine
}

// events lists what has happened to the copy, and uses up the causes that explain it.
func (c change) events() []record.Event {
	c.noteInterruption()
	// With a run under way, a failure was that of the run before. Without one, it was that of the run which has begun.
	if c.is.HasRun() {
		return slices.Concat(c.failure(), c.start(), c.update(), c.setback())
	}
	return slices.Concat(c.start(), c.failure(), c.end(), c.update(), c.setback())
}

func (c change) event(kind record.EventKind, reason record.Reason) []record.Event {
	return []record.Event{{Kind: kind, Unit: c.id.Unit, Machine: c.id.Machine, Reason: reason}}
}

// pending is the cause that the machine may have acted on, or zero.
func (c change) pending() record.Reason {
	if noted := c.causes[c.id.Unit]; noted.serial <= c.report.Serial {
		return noted.Reason
	}
	return record.Reason{}
}

// take returns the pending cause, which then explains nothing else.
func (c change) take() record.Reason {
	reason := c.pending()
	if !reason.IsZero() {
		delete(c.causes, c.id.Unit)
	}
	return reason
}

// noteInterruption keeps the cause of a run's end for the next start, which a later report may show.
func (c change) noteInterruption() {
	if _, isNoted := c.causes[c.id.Unit]; !isNoted && c.was.State == record.Running && c.is.State == record.Pending && !c.failed() {
		if reason := c.uncaused(); !reason.IsZero() {
			c.causes[c.id.Unit] = cause{Reason: reason}
		}
	}
}

// began reports whether there is a new run. A machine of the first release gives no times, and after its upgrade
// it gives those of old runs.
func (c change) began() bool {
	was, is := c.was.Runs.Started, c.is.Runs.Started
	switch {
	case is.IsZero():
		return c.is.HasRun() && !c.was.HasRun()
	case was.IsZero():
		return !c.was.HasRun()
	}
	return !is.Equal(was)
}

func (c change) failed() bool {
	counted := c.was.Runs.Failures
	if c.is.Hash != c.was.Hash || c.is.Restart != c.was.Restart {
		counted = 0
	}
	if c.is.Runs.Failures > 0 {
		return c.is.Runs.Failures > counted
	}
	return c.becomes(record.Failed)
}

func (c change) becomes(state record.CopyState) bool {
	return c.is.State == state && c.was.State != state
}

func (c change) start() []record.Event {
	if !c.began() {
		return nil
	}
	reason := c.take()
	switch {
	case reason.IsZero() && (c.was.State == record.Loaded || c.is.State == record.Loaded):
		return c.event(record.RunTriggered, reason)
	case reason.IsZero():
		reason = c.uncaused()
	}
	if c.was.HasRun() || !c.was.Runs.Started.IsZero() {
		return c.event(record.CopyRestarted, reason)
	}
	return c.event(record.CopyStarted, reason)
}

// uncaused explains a start or a stop for which no cause is noted, as when an earlier leader gave the order.
// It is zero if nothing does.
func (c change) uncaused() record.Reason {
	switch {
	case c.was.State == record.Failed:
		return record.Reason{Code: record.LastRunFailed}
	case c.was.Stale:
		return record.Reason{Code: record.RestartsForAddresses}
	case c.was.State == record.Running && c.was.IsOf(c.assigned.Version) && c.was.Restart == c.assigned.Restart && !c.assigned.OnTrial():
		return record.Reason{Code: record.NotOrdered}
	}
	return record.Reason{}
}

func (c change) failure() []record.Event {
	if !c.failed() {
		return nil
	}
	if noted := c.causes[c.id.Unit]; noted.IsZero() || noted.Code == record.NotOrdered {
		c.causes[c.id.Unit] = cause{Reason: record.Reason{Code: record.LastRunFailed}}
	}
	reason := c.is.Runs.LastFailure.Or(c.is.Reason)
	if c.is.Crashes > 0 && (reason.Code == record.RunFailed || reason.Code == record.RunExited) {
		return c.event(record.CopyCrashed, reason)
	}
	return c.event(record.CopyFailed, reason)
}

// end tells of a run that has ended without failing. A job's may be so short that no report has shown it.
func (c change) end() []record.Event {
	hadRun := c.was.HasRun() || c.began()
	hadFinished := c.assigned.Job.LastRun.Succeeded || c.assigned.ReturnsFinished()
	isAnswered := c.is.Answer.Restart > c.was.Answer.Restart && c.is.Answer.Failure.IsZero()
	ordered, isOrdered := c.stops[c.id.Unit]
	switch {
	case c.becomes(record.Done) && (hadRun || !hadFinished), isAnswered && !hadRun && c.is.State == c.was.State:
		c.take()
		return c.event(record.RunFinished, record.Reason{})
	case !hadRun, c.failed(), c.is.State == record.Failed:
		return nil
	case isOrdered || c.assigned.Phase != record.Run:
		delete(c.stops, c.id.Unit)
		return c.event(record.CopyStopped, ordered.Or(record.Reason{Code: record.NoLongerHere}))
	case c.host.Shutdown != record.NotShuttingDown || c.host.Departure == record.ShutDown:
		return c.event(record.CopyStopped, record.Reason{Code: record.HostShutsDown})
	case c.is.State == record.Loaded && c.pending().IsZero():
		return c.event(record.RunFinished, c.is.Reason)
	case c.is.State == record.Loaded:
		return c.event(record.CopyStopped, c.take())
	case c.is.State == record.Pending && !c.pending().IsZero():
		return nil // It is between the halves of a restart.
	}
	return c.event(record.CopyStopped, c.is.Reason.Or(c.uncaused()))
}

// update tells of an order that the copy has carried out without a new run, as by a reload.
func (c change) update() []record.Event {
	isDone := c.is.State.Well() && c.is.IsOf(c.assigned.Version) && c.is.Restart == c.assigned.Restart && !c.is.Stale
	if !isDone {
		return nil
	}
	switch reason := c.take(); reason.Code {
	case record.ChangedByCommit, record.GoesBack, record.TemplatesChanged:
		return c.event(record.CopyUpdated, reason)
	}
	return nil
}

// setback tells of trouble that is no failure of a run.
func (c change) setback() []record.Event {
	switch {
	case c.becomes(record.Blocked):
		return c.event(record.CopyBlocked, c.is.Reason)
	case c.is.State == record.Running && c.is.Health == record.Unhealthy && c.was.Health != record.Unhealthy:
		return c.event(record.CopyUnhealthy, c.is.Reason)
	}
	return nil
}
