package step

import (
	"slices"
	"time"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// writes works out every machine's next assignment, and returns those that differ from the stored ones.
// Those of unheard machines are withheld.
func (w *work) writes() (writes, withheld []record.Write) {
	next := make([]record.Assignment, len(w.sites))
	for i, s := range w.sites {
		next[i] = w.assign(s)
	}
	addAddresses(w.sites, next)
	w.noteHoldings(next)

	for i, s := range w.sites {
		w.takeTurns(s, &next[i])
		write := record.Write{Machine: s.Name(), Assignment: next[i]}
		switch {
		case s.Unheard():
			withheld = append(withheld, write)
		case !s.Assignment.Exists() || !s.Assignment.SameOrders(next[i]):
			dropExpiredWatches(write.Assignment.Copies, w.Now)
			writes = append(writes, write)
		}
	}
	return writes, withheld
}

// dropExpiredWatches is only for an assignment that is written anyway, so that an idle cluster writes nothing.
func dropExpiredWatches(copies []record.Copy, now time.Time) {
	for i := range copies {
		if !copies[i].Watch.InForce(now) {
			copies[i].Watch = nil
		}
	}
}

// assign works out one machine's next assignment, except for its addresses.
func (w *work) assign(s *site) record.Assignment {
	next := record.Assignment{
		Epoch: w.Head.Epoch, Serial: max(s.Assignment.Serial+1, w.Revision), Metadata: s.GivenMetadata(), Loss: s.Loss, Shutdown: w.answerShutdown(s),
		Copies: make([]record.Copy, 0, len(s.wanted)+len(s.unwanted)), Exclusions: w.nextExclusions(s), Comeback: s.Comeback, KnowsTies: true,
		Standby: w.plan.Standbys[s.Name()], StandbyCommits: w.standbyCommits(s),
	}
	for _, t := range s.wanted {
		var c record.Copy
		switch {
		case t.wait == nil:
			c = w.grant(t)
		case t.Current.Phase.Withdrawn():
			c = w.withdraw(s, t.Current, next.Serial)
		default:
			c = record.Copy{Unit: t.Unit, Version: t.order.Version, Phase: record.Prepare, MovingFrom: t.move.from, Added: t.isAdded()}
			c.Origins, c.ReplacesRunning = w.originsOf(t), t.replacesRunning()
			c.Unstarted = t.isUnstarted()
		}
		if c.Phase.NeedsContent() {
			c.Tolerates = t.tolerates()
		}
		next.Copies = append(next.Copies, c)
	}
	for _, c := range s.unwanted {
		next.Copies = append(next.Copies, w.withFinishing(s, c, w.withdraw(s, c, next.Serial)))
	}
	if len(s.unwanted) > 0 {
		s.dropStaleWatches(next.Copies)
		slices.SortFunc(next.Copies, byUnit)
	}
	w.markRestarts(s, next.Copies)
	w.markStops(s, next.Copies)
	return next
}

// markRestarts notes which of a machine's granted copies are out of the lists for the sake of a restart
// that is not their own update: a turn that goes on, or the update of a unit that they restart with.
func (w *work) markRestarts(s *site, copies []record.Copy) {
	for i := range copies {
		c := &copies[i]
		id := record.CopyID{Unit: c.Unit, Machine: s.Name()}
		c.Addresses, c.Turn = nil, w.turns.underWay[id]
		c.Draining = c.Draining || w.drainingDependents[id]
	}
}

// withdraw takes a copy that may not run on its machine one phase further, if it may go further now.
func (w *work) withdraw(s *site, c record.Copy, serial int64) record.Copy {
	if c.Phase == record.Run && s.ShuttingDown() || w.keptUntilResume(s, c) {
		return c
	}
	if c.Phase == record.Run && s.Alive {
		successor := w.byUnit[c.Unit]
		if successor != nil {
			c.MovingTo = successor.On.Name()
		}
		if successor != nil && !successor.relieves(s.Machine) || !w.whyKept(s, c).IsZero() {
			c.Draining = false
			return c
		}
		if w.listings.Has(c.Unit, s.Machine) {
			c.Draining = true
			return c
		}
	}
	c.Lingering = w.lingers(s, c)
	if c.Lingering {
		c.Phase = record.Run
		return c
	}
	if c.WithdrawnAt == 0 {
		c.Phase = record.Leave
		c.WithdrawnAt = serial
	}
	if s.FencedOut(c) {
		c.Phase = record.Gone
	}
	return c
}

// grant lets a copy run.
func (w *work) grant(t *task) record.Copy {
	c := record.Copy{
		Unit: t.Unit, Version: t.order.Version, Phase: record.Run, Port: t.port, Restart: t.order.Restart,
		Trial: t.order.Trial, Watch: t.order.Watch, Draining: t.order.Draining, MovingFrom: t.move.from, Resources: t.Spec.Resources,
	}
	c.Origins, c.ReplacesRunning = w.originsOf(t), t.replacesRunning()
	c.Job = w.jobOrders(t)
	c.Use, c.Waived = w.useFor(t), t.Current.Waived
	switch {
	case w.awaitsUpgrade(t), c.Use.OnDemand:
		return c
	case t.Spec.Use.OnDemand:
		c.Fencing = t.Current.Fencing // It runs on as the one-copy unit that it was.
		return c
	}
	c.Token = w.tokenFor(t)
	c.KilledWithin = killedWithin(t)
	if t.Spec.Failover == manifest.Manual {
		isHome := w.plan.Homes[t.Unit] == t.On.Name()
		c.HasLocalData = t.Current.HasLocalData || isHome || t.Current.Phase == record.Prepare || t.On.Report.Copy(t.Unit).Hash != ""
	}
	return c
}

// awaitsUpgrade reports whether a copy must be granted as an immediate one would be, although it is placed as
// a manual one. An older stewardd takes it for immediate, and its `wait` lasts for as long as the assignment
// differs from the one that it would write itself.
func (w *work) awaitsUpgrade(t *task) bool { return t.Spec.ManualAsReplica && w.hasOlderMachine }

// runsFirstRelease reports whether a machine's stewardd is the one that records no features.
func runsFirstRelease(m *model.Machine) bool {
	return len(m.Features) == 0 && m.Damage(record.MachineKind).IsZero()
}

// tokenFor keeps a running copy's fencing token, and gives a new grant a higher one.
func (w *work) tokenFor(t *task) int64 {
	switch {
	case !exclusive(t.Spec):
		return 0
	case t.InPlace() && t.Current.Exclusive():
		return t.Current.Token
	}
	return w.token()
}

// killedWithin is how long a granted copy can outlive its machine's guard, or 0 if it may outlive it for ever.
func killedWithin(t *task) time.Duration {
	next, m := t.order.Version, t.On
	if !m.Damage(record.ReportKind).IsZero() && t.InPlace() {
		return t.Current.KilledWithin // Its version cannot change meanwhile, so what was known still holds.
	}
	if !next.Fenced() || !m.Report.Fencing {
		return 0
	}
	// A machine binds fenced content before it starts it. What was running already is bound only once
	// the machine says so.
	fresh := !m.MayRun(t.Current)
	confirmed := t.Current.Hash == next.Hash && !t.Current.Use.OnDemand && m.ActedOn(m.Assignment.Serial) && m.Report.Copy(t.Unit).Confirms(t.Current.Version)
	switch {
	case fresh || confirmed:
		return next.Fence
	case t.Current.Bound():
		return max(t.Current.KilledWithin, next.Fence) // Either version may be the one that runs.
	}
	return 0
}
