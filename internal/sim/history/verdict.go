package history

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"steward/internal/record"
)

// Wait is one run of `stewardd wait`.
type Wait struct {
	// Succeeded says that it exited with 0. Said is what it printed.
	Succeeded, TimedOut bool
	Said                string
	// Accepted says that its commit was the accepted one, and Survey is how things stood, when it ended.
	Accepted bool
	Survey   Survey
}

// trouble is something that a commit asks for, and that does not run.
type trouble struct {
	// The machine is empty unless the trouble is that of one copy of a global.
	record.CopyID
	kind string
	// has and wants are the copy's, so that a unit which is edited and fails again has another trouble.
	has, wants string
	// on is the copy's machine, whose overlays and metadata are part of what it has.
	on string
	// doubtful says that the manual lets steward see it either way.
	doubtful bool
}

func (t trouble) String() string { return fmt.Sprintf("%s %s is %s", t.Unit, t.Machine, t.kind) }

const (
	unplaced = "unplaced"
	behind   = "without the version that Git has"
)

// troubles lists what docs/verdict.md calls trouble.
func (s Survey) troubles() []trouble {
	var troubles []trouble
	for _, name := range slices.Sorted(maps.Keys(s.Families)) {
		family := s.Families[name]
		for _, unit := range family.Units {
			if len(s.copiesOf(unit)) == 0 && !family.OnDemand {
				troubles = append(troubles, trouble{CopyID: record.CopyID{Unit: unit}, kind: unplaced})
				if s.mayBeKeptBack(name) {
					troubles = append(troubles, trouble{CopyID: record.CopyID{Unit: unit}, kind: "perhaps placed, and waiting", doubtful: true})
				}
			} else if family.MayLackRoom {
				troubles = append(troubles, trouble{CopyID: record.CopyID{Unit: unit}, kind: "perhaps short of room", doubtful: true})
			}
		}
	}
	for _, id := range s.Unfit {
		c, isThere := s.find(id)
		if s.family(id.Unit).Global || len(s.copiesOf(id.Unit)) == 0 || isThere && c.Has != c.Wants {
			troubles = append(troubles, trouble{CopyID: id, kind: "perhaps blocked", doubtful: true})
		}
	}
	for _, c := range s.Copies {
		t := trouble{CopyID: c.CopyID, kind: string(c.Condition), on: c.Machine, has: c.Has, wants: c.Wants, doubtful: c.Condition == Shaky}
		if !s.family(c.Unit).Global {
			t.Machine = ""
		}
		if c.Condition == Failed || c.Condition == Shaky || c.Condition == Skipped && !s.servesSomewhere(c.Unit) {
			troubles = append(troubles, t)
		}
		for _, name := range s.family(c.Unit).Brings[c.Unit] {
			id := record.CopyID{Unit: name, Machine: c.Machine}
			if _, isThere := s.find(id); !isThere && s.family(name).OnDemand {
				troubles = append(troubles, trouble{CopyID: id, kind: "perhaps kept back", doubtful: true})
			}
		}
		if c.Has != c.Wants && s.wants(c.Unit) {
			t.kind, t.doubtful = behind, false
			troubles = append(troubles, t)
		}
	}
	return troubles
}

// longestHealthDeadline is the most that a simulated unit has to become healthy.
const longestHealthDeadline = 20 * time.Second

// verdictIsTrue checks that `wait` exits with 0 exactly when the commit is accepted, and has left no trouble
// that was not there before.
func verdictIsTrue(h *History, r *Release) error {
	for _, w := range r.Waits {
		if err := h.judge(r, w); err != nil {
			return fmt.Errorf("at %.3f wait said %q, %w", w.Survey.At.Seconds(), w.Said, err)
		}
	}
	return nil
}

func (h *History) judge(r *Release, w Wait) error {
	switch {
	case !w.Accepted && w.Succeeded:
		return fmt.Errorf("although the commit is not accepted")
	case !w.Accepted:
		return nil
	}
	older := r.Before.troubles()
	// excuse is a trouble that may count against the commit, and fault one that must.
	var excuse, fault *trouble
	for _, t := range w.Survey.troubles() {
		// A change that was kept back may have been tried, and have been rolled back, since.
		triedAgain := slices.ContainsFunc(h.Updates, func(u Update) bool { return r.spans(u.At) && familyOf(u.Unit) == familyOf(t.Unit) })
		// Its machine may also have refused it, once the unit that failed with it was removed.
		released := t.kind == behind && slices.ContainsFunc(older, func(o trouble) bool { return o.kind == behind && !w.Survey.wants(o.Unit) })
		// What an operator's restart breaks fails a wait while it lasts, and that restart may have had no verdict at the push.
		retried := slices.ContainsFunc(h.Runs, func(run Run) bool {
			return run.Unit == t.Unit && run.EndedBy == Restarted && run.To < r.Before.At && run.To > r.Before.At-longestHealthDeadline
		})
		if t.doubtful || triedAgain || released || retried || !slices.Contains(older, t) {
			excuse = &t
		}
		if !t.doubtful && !slices.ContainsFunc(older, t.mayContinue) && !h.wasQuarantined(r, t) {
			fault = &t
		}
	}
	switch {
	case !w.Succeeded && excuse == nil && !r.asksForWhatIsBlocked(w.Survey):
		return fmt.Errorf("although there is no new trouble; from before there is %v", older)
	case w.Succeeded && fault != nil:
		return fmt.Errorf("although %s", fault)
	}
	for _, c := range w.Survey.Copies {
		if w.Succeeded && r.Before.allSound() && excuse == nil && (c.Condition == Changing || !w.Survey.wants(c.Unit)) {
			return fmt.Errorf("although %s on %s is still starting, changing or leaving", c.Unit, c.Machine)
		}
	}
	return nil
}

// asksForWhatIsBlocked reports whether a commit's plan has a move that cannot be made, since some machine cannot take
// the unit, or since another copy of it has failed. So it does for a start that the plan could not be sure of.
func (r *Release) asksForWhatIsBlocked(s Survey) bool {
	return slices.ContainsFunc(r.Plan.Changes, func(p PlannedChange) bool {
		_, isThere := s.find(p.CopyID)
		unfit := slices.ContainsFunc(s.Unfit, func(id record.CopyID) bool { return id.Unit == p.Unit })
		return p.Action == Moves && (unfit || !isThere && !s.sound(familyOf(p.Unit))) || p.Action == Starts && !isThere && r.Unforeseeable
	})
}

// wasQuarantined reports whether a copy lacks its version because its family had failed before it was last left with no place.
func (h *History) wasQuarantined(r *Release, t trouble) bool {
	family := familyOf(t.Unit)
	for _, earlier := range slices.Backward(h.Releases[:slices.Index(h.Releases, r)]) {
		if len(earlier.Before.copiesOf(family)) > 0 {
			return t.kind == behind && len(r.Before.copiesOf(t.Unit)) == 0 && !earlier.Before.sound(family)
		}
	}
	return false
}

// mayContinue reports whether a trouble can be taken for an older one. A family's failed update keeps its
// other copies back, also those that are added later.
func (t trouble) mayContinue(older trouble) bool {
	switch {
	case familyOf(t.Unit) != familyOf(older.Unit):
		return false
	case older.kind == unplaced:
		return t.Unit == older.Unit && t.kind == unplaced
	case t.kind == string(Failed) && older.kind == string(Failed) && t.CopyID == older.CopyID:
		return t.has == older.has || t.on != older.on
	}
	return true
}

// staysFailed checks that a commit whose update was rolled back still fails once a later commit has taken it back.
func staysFailed(h *History) error {
	for i, r := range h.Releases {
		if r.Earlier == nil || !r.Earlier.Succeeded {
			continue
		}
		earlier := h.Releases[i-1]
		for _, c := range earlier.After.Copies {
			later, stays := r.After.find(c.CopyID)
			wasRolledBack := c.Has != c.Wants && len(earlier.Before.copiesOf(c.Unit)) > 0 && earlier.Before.allSound() && len(earlier.After.Unfit) == 0
			if wasRolledBack && stays && later.Wants == c.Has && r.After.allSound() {
				return fmt.Errorf("%s: wait said %q of %s, whose change to %s never ran", r, r.Earlier.Said, earlier, c.Unit)
			}
		}
	}
	return nil
}
