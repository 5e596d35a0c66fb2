package rollout

import (
	"slices"
	"time"

	"steward/internal/record"
	"steward/planner/step/model"
)

// orders are what one rollout asks for in a step.
type orders struct {
	byTarget map[*model.Target]Order
	// draining are the copies that restart with its own.
	draining []model.Granted
}

// orders gives each copy of an unfinished rollout its version for this step.
func (r rollout) orders(in Input, commits *commits) orders {
	o := orders{byTarget: make(map[*model.Target]Order, len(r.copies))}
	for _, p := range r.copies {
		if p.InPlace() {
			o.byTarget[p.Target] = r.waitingOrder(p)
		} else {
			o.byTarget[p.Target] = r.arrivalOrder(p, commits)
		}
		if p.reported.Health == record.Undecided && !p.obstructed() {
			o.draining = append(o.draining, p.dependents...) // They may not have been stopped yet.
		}
	}
	for _, s := range r.admit(in) {
		dependents := r.takesDown(in, s)
		o.draining = append(o.draining, dependents...)
		listed := r.isListed(in, s, dependents) && !r.staysListed(s)
		for _, p := range s {
			order := o.byTarget[p.Target]
			if listed {
				order.Draining = true
			} else if r.lags(p) {
				order = r.updateOrder(p, r.restartedWith(in, s, p))
			}
			o.byTarget[p.Target] = order
		}
	}
	for _, p := range r.copies {
		o.byTarget[p.Target] = r.explained(p, o.byTarget[p.Target])
	}
	return o
}

// isListed reports whether some consumer still has the address of a copy that a slot's turn takes down. That
// includes the dependents which the commit has removed, and which are draining for their own stop.
func (r rollout) isListed(in Input, s slot, dependents []model.Granted) bool {
	isListed := func(g model.Granted) bool { return in.Listings.Has(g.Unit, g.On) }
	return slices.ContainsFunc(dependents, isListed) || s.has(func(p participant) bool {
		return isListed(p.granted()) || p.interrupts(r.goal(p)) && slices.ContainsFunc(in.Dependents.Removed(p.Unit, p.On), isListed)
	})
}

// waitingOrder is for a running copy whose turn it is not.
func (r rollout) waitingOrder(p participant) Order {
	order := Order{Version: p.Current.Version, Restart: p.Current.Restart, Trial: p.trial, Watch: p.watch}
	if r.Phase.Failed() && !p.Reachable() {
		// The machine must not come back to the version that failed.
		order.Version, _ = r.goal(p)
	}
	return order
}

// updateOrder is for a running copy whose turn has come.
func (r rollout) updateOrder(p participant, dependents []model.Granted) Order {
	var order Order
	order.Version, order.Restart = r.goal(p)
	order.Trial = p.nextTrial(order.Version)
	if order.Version.Same(p.Current.Version) {
		order.Watch = p.watch // A restart says nothing of the version.
	}
	if !p.Current.Same(*order.Trial.Previous) {
		order.Trial.RestartedWith = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.trial.RestartedWith, p.Current.RestartsWith))))
	}
	order.Trial.Dependents = nil
	for _, d := range slices.Concat(dependents, p.dependents) {
		// A rollback is to mend what the version broke. The next version is not to blame for it.
		awaited := r.Phase.Failed() || !d.On.Broken(d.Unit)
		if awaited && !slices.Contains(order.Trial.Dependents, d.Unit) {
			order.Trial.Dependents = append(order.Trial.Dependents, d.Unit)
		}
	}
	return order
}

// explained adds to an order why it is not for the accepted version, if it is not.
func (r rollout) explained(p participant, order Order) Order {
	outdated := !order.Version.Same(p.Head)
	owesRestart := p.InPlace() && r.restartOf(p) > order.Restart
	switch {
	case r.Phase.Failed() && outdated:
		order.Behind = &record.Reason{Code: record.Quarantined}
	case r.sparedByStall(p) && p.mayGoBack():
		order.Behind = &record.Reason{Code: record.RollbackStalled}
	case r.Phase.Failed():
	case outdated && p.Stopped():
		order.Behind = p.updatesAtStart()
	case outdated && p.AwaitsComparison && p.Reachable():
		order.Behind = &record.Reason{Code: record.AwaitsComparison}
	case outdated && p.Gate != nil && (r.heldBack == nil || !r.heldBack.failed):
		order.Behind = new(p.Gate.Reason())
	case outdated && r.Phase == record.AwaitingPromotion && !p.Reverts():
		order.Behind = r.awaitsPromotion()
	case outdated && r.heldBack != nil:
		order.Behind, order.Stuck = new(r.heldBack.reason()), r.heldBack.failed
	case outdated && !p.Awaits.IsZero():
		order.Behind, order.Stuck = &p.Awaits, p.Awaits.AwaitsNeighbour() || p.Awaits.LacksArtifact()
	case outdated && r.wasSkipped(p):
		order.Behind = &record.Reason{Code: record.PutBack}
	case outdated || owesRestart:
		order.Behind = &record.Reason{Code: record.AwaitsTurnToUpdate}
	}
	return order
}

func (p participant) updatesAtStart() *record.Reason {
	return &record.Reason{Code: record.UpdatesAtStart, Unit: p.Unit, Machine: p.On.Name()}
}

// finalOrders are the orders of a rollout that ends. Its copies get the accepted version, except those
// whose machines could not take part while it is unproven, or are known to run them with no stewardd: those go on
// serving, and would all restart together. Nor do those whose machines lack its artifacts, which could start nothing
// after a reboot. They have a rollout of their own when their machines are back. So do the stopped copies when
// they are started, since somebody may be working with their files.
func (r rollout) finalOrders(now time.Time) map[*model.Target]Order {
	orders := map[*model.Target]Order{}
	lacksArtifacts := r.machinesLackingArtifacts()
	for _, p := range r.copies {
		missedCanary := !p.Reachable() && r.Phase == record.Canary
		runsUnattended := !p.On.Alive && p.On.Departure == record.DaemonStopped
		obstacle := p.On.Frozen
		if p.On.Alive {
			obstacle = obstacle.Or(p.On.Report.Problem)
		}
		switch {
		case !p.InPlace():
		case !p.updated() && p.Stopped():
			orders[p.Target] = Order{Version: p.Current.Version, Restart: p.Current.Restart, Watch: p.watch, Behind: p.updatesAtStart()}
		case !p.updated() && (missedCanary || runsUnattended || lacksArtifacts[p.On] || !obstacle.IsZero()):
			behind := record.Reason{Code: record.MachineCannotUpdate}.Because(obstacle)
			orders[p.Target] = Order{Version: p.Current.Version, Restart: p.Current.Restart, Watch: p.watch, Behind: &behind}
		default:
			orders[p.Target] = Order{Version: p.Head, Restart: p.Current.Restart, Watch: p.finalWatch(now)}
		}
	}
	return orders
}
