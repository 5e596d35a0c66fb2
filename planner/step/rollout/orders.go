package rollout

import (
	"cmp"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// orders gives each copy of an unfinished rollout its version for this step.
func (r rollout) orders(in Input, commits *commits) map[*model.Target]Order {
	orders := make(map[*model.Target]Order, len(r.copies))
	for _, p := range r.copies {
		if p.InPlace() {
			orders[p.Target] = r.waitingOrder(p)
		} else {
			orders[p.Target] = r.arrivalOrder(p, commits)
		}
	}
	for _, s := range r.admit(in.Budgets) {
		listed := s.has(func(p participant) bool { return in.Listings.Has(p.Unit, p.On) })
		for _, p := range s {
			order := orders[p.Target]
			if listed {
				order.Draining = true
			} else if r.lags(p) {
				order = r.updateOrder(p)
			}
			orders[p.Target] = order
		}
	}
	for _, p := range r.copies {
		order := orders[p.Target]
		order.Behind = r.whyBehind(p, order)
		orders[p.Target] = order
	}
	return orders
}

// waitingOrder is for a running copy whose turn it is not.
func (r rollout) waitingOrder(p participant) Order {
	order := Order{Version: p.Current.Version, Restart: p.Current.Restart, Trial: p.trial}
	if r.Phase.Failed() && !p.On.Reachable() {
		// The machine must not come back to the version that failed.
		order.Version, _ = r.goal(p)
	}
	return order
}

// updateOrder is for a running copy whose turn has come.
func (r rollout) updateOrder(p participant) Order {
	order := Order{Trial: p.trial}
	order.Version, order.Restart = r.goal(p)
	if !p.trial.OnTrial() {
		order.Trial = record.Trial{Previous: new(p.Current.Version), WasUnhealthy: p.On.Broken(p.Unit)}
	}
	return order
}

// arrivalOrder is for a copy that is new on its machine.
func (r rollout) arrivalOrder(p participant, commits *commits) Order {
	order := Unconstrained(p.Target)
	good, found := r.lastGoodVersion(p, commits)
	switch {
	case !found && p.Spec.Rollback == manifest.RollbackAlways:
		order.Blocked = &record.Reason{Code: record.NoGoodVersion, Commit: r.Good}
	case !found:
	case r.Phase == record.Rolling && good.Hash != p.Head.Hash:
		order.Trial = record.Trial{Previous: &good}
	default:
		order.Version = good
	}
	return order
}

// lastGoodVersion finds a version that is known to work for a copy that is new on its machine: the one
// that it had elsewhere, or the last good commit's.
func (r rollout) lastGoodVersion(p participant, commits *commits) (version record.Version, found bool) {
	known := lastKnownCopy(p)
	version = known.Version
	if known.OnTrial() && p.Spec.Rollback == manifest.RollbackAlways {
		version = *known.Previous
	}
	commit := cmp.Or(version.Commit, r.Good)
	repo := commits.at(commit)
	if spec := repo.Unit(p.Unit); spec != nil {
		return model.VersionOf(repo.Render(spec, p.On.Merged), commit), true
	}
	// The commit is not at hand. The machine will say so if it cannot get that version either.
	return version, version.Hash != ""
}

// lastKnownCopy is what the copy's own machine has of it, or else what another has had. It is the
// zero value if there is neither.
func lastKnownCopy(p participant) record.Copy {
	neverRan := p.Current.Phase == record.Prepare && p.Current.Hash == p.Head.Hash && p.Spec.Rollback == manifest.RollbackAlways
	if p.Current.Phase != record.Absent && !neverRan {
		return p.Current
	}
	for _, c := range p.Copies {
		if c.Phase != record.Prepare {
			return *c.Copy
		}
	}
	return record.Copy{}
}

func (r rollout) whyBehind(p participant, order Order) *record.Reason {
	outdated := order.Version.Hash != p.Head.Hash
	owesRestart := p.InPlace() && r.restartOf(p) > order.Restart
	switch {
	case r.Phase.Failed() && outdated:
		return &record.Reason{Code: record.Quarantined}
	case !r.Phase.Failed() && (outdated || owesRestart):
		return &record.Reason{Code: record.AwaitsTurnToUpdate}
	}
	return nil
}

// finalOrders are the orders of a rollout that ends. Its copies get the accepted version, except those
// whose machines could not take part while it is unproven, or cannot take it at all. They have a
// rollout of their own when their machines are back.
func (r rollout) finalOrders() map[*model.Target]Order {
	orders := map[*model.Target]Order{}
	for _, p := range r.copies {
		missedCanary := !p.On.Reachable() && r.Phase == record.Canary
		if p.InPlace() && p.Current.Hash != p.Head.Hash && (missedCanary || !p.On.Frozen.IsZero()) {
			behind := record.Reason{Code: record.MachineCannotUpdate}.Because(p.On.Frozen)
			orders[p.Target] = Order{Version: p.Current.Version, Restart: p.Current.Restart, Behind: &behind}
		}
	}
	return orders
}
