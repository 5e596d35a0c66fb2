package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/godbus/dbus/v5"

	"steward/internal/install"
)

const (
	// troubleDelay is the wait after a failure to write, remove, decrypt or reload.
	troubleDelay = 2 * time.Second
	// busyDelay is the wait for something that no event will announce.
	busyDelay = 250 * time.Millisecond
)

// changeFiles takes the steps that are on disk, and reports whether there were any.
func (l *loop) changeFiles() (changed bool) {
	for _, e := range l.sorted {
		var err error
		switch {
		case e.step.barred != l.records.Barred(e.name):
			// The unit is read again before anything else is done: it may have started just ahead of the bar.
			if err := l.records.Bar(e.name, e.step.barred); err != nil {
				l.log.Warn("cannot set whether unit may start", "unit", e.name, "error", err)
			}
		case e.step.action == doInstall:
			err = l.install(e)
		case e.step.action == doRemove:
			err = l.records.Remove(e.name)
			e.intact, l.resolved = false, false
		case e.step.action == doForget && !e.step.progress.Restore:
			err = l.forget(e)
		default:
			continue
		}
		if err != nil {
			e.setTrouble(err)
		}
		e.redefine()
		changed = true
	}
	return changed
}

func (e *entry) setTrouble(err error) {
	e.trouble, e.troubleUntil = err.Error(), time.Now().Add(troubleDelay)
}

func (l *loop) install(e *entry) error {
	w := e.want
	if old := l.record(e); len(w.Shipped) > 0 || old != nil && len(old.Shipped)+len(old.Content.Secrets) > 0 {
		l.resolved = false // What it lets go of may be free for another copy, or to be cleared up.
	}
	err := l.records.Install(install.Record{Content: w.Content, Extra: w.Extra, Shipped: w.Shipped, Generated: w.generated, Progress: e.step.progress})
	if e.intact = err == nil; err != nil {
		e.filesStale = true
		return err
	}
	// The next pass begins to watch the files, off the way to the start.
	l.events.fileChanged(e.name)
	l.log.Info("installed unit", "unit", e.name, "commit", w.Commit, "reason", e.step.why)
	return nil
}

func (l *loop) forget(e *entry) error {
	if err := l.records.Forget(e.name); err != nil {
		return err
	}
	l.resolved = false
	l.log.Info("removed unit", "unit", e.name)
	return nil
}

func (l *loop) reload(ctx context.Context, owing []*entry) error {
	err := l.systemd.reload(ctx)
	if lost(err) != nil {
		return err
	}
	for _, e := range owing {
		e.redefine()
		if e.reloaded = err == nil; err != nil {
			e.setTrouble(fmt.Errorf("systemd refused to reload: %w", err))
		}
	}
	if err == nil {
		l.log.Info("reloaded systemd", "units", len(owing))
	}
	return nil
}

// queueJobs hands systemd the stops and then the starts. It waits for each to be accepted, not done.
func (l *loop) queueJobs(ctx context.Context) error {
	stops, err := l.inOrder(ctx, l.toDo(doStop))
	if err != nil {
		return err
	}
	slices.Reverse(stops)
	starts, err := l.inOrder(ctx, l.toDo(doStart, doRestart, doRefresh))
	if err != nil {
		return err
	}
	for _, wave := range slices.Concat(stops, [][]*entry{l.toDo(doReset, doForget)}, starts) {
		answers := make([]error, len(wave))
		err := l.systemd.inParallel(len(wave), func(i int) error {
			answers[i] = l.call(ctx, wave[i])
			return lost(answers[i])
		})
		for i, e := range wave {
			l.noteAnswer(e, answers[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// call asks systemd for an entry's step.
func (l *loop) call(ctx context.Context, e *entry) error {
	switch e.step.action {
	case doStop:
		return l.stop(ctx, e)
	case doReset:
		return l.systemd.ResetFailedUnitContext(ctx, e.name)
	case doForget:
		// All that is left is to start the host's own unit again.
		_, err := l.systemd.StartUnitContext(ctx, e.name, "fail", nil)
		return err
	}
	return l.start(ctx, e)
}

func (l *loop) stop(ctx context.Context, e *entry) error {
	mode := "replace"
	if e.want == nil && e.step.progress.Restore {
		// The original is about to return, so the host's units that require it stay up.
		mode = "ignore-requirements"
	}
	for _, name := range append([]string{e.name}, e.unit.connections...) {
		if _, err := l.systemd.StopUnitContext(ctx, name, mode, nil); err != nil {
			return err
		}
	}
	return nil
}

// start starts, restarts or refreshes a unit, in a mode that cannot cancel a pending stop.
func (l *loop) start(ctx context.Context, e *entry) (err error) {
	// systemd counts these starts against the unit's start limit, too.
	if e.step.progress.Launched || e.unit.active != "inactive" {
		if err := lost(l.systemd.ResetFailedUnitContext(ctx, e.name)); err != nil {
			return err
		}
	}
	// A socket refuses to listen while its service is active.
	for _, name := range e.unit.triggers {
		if s := l.entries[name]; s != nil && l.record(s) != nil && s.want != nil && s.want.installable() && !s.unit.idle() {
			if _, err := l.systemd.StopUnitContext(ctx, name, "replace", nil); err != nil {
				return err
			}
		}
	}
	l.events.beginRun(e.name)
	switch {
	case e.step.action == doStart:
		_, err = l.systemd.StartUnitContext(ctx, e.name, "fail", nil)
	case e.step.action == doRefresh:
		_, err = l.systemd.ReloadOrTryRestartUnitContext(ctx, e.name, "fail", nil)
	case l.record(e).Content.Start:
		_, err = l.systemd.RestartUnitContext(ctx, e.name, "fail", nil)
	default:
		_, err = l.systemd.TryRestartUnitContext(ctx, e.name, "fail", nil)
	}
	if e.step.action == doRestart {
		e.step.retries.crashes = l.events.history(e.name).crashes // Those so far are the replaced runs'.
	}
	return err
}

// noteAnswer records what came of a call, and has the next pass see its effect.
func (l *loop) noteAnswer(e *entry, err error) {
	e.unitStale = true
	l.events.wake.Notify()
	s := &e.step
	var refusal dbus.Error
	switch {
	case lost(err) != nil:
	case s.action == doForget:
		if err != nil {
			l.log.Warn("cannot start the host's own unit again", "unit", e.name, "error", err)
		} else {
			l.log.Info("started the host's own unit again", "unit", e.name)
		}
		s.progress.Restore = false
	case errors.As(err, &refusal) && refusal.Name == service+".TransactionIsDestructive":
		// Something that it needs is being stopped, or the machine is shutting down.
		s.retries.next = time.Now().Add(busyDelay)
	case err != nil && (s.action == doStop || s.action == doReset):
		s.retries.fail(fmt.Sprintf("systemd refused to %s it: %v", s.action, err), time.Now())
	case err != nil:
		s.retries.unrefreshed = s.action == doRefresh
		s.fail(fmt.Sprintf("systemd refused to %s it: %v", s.action, err), time.Now())
	case s.action == doStop && len(e.unit.connections) > 0:
		s.retries.next = time.Now().Add(busyDelay)
	case s.action == doStop:
		l.log.Info("stopping unit", "unit", e.name, "reason", s.why)
	case s.action != doReset:
		s.progress.Tried, s.progress.Launched = true, l.record(e).Content.Start
		s.progress.Refresh, s.progress.Refreshing = false, s.progress.Refresh
		l.log.Info(string(s.action)+"ing unit", "unit", e.name, "reason", s.why)
	}
	l.records.Note(e.name, s.progress)
}
