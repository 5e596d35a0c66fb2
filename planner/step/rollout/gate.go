package rollout

import (
	"steward/internal/record"
	"steward/planner/step/model"
)

// keptByGate reports whether a gate has a copy run an earlier version, for which it needs a rollout.
func keptByGate(t *model.Target) bool { return t.Gate != nil && !t.Gate.First }

// versionBehindGate is what a running copy has until its gate opens. One that an earlier push has left unhealthy
// goes back meanwhile, as it would have without this one.
func (p participant) versionBehindGate() record.Version {
	if p.changed() && p.trial.Counts() && p.health == record.Unhealthy && p.mayGoBack() {
		return *p.trial.Previous
	}
	return p.Current.Version
}

// arrivalBehindGate is for a copy that is new on its machine, and may not have the accepted version. It starts at
// once with the last good one. That start answers any restart which the rollout still has on record.
func (r rollout) arrivalBehindGate(p participant, commits *commits) Order {
	good, found := r.lastGoodVersion(p, commits)
	if !found {
		return Order{Version: p.Head, Restart: p.Current.Restart, Blocked: new(p.Gate.Reason())}
	}
	return Order{Version: good, Restart: r.restartOf(p)}
}
