package decide

import (
	"time"

	"steward/executor/install"
	"steward/internal/record"
)

// pollDelay is the wait for something that no signal will announce.
const pollDelay = 250 * time.Millisecond

// Answer is what systemd said when it was asked for a step's job.
type Answer struct {
	Outcome Outcome
	// Message is systemd's explanation of a refusal.
	Message string
	// Crashes is the count in the unit's history at the time of the answer.
	Crashes int
	At      time.Time
}

// Outcome says whether systemd took a job.
type Outcome string

const (
	// Accepted means that the job is queued. It says nothing of how the job ends.
	Accepted Outcome = "accepted"
	// Conflicting means that something which the unit needs is being stopped, or that the machine is shutting down.
	Conflicting Outcome = "conflicting"
	// Refused stands for any other error.
	Refused Outcome = "refused"
)

// Answered returns the step that [Next] gave for some facts, with its Progress and Retries as they are after an answer.
func Answered(f Facts, s Step, a Answer) Step {
	if s.Action == Restart {
		s.Retries.crashesSeen = a.Crashes // Those so far belong to the runs that it replaces.
	}
	refusal := record.Reason{Code: record.JobRefused, Value: string(s.Action), Detail: a.Message}
	starts := s.Action == Start || s.Action == Restart || s.Action == Refresh
	p := &s.Progress
	switch {
	case s.Action == StartOriginal:
		p.RestoreOriginal = false // The unit is the host's again, so it gets one try.
	case a.Outcome == Conflicting:
		s.Retries.notBefore = a.At.Add(pollDelay)
	case a.Outcome == Refused && starts:
		s.Retries.refreshFailed = s.Action == Refresh
		s.fail(refusal, a.At)
		if s.Action != Refresh {
			s.Retries.request.asked(refusal)
			s.noteNoRun()
		}
	case a.Outcome == Refused:
		s.Retries.fail(refusal, a.At) // A refused stop or reset says nothing of the content.
	case s.Action == Stop && len(f.Unit.Connections) > 0:
		s.Retries.notBefore = a.At.Add(pollDelay)
	case s.Action == Kill:
		s.Retries.notBefore = a.At.Add(killAgainAfter)
	case starts:
		s.Retries.request.asked(record.Reason{})
		p.Attempt = install.AttemptStarted
		p.Refresh = p.Refresh.Begin()
		p.Duty = install.DutyNone
		if f.Record.Content.Start {
			p.Duty = install.DutyLaunched
		}
	}
	return s
}
