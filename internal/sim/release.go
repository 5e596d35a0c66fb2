package sim

import (
	"slices"
	"strings"
	"time"

	"steward/internal/sim/history"
	"steward/internal/sim/worktree"
	"steward/internal/view"
	"steward/planner/step/model"
)

const (
	// waitTimeout is the default of `stewardd wait --timeout`.
	waitTimeout = 10 * time.Minute
	// restFor outlasts the longest HealthDeadline= and the slowest stop, so that a leader which has written
	// nothing for so long has nothing under way.
	restFor = 25 * time.Second
)

// releases makes some changes in a calm cluster, each once the one before it has had its effect. A bad one
// is not always mended before the next.
func (w *world) releases() {
	if w.chance(15) {
		loseKey(w)
	}
	for range 1 + w.random.IntN(12) {
		if w.chance(12) {
			w.releaseCommand()
		} else {
			w.releaseCommit()
		}
	}
}

// beginRelease notes how things stand before a change.
func (w *world) beginRelease() *history.Release {
	w.runFor(time.Millisecond)
	r := &history.Release{Before: w.survey()}
	w.history.Releases = append(w.history.Releases, r)
	return r
}

func (w *world) releaseCommand() {
	r := w.beginRelease()
	pick(w, moveUnit, moveUnit, restartUnit, setPool, setPool, setTier)(w)
	w.rest()
	r.After = w.survey()
}

// releaseCommit previews one commit, pushes it, and waits for it.
func (w *world) releaseCommit() {
	r, base := w.beginRelease(), w.accepted()
	w.publish(w.drawRelease())
	tip := w.git.tip()
	r.Commit, r.Invalid, r.Approved = tip.ID, tip.Repo == nil, w.git.approves(base.ID)
	r.Shared = isSharedChange(base.tree, tip.tree)
	r.Unforeseeable = w.addsForeignName(base, tip) || w.hasQuarantineWithoutCopies(r.Before) || w.hasVersionTooNewForAHost()
	if !r.Invalid {
		r.Plan = w.plan()
	}
	w.sync()

	r.Held = w.wait(r, tip) == view.Held
	if r.Held && w.chance(50) {
		r.Approved = true
		approve(w)
		w.runFor(time.Second)
		w.wait(r, tip)
	}
	r.Applied = w.accepted() == tip
	w.rest()
	r.Settled = w.survey()
	if w.chance(60) && w.fireTriggers() {
		w.rest()
	}
	w.wait(r, tip)
	r.After = w.survey()
	w.waitForEarlier(r)
}

// drawRelease draws what people do next. After a commit that has failed, that is often to take it back.
func (w *world) drawRelease() draft {
	inTrouble := w.author.Faulty() || w.accepted() != w.git.tip()
	switch way := w.random.IntN(100); {
	case inTrouble && way < 30, way < 3:
		return w.revert()
	case inTrouble && way < 55:
		w.author.Mend()
		return draft{mustRead(w.author.Tree), "mend"}
	case inTrouble && way < 65:
		return w.draw(w.author.Comment)
	case way < 70 && way >= 67:
		return w.slip()
	}
	return w.draw(pick(w, w.anyEdit, w.anyEdit, w.anyEdit, w.anyEdit, w.anyEdit, w.anyEdit, w.anyEdit, w.addUnit, w.author.Drain, w.author.RemoveUnits))
}

// isSharedChange reports whether two trees differ in one setting, in a file that is no unit's own. A selector is
// none, because to gain a setting and to lose it are two changes. Nor is a setting that some units have from
// another file, since for them it is nothing new.
func isSharedChange(base, next worktree.Tree) bool {
	keys := slices.DeleteFunc(base.Diff(next), worktree.Key.IsComment)
	return len(keys) == 1 && keys[0].IsShared() && !keys[0].IsSelector() && !base.Repeats(keys[0]) && !next.Repeats(keys[0])
}

// addsForeignName reports whether a commit has a new unit whose name some host has a unit of.
func (w *world) addsForeignName(base, next *commit) bool {
	isNew := func(name string) bool { return base.Repo.Unit(name) == nil && next.Repo.Unit(name) != nil }
	return slices.ContainsFunc(w.hosts, func(h *host) bool { return slices.ContainsFunc(h.foreign, isNew) })
}

// hasQuarantineWithoutCopies reports whether a family whose update has failed runs nowhere. What comes back of it
// depends on its last good commit, which no plan reads.
func (w *world) hasQuarantineWithoutCopies(s history.Survey) bool {
	for family, r := range w.store.state.Rollouts {
		isOfFamily := func(c history.Copy) bool { return model.FamilyOf(c.Unit) == family }
		if r.Phase.Failed() && !slices.ContainsFunc(s.Copies, isOfFamily) {
			return true
		}
	}
	return false
}

// wait is `stewardd wait`. It notes the exit status, and how things stand at that moment.
func (w *world) wait(r *history.Release, c *commit) view.Verdict {
	var p view.Progress
	seen := int64(0)
	for end := w.elapsed + waitTimeout; w.elapsed < end; w.runFor(w.between(100*time.Millisecond, lookEvery)) {
		if revision := w.store.state.Revision; revision != seen {
			seen = revision
			p = w.progress(c)
		}
		if p.Outcome == view.AwaitingPromotion {
			w.lookAndPromote(r)
			p, seen = view.Progress{}, 0
		}
		if p.Outcome != "" {
			break
		}
	}
	said := string(p.Outcome) + ": " + strings.Join(p.Details, "; ")
	w.logf("wait", "%.7s %s", c.ID, said)
	r.Waits = append(r.Waits, history.Wait{
		Succeeded: p.Outcome == view.Live, TimedOut: p.Outcome == "", Said: said, Accepted: w.accepted() == c, Survey: w.survey(),
	})
	return p.Outcome
}

// waitForEarlier asks again about the commit of the release before, now that another has come on top of it.
func (w *world) waitForEarlier(r *history.Release) {
	releases := w.history.Releases
	if len(releases) < 2 {
		return
	}
	earlier := releases[len(releases)-2]
	if earlier.Applied && r.Applied && earlier.Before.At > w.history.Round().From && w.git.tip().includes(earlier.Commit) {
		p := w.progress(w.git.at(earlier.Commit))
		r.Earlier = &history.Wait{Succeeded: p.Outcome == view.Live, TimedOut: p.Outcome == "", Said: string(p.Outcome) + ": " + strings.Join(p.Details, "; ")}
	}
}

// rest lets time pass until the leader has nothing more to do. Copies that keep crashing can keep it busy for ever.
func (w *world) rest() {
	began := w.elapsed
	for w.elapsed < began+5*time.Minute {
		quiet := restFor
		w.eachUnit(func(_ *host, u *unit) {
			if u.fate == crashesLate {
				quiet = restFor + 2*lateCrash
			}
		})
		left := max(began, w.store.planned) + quiet - w.elapsed
		if left <= 0 && w.awaitsPromotion() && w.promote() {
			left = time.Second
		}
		if left <= 0 {
			return
		}
		w.runFor(left)
	}
}

// fireTriggers has every timer and socket start its service, and reports whether there is any.
func (w *world) fireTriggers() bool {
	found := false
	w.dueAt = w.now()
	w.eachUnit(func(h *host, u *unit) {
		if u.triggers() != "" {
			found = true
			w.logf(h.name, "%s fires", u.Name)
			h.systemd.fire(u)
		}
	})
	return found
}

// hasVersionTooNewForAHost reports whether a copy runs at a commit which uses an option that not every host knows.
func (w *world) hasVersionTooNewForAHost() bool {
	if !slices.ContainsFunc(w.hosts, func(h *host) bool { return !h.upgraded }) {
		return false
	}
	for _, a := range w.store.read().Assignments {
		for _, c := range a.Copies {
			if c.Commit != "" && slices.Contains(w.git.find(c.Commit).Needs, futureOption) {
				return true
			}
		}
	}
	return false
}
