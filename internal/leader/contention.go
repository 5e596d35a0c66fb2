package leader

import (
	"errors"
	"maps"
	"slices"
	"time"

	"steward/internal/cluster"
	"steward/internal/record"
	"steward/internal/wake"
)

// toleratedConflicts is how many plans in a row may fail by chance.
const toleratedConflicts = 2

// A contention is a run of plans whose writes have failed because the store had changed. The zero value is none.
//
// A joined host can change its machine's record, its runtime metadata and, by asking for a fetch, the intent.
// Some of the leader's writes rest on those, and share a transaction with the other machines' assignments.
// So a host that changed them faster than the leader plans could keep every plan from being written.
type contention struct {
	conflicts int
	// since is the revision that the first of those plans was made from.
	since int64
}

// after returns the contention once the plan that was made from a state has been sent, with some result.
func (c contention) after(state *record.State, result error) contention {
	switch {
	case !errors.Is(result, cluster.ErrConflict):
		return contention{}
	case c.conflicts == 0:
		return contention{conflicts: 1, since: state.Revision}
	}
	return contention{conflicts: c.conflicts + 1, since: c.since}
}

// avoid returns a decision less the writes that a joined host may be making fail, which the next one tries again.
// The remaining writes are safe without them.
func (c contention) avoid(state *record.State, d Decision, now time.Time) Decision {
	if c.conflicts < toleratedConflicts || len(state.Enrolments) == 0 {
		return d
	}
	hasChanged := func(key record.Key) bool { return state.Modified[key] > c.since }
	isRestless := func(name string) bool {
		return state.IsEnrolled(name) && (hasChanged(record.MachineKind.Of(name)) || hasChanged(record.OverrideKind.Of(name)))
	}
	changes := &d.Changes
	changes.Assignments = slices.DeleteFunc(slices.Clone(changes.Assignments), func(w record.Write) bool { return isRestless(w.Machine) })
	changes.Forget = slices.DeleteFunc(slices.Clone(changes.Forget), isRestless)
	changes.Overrides = maps.Clone(changes.Overrides)
	maps.DeleteFunc(changes.Overrides, func(name string, _ record.Override) bool { return isRestless(name) })
	// A request that stayed in the intent would be met again by the next plan, so that a job ran twice.
	isMetOnce := len(state.Intent.Restarts)+len(state.Intent.Promotions) > 0
	if hasChanged(record.IntentKey) && !isMetOnce {
		changes.Intent = nil
	}
	again := wake.Deadline{At: d.WakeAt}
	again.NoLaterThan(now.Add(RetryPause))
	d.WakeAt = again.At
	return d
}
