package executor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"steward/executor/decide"
	"steward/executor/install"
	"steward/executor/systemd"
	"steward/internal/record"
	"steward/internal/words"
)

// daemonReload reloads systemd once for all the entries that are owed a reload.
func (l *loop) daemonReload(ctx context.Context, owing []*entry) error {
	err := l.conn.DaemonReload(ctx)
	if systemd.IsLost(err) {
		return err
	}
	for _, e := range owing {
		e.invalidateUnit()
		e.facts.DaemonReloaded = err == nil
		if err != nil {
			e.setTrouble(record.Reason{Code: record.DaemonReloadRefused, Detail: err.Error()})
		}
	}
	if err == nil {
		l.log.Info("reloaded systemd", "units", len(owing))
	}
	return nil
}

// queueJobs hands systemd the stops and then the starts. It waits for each to be accepted, not done.
func (l *loop) queueJobs(ctx context.Context) error {
	stops, err := l.inOrder(ctx, l.withAction(decide.Stop))
	if err != nil {
		return err
	}
	slices.Reverse(stops)
	starts, err := l.inOrder(ctx, l.withAction(decide.Start, decide.Restart, decide.Refresh))
	if err != nil {
		return err
	}
	unordered := [][]*entry{l.withAction(decide.Kill, decide.Reset, decide.StartOriginal)}
	for _, wave := range slices.Concat(stops, unordered, starts) {
		if err := l.queueWave(ctx, wave); err != nil {
			return err
		}
	}
	return nil
}

// queueWave queues jobs whose order does not matter. If the connection is lost, it still notes the answers that came.
func (l *loop) queueWave(ctx context.Context, wave []*entry) error {
	l.recordStartsAhead(wave)
	answers := make([]*decide.Answer, len(wave))
	err := systemd.InParallel(len(wave), func(i int) error {
		err := l.queue(ctx, wave[i])
		if systemd.IsLost(err) {
			return err
		}
		answers[i] = l.answerFrom(wave[i], err)
		return nil
	})
	for i, e := range wave {
		// The next pass sees what the job has done.
		e.unitStale = true
		l.wake.Notify()
		if answers[i] != nil {
			l.logJob(e, *answers[i])
			e.step = decide.Answered(e.facts, e.step, *answers[i])
			l.store.Note(e.name, e.step.Progress)
		}
	}
	return err
}

// recordStartsAhead saves the starts of oneshots before they are asked for, so that no run goes unrecorded if
// stewardd is killed. If it is killed before it has asked, the unused ticket says so.
func (l *loop) recordStartsAhead(wave []*entry) {
	for _, e := range wave {
		if e.step.Action != decide.Start || !l.record(e).TakesTickets() {
			continue
		}
		if err := l.store.IssueTicket(e.name); err != nil {
			l.log.Warn("cannot record a start ahead", "unit", e.name, "error", err)
			continue
		}
		l.monitor.BeginRun(e.name)
		l.store.Note(e.name, decide.Answered(e.facts, e.step, decide.Answer{Outcome: decide.Accepted}).Progress)
	}
	l.saveProgress()
}

func (l *loop) answerFrom(e *entry, err error) *decide.Answer {
	answer := &decide.Answer{Outcome: decide.Accepted, Crashes: l.monitor.History(e.name).Crashes, At: time.Now()}
	if err != nil {
		answer.Outcome = decide.Refused
		answer.Message = err.Error()
	}
	if systemd.IsConflict(err) {
		answer.Outcome = decide.Conflicting
	}
	return answer
}

// queue asks systemd for an entry's step.
func (l *loop) queue(ctx context.Context, e *entry) error {
	switch e.step.Action {
	case decide.Stop:
		return l.stop(ctx, e)
	case decide.Kill:
		return l.conn.KillLeftovers(ctx, e.facts.Unit.Leftovers)
	case decide.Reset:
		return l.conn.ResetFailed(ctx, e.name)
	case decide.StartOriginal:
		return l.conn.Queue(ctx, systemd.Start, e.name, systemd.Fail)
	case decide.Start:
		return l.start(ctx, e, systemd.Start)
	case decide.Refresh:
		if l.record(e).Content.RestartsForMount() {
			return l.start(ctx, e, systemd.TryRestart)
		}
		return l.start(ctx, e, systemd.ReloadOrTryRestart)
	}
	if l.record(e).Content.Start {
		return l.start(ctx, e, systemd.Restart)
	}
	return l.start(ctx, e, systemd.TryRestart)
}

func (l *loop) stop(ctx context.Context, e *entry) error {
	mode := systemd.Replace
	if e.step.Phase == decide.Leaving && e.step.Progress.RestoreOriginal {
		// The original is about to return, so the host's units that require it stay up.
		mode = systemd.IgnoreRequirements
	}
	for _, name := range append([]string{e.name}, e.facts.Unit.Connections...) {
		if err := l.conn.Queue(ctx, systemd.Stop, name, mode); err != nil {
			return err
		}
	}
	return nil
}

// start queues a job that starts, restarts or reloads a unit, in a mode that cannot cancel a pending stop.
func (l *loop) start(ctx context.Context, e *entry, job systemd.Job) error {
	// systemd would count steward's starts against the unit's start limit, too.
	if e.step.Progress.Duty == install.DutyLaunched || e.facts.Unit.Active != "inactive" {
		if err := l.conn.ResetFailed(ctx, e.name); systemd.IsLost(err) {
			return err
		}
	}
	// A socket refuses to listen while its service is active.
	for _, name := range e.facts.Unit.Triggers {
		service := l.entries[name]
		if service == nil || l.record(service) == nil || !service.facts.Want.Installable() || service.facts.Unit.Idle() {
			continue
		}
		if err := l.conn.Queue(ctx, systemd.Stop, name, systemd.Replace); err != nil {
			return err
		}
	}
	if triggered := e.facts.Want.Triggered; !triggered.IsZero() {
		if err := l.store.AdvanceLastTrigger(e.name, triggered); err != nil {
			l.log.Warn("cannot tell systemd when a timer last fired", "unit", e.name, "error", err)
		}
	}
	l.monitor.BeginRun(e.name)
	return l.conn.Queue(ctx, job, e.name, systemd.Fail)
}

var jobMessages = map[decide.Action]string{
	decide.Start:   "starting unit",
	decide.Restart: "restarting unit",
	decide.Refresh: "refreshing unit",
	decide.Stop:    "stopping unit",
	decide.Kill:    "killing what is left of unit",
}

// logJob logs an accepted job. A refusal becomes the copy's reason, and is logged as that.
func (l *loop) logJob(e *entry, answer decide.Answer) {
	s, accepted := e.step, answer.Outcome == decide.Accepted
	switch {
	case s.Action == decide.StartOriginal && accepted:
		l.log.Info("started the host's own unit again", "unit", e.name)
	case s.Action == decide.StartOriginal:
		l.log.Warn("cannot start the host's own unit again", "unit", e.name, "error", answer.Message)
	case len(e.facts.Unit.Connections) > 0:
		// This stop is repeated until the last connection has gone.
	case accepted && jobMessages[s.Action] != "":
		l.log.Info(jobMessages[s.Action], "unit", e.name, "reason", cmp.Or(s.Why, words.Sentence(s.Retries.LastFailure())))
	}
}
