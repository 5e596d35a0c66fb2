package rollout

import "steward/internal/record"

// A last good version can stop working, as when its program has been removed or a schema has moved on.
// A rollback must then not take down the copies that work.

// failsAfterReturn reports whether a copy that was healthy before the rollout is back at that version, and is unhealthy.
func (p participant) failsAfterReturn() bool {
	return p.Reachable() && p.trial.Counts() && !p.changed() && !p.updated() && p.health == record.Unhealthy
}

// sparedByStall reports whether a copy works at the failed version, and stays there because going back might break it.
func (r rollout) sparedByStall(p participant) bool {
	return r.rollbackStalled && p.changed() && p.serving() && p.health == record.Healthy && !keepsCrashing(p.reported)
}
