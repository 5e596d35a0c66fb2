package executor

import (
	"context"
	"errors"
	"slices"
	"time"

	"steward/executor/decide"
	"steward/executor/install"
	"steward/manifest"
)

// changeFiles takes the steps that are on disk, and reports whether there were any.
func (l *loop) changeFiles() (changed bool) {
	for _, e := range l.sorted {
		var err error
		switch {
		case e.step.Barred != l.store.Barred(e.name):
			// The unit is read again before anything else is done: it may have started just ahead of the bar.
			l.setBar(e)
		case e.step.Action == decide.Install:
			err = l.install(e)
		case e.step.Action == decide.ForbidRestart:
			err = l.store.ForbidRestart(e.name)
		case e.step.Action == decide.Remove:
			err = l.remove(e)
		case e.step.Action == decide.Forget:
			err = l.forget(e)
		default:
			continue
		}
		if err != nil {
			e.setTrouble(install.ReasonOf(err))
		}
		e.invalidateUnit()
		changed = true
	}
	return changed
}

func (l *loop) setBar(e *entry) {
	if err := l.store.Bar(e.name, e.step.Barred); err != nil {
		l.log.Warn("cannot set whether unit may start", "unit", e.name, "error", err)
	}
}

func (l *loop) install(e *entry) error {
	e.noteTakeOver()
	w, old := e.facts.Want, l.record(e)
	if len(w.Shipped) > 0 || old != nil && len(old.Shipped)+len(old.Content.Secrets) > 0 {
		l.needsResolve = true // What it lets go of may be free for another copy, or to be cleaned up.
	}
	err := l.store.Install(install.Record{Content: w.Content, Extra: w.Extra, Shipped: w.Shipped, Generated: w.Generated, Progress: e.step.Progress})
	e.facts.Intact = err == nil
	if err != nil {
		e.filesStale = true
		return err
	}
	if old == nil || old.Content.Version != w.Content.Version {
		e.installedAt = time.Now()
	}
	if old != nil && old.Content.Hash != w.Content.Hash && !w.Content.Start {
		l.monitor.BeginRun(e.name) // Whoever makes the next start, how the last one ended says nothing of it.
	}
	if old != nil && old.Content.Hash != w.Content.Hash && w.Past == decide.Returning {
		l.pardonDependents(e.name)
	}
	// The next pass begins to watch the files, so that the start does not wait for that.
	l.files.pathChanged(e.name)
	l.log.Info("installed unit", "unit", e.name, "commit", w.Commit, "reason", e.step.Why)
	return nil
}

// pardonDependents gives a fresh start to the copies that require a unit which is being rolled back, directly or not.
// They would otherwise sit out their backoff, and their failures would count against the version that returns.
func (l *loop) pardonDependents(unit string) {
	reached := []string{unit}
	for i := 0; i < len(reached); i++ {
		for _, e := range l.sorted {
			r := l.record(e)
			if !r.HasFiles() || !r.Content.Start || slices.Contains(reached, e.name) || !r.Content.Requires(reached[i]) {
				continue
			}
			reached = append(reached, e.name)
			if r.Content.IsOneshot() {
				continue // Whether a job runs again is not for its neighbours to say.
			}
			progress := r.Progress
			progress.Failures, progress.Crashes = 0, 0
			l.store.Note(e.name, progress)
			e.step.Retries.Reset()
			e.pardons++
		}
	}
}

func (l *loop) remove(e *entry) error {
	e.noteDisplacement()
	e.facts.Intact = false
	l.needsResolve = true
	return l.store.Remove(e.name)
}

func (l *loop) forget(e *entry) error {
	if err := l.store.Forget(e.name); err != nil {
		return err
	}
	l.needsResolve = true
	l.log.Info("removed unit", "unit", e.name)
	return nil
}

// cleanUp gives back the paths and deletes the secrets that no copy needs any more.
// It comes after the installations, so that a path which passes from one copy to another is not restored in between.
// It fails only if systemd does not answer.
func (l *loop) cleanUp(ctx context.Context) error {
	shuttingDown := false
	if len(l.store.Holders()) > 0 {
		var err error
		if shuttingDown, err = l.conn.ShuttingDown(ctx); err != nil {
			return err
		}
	}
	l.needsCleanup = false
	// A shutdown removes every copy, but the next boot may need their files before stewardd runs.
	var giveBackErr error
	if !shuttingDown {
		giveBackErr = l.giveBack()
	}
	var secrets []manifest.Secret
	for _, e := range l.sorted {
		if e.facts.Want.Installable() {
			secrets = append(secrets, e.facts.Want.Content.Secrets...)
		}
	}
	pruneErr := l.store.PruneSecrets(secrets)

	err := errors.Join(giveBackErr, pruneErr)
	if err == nil {
		l.lastCleanupError = ""
		return nil
	}
	if err.Error() != l.lastCleanupError {
		l.log.Warn("cannot clear up after units; trying on", "error", err)
	}
	l.lastCleanupError = err.Error()
	l.resolveAt = time.Now().Add(troubleDelay)
	return nil
}

func (l *loop) giveBack() error {
	paths, err := l.store.GiveBack(l.stillWantsPath)
	for _, path := range paths {
		l.log.Info("gave back path", "path", path, "reason", "no unit ships a file to it any more")
	}
	return err
}

func (l *loop) logDisplaced() {
	for _, d := range l.store.TakeDisplaced() {
		l.log.Warn("set a file aside", "path", d.Path, "copy", d.KeptAt, "reason", "the host changed a path that a unit ships to")
	}
}

// stillWantsPath reports whether a copy ships to a path, or may do so once its content is at hand.
func (l *loop) stillWantsPath(name, path string) bool {
	e := l.entries[name]
	if e == nil || e.facts.Want == nil {
		return false
	}
	w := e.facts.Want
	return w.Content == nil || slices.ContainsFunc(w.Shipped, func(f manifest.Shipped) bool { return f.Path == path })
}
