package executor

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"steward/executor/decide"
	"steward/executor/install"
	"steward/internal/record"
	"steward/internal/words"
)

// report publishes the state of every entry.
func (l *loop) report() {
	status := Status{Copies: make([]CopyStatus, 0, len(l.sorted)), Unfit: l.unfit, LacksAhead: l.lacksAhead, SamePlaintext: l.samePlaintext, Traces: maps.Clone(l.traces)}
	if l.current != nil {
		status.Serial = l.current.Serial
	}
	for _, e := range l.sorted {
		c := l.withIgnored(e, copyStatus(e.name, e.facts, e.step))
		c.Mounts, c.Pardons, c.InstalledAt = l.mountsOf(e), e.pardons, e.installedAt
		status.Copies = append(status.Copies, c)
	}
	old := l.status.Load()
	l.logSetbacks(old.Copies, status.Copies)
	l.status.Store(&status)
	sameUnfit := maps.EqualFunc(old.Unfit, status.Unfit, record.Reason.Equal) && maps.EqualFunc(old.LacksAhead, status.LacksAhead, record.Reason.Equal)
	samePairs := maps.Equal(old.SamePlaintext, status.SamePlaintext)
	if old.Serial != status.Serial || !sameUnfit || !samePairs || !maps.Equal(old.Traces, status.Traces) || !slices.EqualFunc(old.Copies, status.Copies, CopyStatus.Equal) {
		l.changed.Notify()
	}
}

func copyStatus(name string, f decide.Facts, s decide.Step) CopyStatus {
	p := s.Progress
	c := CopyStatus{
		Name:       name,
		Hash:       p.Hash,
		State:      s.State,
		Load:       f.Unit.Load,
		Active:     f.Unit.Active,
		Sub:        f.Unit.Sub,
		Cause:      s.Reason,
		Restart:    p.RestartDone,
		Answer:     s.Retries.Answer(),
		Unloadable: s.Phase == decide.Unloadable,
		Run:        cmp.Or(f.Unit.Invocation, p.Invocation),
		Failures:   p.Failures,
		Runs:       runsOf(s),

		Interrupted: f.Unit.Ending() && !f.Unit.Up(),
	}
	if f.Record == nil || f.Want == nil {
		return c
	}
	if c.Failures > 0 || c.Unloadable {
		c.Hash = f.Record.Content.Hash
		c.Restart = p.RestartAsked
	}
	if s.Phase == decide.Displaced {
		c.Hash = "" // The host's unit has the name, so none of steward's content is in force.
	}
	if c.Hash == f.Record.Content.Hash {
		c.Execution = p.Execution
		c.Crashes = p.Crashes
	}
	if c.Unloadable && c.Execution == record.Untried {
		c.Execution = record.NotExecuted
	}
	filesNotInstalled := !f.Unit.Down() && !install.SameFiles(f.Record.Shipped, f.Want.GoalShipped)
	c.Reloading = p.Refresh != install.RefreshNone || filesNotInstalled
	return c
}

func runsOf(s decide.Step) record.Runs {
	p := s.Progress
	runs := record.Runs{Restarts: max(0, p.Runs-1), Failures: p.Failures}
	if p.RunBegan != 0 {
		runs.Started = time.UnixMilli(p.RunBegan).UTC()
	}
	if p.Failures > 0 {
		runs.LastFailure = s.Retries.LastFailure()
	}
	if p.Failures > 0 && s.State == record.Failed {
		runs.LastFailure = s.Reason
	}
	return runs
}

// Equal reports whether two statuses say the same.
func (c CopyStatus) Equal(other CopyStatus) bool {
	return c.Name == other.Name && c.Hash == other.Hash && c.State == other.State &&
		c.Load == other.Load && c.Active == other.Active && c.Sub == other.Sub &&
		c.Cause.Equal(other.Cause) && c.Answer.Equal(other.Answer) &&
		c.Restart == other.Restart && c.Reloading == other.Reloading && c.Unloadable == other.Unloadable &&
		c.Run == other.Run && c.Failures == other.Failures && c.Pardons == other.Pardons &&
		c.Execution == other.Execution && c.Crashes == other.Crashes && c.Interrupted == other.Interrupted &&
		c.InstalledAt.Equal(other.InstalledAt) && c.Runs.Equal(other.Runs) && slices.Equal(c.Mounts, other.Mounts)
}

var setbackMessages = map[record.CopyState]string{record.Failed: "unit failed", record.Blocked: "unit blocked"}

// logSetbacks logs each copy that has become failed or blocked, or is so for a new reason.
func (l *loop) logSetbacks(old, next []CopyStatus) {
	logged := map[string]record.Reason{}
	for _, c := range old {
		if setbackMessages[c.State] != "" {
			logged[c.Name] = c.Cause
		}
	}
	for _, c := range next {
		if message := setbackMessages[c.State]; message != "" && !logged[c.Name].Equal(c.Cause) {
			l.log.Warn(message, "unit", c.Name, "reason", words.Sentence(c.Cause))
		}
	}
}
