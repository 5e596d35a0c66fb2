package step

import (
	"cmp"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// A machine that is shutting down is placed as the lost machine that it is about to be, so the hand-over
// makes exactly the moves that its departure would. Its copies stay granted until it has left: systemd
// has already queued their stops, and lets them run only when the hand-over ends.

// noteOutage marks the machines whose shutdown leaves too few servers for a leader. Their departure moves
// nothing, since nobody is left to see it, and so neither does their hand-over.
func noteOutage(machines []*model.Machine) {
	servers, staying := 0, 0
	for _, m := range machines {
		if m.Server {
			servers++
		}
		if m.Server && m.Alive && !m.ShuttingDown() {
			staying++
		}
	}
	if servers == 0 || staying > servers/2 {
		return
	}
	for _, m := range machines {
		m.LeavesWithStore = m.ShuttingDown()
	}
}

// outlastsShutdown reports whether a copy stays on a machine that is shutting down.
func outlastsShutdown(c model.Held, spec *manifest.Unit) bool {
	return c.On.LeavesWithStore || spec.Failover == manifest.Manual
}

// answerShutdown tells a machine whether the stage that it is in has anything left to wait for.
func (w *work) answerShutdown(s *site) record.ShutdownAnswer {
	if !s.ShuttingDown() {
		return record.ShutdownAnswer{}
	}
	awaited := func(c record.Copy) bool {
		if s.Shutdown == record.StartingSuccessors {
			return w.awaitsSuccessor(s, c)
		}
		return w.listings.Has(c.Unit, s.Machine)
	}
	return record.ShutdownAnswer{Stage: s.Shutdown, Done: !slices.ContainsFunc(s.Copies, awaited)}
}

// awaitsSuccessor reports whether a copy is serving, and its successor can be expected to become healthy
// while it does. That of a one-copy unit cannot, as it starts only after the stop.
func (w *work) awaitsSuccessor(s *site, c record.Copy) bool {
	serving := c.Phase == record.Run && s.Report.Copy(c.Unit).Serves()
	successor := w.byUnit[c.Unit]
	switch {
	case !serving, successor == nil, !overlaps(successor.Spec), !successor.On.Reachable():
		return false
	case successor.wait != nil:
		why := successor.wait.reason
		preparing := why.Code == record.AwaitsContent || why.Code == record.AwaitsFollower
		return preparing && !successor.On.Broken(cmp.Or(why.Unit, c.Unit))
	}
	return !successor.InPlace() || successor.Health() == record.Undecided && !successor.On.Broken(c.Unit)
}
