package step

import (
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// Nothing in a commit says that a unit has been renamed. So a one-copy unit that is added waits for every
// removed one that it resembles, as it would for a copy of its own.

// findRemoved lists the one-copy units' copies that may be running, and that the repository no longer wants.
func (w *work) findRemoved() []model.Held {
	var removed []model.Held
	for _, s := range w.sites {
		for i, c := range s.unwanted {
			spec := w.Repo.Unit(c.Unit)
			held := model.Held{Copy: &s.unwanted[i], On: s.Machine}
			// A removed unit's copy that was adopted has no token, and only its marks tell what it was.
			isOneCopy := c.Exclusive() || len(c.Marks) > 0
			if isOneCopy && (spec == nil || spec.State == manifest.Inactive) && !isDead(held) {
				removed = append(removed, held)
			}
		}
	}
	return removed
}

// isDead reports whether a copy is known not to run. The store never records that an unheard machine's copy
// is gone, since that gets no assignment.
func isDead(c model.Held) bool {
	return !c.On.MayRun(*c.Copy) || c.On.Unheard() && c.On.FencedOut(*c.Copy)
}

// isAdded reports whether a copy is a one-copy unit's first, and not one that moves or fails over. Those
// have run beside whatever has been removed since, so they are not its successors.
func (t *task) isAdded() bool {
	return exclusive(t.Spec) && !slices.ContainsFunc(t.Copies, func(c model.Held) bool {
		return c.Phase == record.Run || c.Phase == record.Prepare && !c.Added
	})
}

// resembles reports whether a task's unit shares a command line, a port or a store with a removed copy.
func (w *work) resembles(t *task, old model.Held) bool {
	sharesMark := func(v *record.Version) bool {
		return v != nil && slices.ContainsFunc(v.Marks, func(mark string) bool { return slices.Contains(t.Head.Marks, mark) })
	}
	sharesStore := func(h record.Holding) bool { return t.Spec.Uses(h.Store) }
	// A copy on trial may still be running its previous version.
	return sharesMark(&old.Version) || sharesMark(old.Previous) || slices.ContainsFunc(w.holdings.of(old.Unit, old.On.Name()), sharesStore)
}

// waitForPredecessors says which removed unit keeps an added one from starting. One that may never stop
// without an operator comes first.
func (w *work) waitForPredecessors(t *task) *wait {
	if len(w.removed) == 0 || !t.isAdded() {
		return nil
	}
	var first *wait
	for _, old := range w.removed {
		_, certain := old.On.FenceWait(*old.Copy)
		stuck := !old.On.Alive && !certain
		if (first == nil || stuck && !first.stuck) && w.resembles(t, old) {
			reason := record.Reason{Code: record.AwaitsPredecessor, Unit: old.Unit}.Because(old.On.AwaitedStop(*old.Copy))
			first = &wait{reason: reason, stuck: stuck}
		}
	}
	return first
}

// isAwaited reports whether an added unit cannot start until a removed copy has stopped.
func (w *work) isAwaited(old model.Held) bool {
	if !slices.ContainsFunc(w.removed, func(other model.Held) bool { return other.ID() == old.ID() }) {
		return false
	}
	for i := range w.tasks {
		if t := &w.tasks[i]; t.wait != nil && t.isAdded() && w.resembles(t, old) {
			return true
		}
	}
	return false
}
