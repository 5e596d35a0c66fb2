package decide

import (
	"time"

	"steward/executor/install"
	"steward/executor/systemd"
	"steward/internal/record"
)

// Trace is what a job's run or a timer leaves behind, and what the cluster must hear of even if the copy has gone.
type Trace struct {
	// Hash and Restart are those of the content whose run has begun. Succeeded says that it has ended well.
	Hash      string
	Restart   int64
	Succeeded bool
	// Triggered is the time of a persistent timer's stamp.
	Triggered time.Time
}

// trace tells of the latest run of a job that steward has launched. It is zero if there has been none.
func (f Facts) trace(p install.Progress) Trace {
	u, content := f.Unit, f.Record.Content
	isJob := u.RunsOnce || f.MayFinish || f.Want != nil && f.Want.RunOnce
	if !content.Start || !isJob {
		return Trace{}
	}
	isStarted := p.Attempt == install.AttemptStarted
	hasRun := isStarted && u.Invocation != "" && p.RunVersion == content.Version
	endedWell := isStarted && u.RunsOnce && u.Idle() && endedCleanly(u) && !wasSkipped(u) && !f.cameToNothingUnseen()
	succeeded := p.Attempt == install.AttemptFinished || endedWell || hasRun && u.Sub == "exited"
	if !succeeded && !hasRun {
		return Trace{}
	}
	return Trace{Hash: content.Hash, Restart: p.RestartAsked, Succeeded: succeeded}
}

func endedCleanly(u systemd.Unit) bool { return u.Active == "inactive" && u.JobFailure == "" }

func wasSkipped(u systemd.Unit) bool { return u.ConditionFailed || u.LastResult == "exec-condition" }

// cameToNothingUnseen reports whether the last start of an idle oneshot has had no run, with no signal to tell of that.
func (f Facts) cameToNothingUnseen() bool {
	return f.UnusedTicket && endedCleanly(f.Unit) && f.Unit.LastResult == ""
}

// isSpent reports whether the wanted version has had its one run, on this machine or another.
func (w *Want) isSpent() bool { return w.RunOnce && (w.Past == HasFinished || w.Past == HasBegun) }

// describeSpent gives the state of a job that is down, and is not to be started.
func (f Facts) describeSpent(s Step) Step {
	if f.Want.Past == HasFinished {
		s.Phase = Finished
		s.Progress.Attempt = install.AttemptFinished
		return s.is(record.Done)
	}
	s.Phase = GivenUp
	reason := record.Reason{Code: record.NotRetried, Unit: f.Want.Name}
	if f.Unit.Failed() {
		reason = reason.Because(f.whyDown())
	}
	return s.because(record.Failed, reason)
}

// isFinishing reports whether a copy that is leaving is in a run that it may finish.
func (f Facts) isFinishing() bool {
	return f.Want == nil && f.MayFinish && record.CopyReport{Active: f.Unit.Active, Sub: f.Unit.Sub}.RunUnderWay()
}

// request follows the run that a request for a restart asks of a job.
type request struct {
	stage   requestStage
	restart int64
	// failure says how the run has failed, once the request is answered.
	failure record.Reason
}

type requestStage int

const (
	noRequest requestStage = iota
	requestOwed
	requestUnderWay
	requestAnswered
)

// Answer says how the latest run that was asked for has ended. It is zero until it has.
func (r *Retries) Answer() record.Answer {
	if r.request.stage != requestAnswered {
		return record.Answer{}
	}
	return record.Answer{Restart: r.request.restart, Failure: r.request.failure}
}

// asked notes systemd's answer to a start. The refusal is zero if it has accepted it.
func (r *request) asked(refusal record.Reason) {
	switch {
	case r.stage != requestOwed:
	case refusal.IsZero():
		r.stage = requestUnderWay
	default:
		r.stage = requestAnswered
		r.failure = refusal
	}
}

// followRequest sees whether the run that was asked for has ended, and how.
func (f Facts) followRequest(s Step) Step {
	u, r := f.Unit, &s.Retries.request
	hasEnded := u.Job == "" && (u.Down() || u.AutoRestarting() || u.Sub == "exited")
	if r.stage != requestUnderWay || !hasEnded {
		return s
	}
	r.stage = requestAnswered
	switch {
	case u.Sub == "exited", u.AutoRestarting() && !u.HasFailedRun():
	case !endedCleanly(u):
		r.failure = f.whyDown()
	case wasSkipped(u):
		r.failure = record.Reason{Code: record.ConditionUnmet}
	case f.cameToNothingUnseen():
		r.stage = requestOwed
	case u.StoppedByJob && !u.RunsOnce:
		r.failure = record.Reason{Code: record.StartJobFailed, Value: "canceled"}
	}
	return s
}

// runOnRequest starts a job that steward does not launch, once no run of it is under way.
func (f Facts) runOnRequest(s Step) Step {
	if hold := f.Want.hold(); !hold.IsZero() {
		return s.because(record.Blocked, hold)
	}
	return s.doWhenDue(Start, "a run was asked for", f.Now)
}
