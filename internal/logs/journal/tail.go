package journal

import (
	"fmt"
	"time"

	"steward/internal/logs"
	"steward/internal/record"
)

// A tail finds a query's last lines in a journal that is read backwards.
type tail struct {
	query record.LogQuery
	until time.Time
	// searches has an entry for each unit whose failure is asked for.
	searches map[string]*failureSearch
	// lines has the newest first. size is that of their texts.
	lines []logs.Entry
	size  int
}

func newTail(query record.LogQuery, accounts map[string]account, until time.Time) *tail {
	t := &tail{query: query, until: until, searches: map[string]*failureSearch{}}
	if query.Failure {
		for unit, a := range accounts {
			t.searches[unit] = &failureSearch{failure: a.Failure}
		}
	}
	return t
}

// take returns errEnough once no earlier line is wanted.
func (t *tail) take(l line) error {
	if l.Time.After(t.until) {
		return nil
	}
	if t.query.Failure {
		search := t.searches[l.Unit]
		if search == nil {
			return nil
		}
		search.advance(l)
		if search.stage == pastFailure {
			delete(t.searches, l.Unit)
		}
		if len(t.searches) == 0 {
			return errEnough
		}
		if search.stage == beforeFailure || search.stage == pastFailure || l.speaker == systemdRoutine {
			return nil
		}
	}
	t.lines = append(t.lines, l.Entry)
	t.size += len(l.Text)
	switch {
	case t.size > logs.MaxHeld:
		return fmt.Errorf("its last %d lines come to more than %d MiB; ask for fewer, or give --since alone", t.query.Last, logs.MaxHeld>>20)
	case len(t.lines) >= min(t.query.Last, logs.MaxLast):
		return errEnough
	}
	return nil
}

// A failureSearch finds, from the newest line backwards, those that led up to a unit's failure. The run that was
// noted may be one that Restart= had only just begun, so they go back to the start of the run that systemd complains of.
type failureSearch struct {
	failure Failure
	stage   searchStage
	// faultyRun is the run that systemd complains of.
	faultyRun string
}

type searchStage int

// The stages are in the order of the search.
const (
	beforeFailure searchStage = iota
	seekingComplaint
	inFaultyRun
	pastFailure
)

func (s *failureSearch) advance(l line) {
	if s.stage == beforeFailure && l.run == s.failure.Run {
		s.stage = seekingComplaint
	}
	isOtherRun := l.speaker != program && l.run != "" && l.run != s.faultyRun
	switch {
	case l.Time.Before(s.failure.Installed), s.stage == inFaultyRun && isOtherRun:
		s.stage = pastFailure
	case s.stage == seekingComplaint && l.speaker == systemdComplaint && l.run != "":
		s.stage, s.faultyRun = inFaultyRun, l.run
	}
}
