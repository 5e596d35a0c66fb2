package view

import (
	"maps"
	"slices"

	"steward/internal/record"
	"steward/internal/words"
	"steward/manifest"
	"steward/manifest/template"
	"steward/manifest/unitfile"
	"steward/planner/step/model"
)

// Drain follows a machine's drain. It is complete once the machine is safe to reboot.
func (v *View) Drain(machine string) Effect {
	switch {
	case !v.State.Maintenance.IsDrained(machine):
		return Effect{}.with(Incomplete, record.Reason{Code: record.DrainEnded, Machine: machine})
	case v.State.Head.Recovering:
		return Effect{}.with("", record.Reason{Code: record.StoreRecovering})
	}
	d := v.newDrain(machine)
	awaited := slices.Concat(d.unfinishedMoves(), d.unfinishedRuns(), d.staleConsumers(), d.thinFamilies(), d.quorum())
	if reason := v.unwritten(); !reason.IsZero() {
		awaited = append(awaited, reason)
	}
	if len(awaited) > 0 {
		return Effect{}.with("", awaited...)
	}

	fenced := d.fencedOut()
	e := Effect{Copies: d.notes(), Interrupted: slices.Concat(d.interrupted(), fenced)}
	lost := d.lastToServe()
	if placeless := slices.Concat(lost, d.lacksPlace()); len(placeless) > 0 && d.awaitsAnotherMachine() {
		return Effect{}.with("", placeless...)
	}
	switch {
	case len(lost) == 0 && len(fenced) > 0:
		return e.with(Complete, record.Reason{Code: record.TooFewServers, Machine: machine})
	case len(lost) == 0:
		return e.with(Complete)
	}
	return e.with(Incomplete, lost...)
}

// drain is a cluster as it bears on one machine's reboot.
type drain struct {
	*View
	machine string
	// staying are the copies that belong on the machine in spite of its drain, and moving those on their way from it, at either end.
	staying, moving []Copy
	// elsewhere has the other machines' copies, by family.
	elsewhere map[string][]Copy
	// consumers are the copies with Discover= that run on other machines.
	consumers []consumer
	// stays says why placement leaves units where they would not belong.
	stays map[string]record.Reason
}

type consumer struct {
	assignedCopy
	row Copy
}

func (v *View) newDrain(machine string) drain {
	d := drain{View: v, machine: machine, elsewhere: map[string][]Copy{}, stays: map[string]record.Reason{}}
	for _, stay := range v.Next.Plan.Stays {
		d.stays[stay.Unit] = stay.Reason
	}
	belongs := map[string]bool{}
	for _, p := range v.Next.Plan.Placements {
		belongs[p.Unit] = belongs[p.Unit] || p.Machine == machine
	}
	assigned := map[record.CopyID]assignedCopy{}
	for _, c := range v.assigned() {
		assigned[record.CopyID{Unit: c.Unit, Machine: c.on.Host.Name}] = c
	}
	for _, c := range v.Copies() {
		held := assigned[c.id()]
		wasBroken := c.condition().Final() && !held.ReplacesRunning // It will be no better for waiting.
		switch {
		case c.Machine == machine && belongs[c.Unit]:
			d.staying = append(d.staying, c)
		case c.Machine == machine, held.MovingFrom == machine && !held.Stopped && !wasBroken:
			d.moving = append(d.moving, c)
		}
		if c.Machine == machine {
			continue
		}
		d.elsewhere[v.family(c.Unit)] = append(d.elsewhere[v.family(c.Unit)], c)
		if len(held.Discover) > 0 && c.State == record.Running {
			d.consumers = append(d.consumers, consumer{held, c})
		}
	}
	return d
}

// unfinishedMoves lists the copies that have yet to leave the machine, or to be healthy in their new places.
func (d drain) unfinishedMoves() []record.Reason {
	var reasons []record.Reason
	units := map[string]bool{}
	// The new copy says best what a move is waiting for.
	for _, isOld := range []bool{false, true} {
		for _, c := range d.moving {
			if isOld == (c.Machine == d.machine) {
				reasons = append(reasons, c.summary())
				units[c.Unit] = true
			}
		}
	}
	if len(units) == 0 {
		return nil
	}
	reasons[0] = record.Reason{Code: record.CopiesToMove, Count: len(units)}.Because(reasons[0])
	return reasons
}

// unfinishedRuns lists the runs that a reboot would cut short.
func (d drain) unfinishedRuns() (reasons []record.Reason) {
	for _, c := range d.staying {
		if c.State != record.Unknown && d.Repo.Unit(c.Unit).IsJob() && d.State.Reports[d.machine].Copy(c.Unit).RunUnderWay() {
			reasons = append(reasons, record.Reason{Code: record.AwaitsRun, Unit: c.Unit, Machine: d.machine})
		}
	}
	return reasons
}

// staleConsumers lists those that have yet to load a list which a staying copy may have left.
func (d drain) staleConsumers() (reasons []record.Reason) {
	for _, c := range d.consumers {
		awaitsTurn := c.Turn != record.NoTurn || c.row.Cause.Code == record.AwaitsTurnForAddresses || c.row.Cause.Code == record.AddressesStalled
		if !lags(c.on) && !c.on.Report.Copy(c.Unit).Stale && !awaitsTurn {
			continue
		}
		if i := slices.IndexFunc(d.staying, func(s Copy) bool { return c.discovers(s.Unit) }); i >= 0 {
			reasons = append(reasons, record.Reason{Code: record.StillListed, Unit: c.Unit, Machine: c.row.Machine, Value: d.staying[i].Unit})
		}
	}
	return reasons
}

func (c consumer) discovers(unit string) bool {
	return slices.ContainsFunc(c.Discover, func(glob string) bool { return unitfile.Match(glob, unit) })
}

// isGiven reports whether a copy's address is in one of the lists that the consumer is to use.
func (c consumer) isGiven(other Copy) bool {
	isOther := func(a template.Address) bool { return a.Unit == other.Unit && a.Machine == other.Machine }
	return slices.ContainsFunc(c.Discover, func(glob string) bool { return slices.ContainsFunc(c.on.Assignment.Addresses[glob], isOther) })
}

func (c Copy) serves() bool { return c.Health == record.Healthy && c.Active == "active" }

// services lists the staying copies that a reboot takes out of service.
func (d drain) services() []Copy {
	return slices.DeleteFunc(slices.Clone(d.staying), func(c Copy) bool {
		u := d.Repo.Unit(c.Unit)
		return !c.serves() || u.IsJob() || u.Use.OnDemand || u.Starts != "" && unitfile.KindOf(c.Unit) != unitfile.Socket
	})
}

// thinFamilies lists the families that have copies out of service already, and that a reboot would take beyond
// their MaxUnavailable=. A global counts only if it is discovered, since it may serve nothing but its own machine.
func (d drain) thinFamilies() (reasons []record.Reason) {
	here := map[string][]*manifest.Unit{}
	for _, c := range d.services() {
		u := d.Repo.Unit(c.Unit)
		if !u.Global || slices.ContainsFunc(d.consumers, func(other consumer) bool { return other.discovers(c.Unit) }) {
			here[u.Family()] = append(here[u.Family()], u)
		}
	}
	for _, family := range slices.Sorted(maps.Keys(here)) {
		spec, staying := here[family][0], len(here[family])
		serving, down := d.othersOf(spec)
		limit := model.Budget{Size: staying + serving + len(down)}.Limit(spec)
		if len(down) > 0 && (len(down)+staying > limit || serving == 0) {
			reasons = append(reasons, record.Reason{Code: record.TooFewWouldServe, Unit: family, Names: down})
		}
	}
	return reasons
}

// othersOf counts the copies of a unit's family that serve on other machines, and names those that should and do
// not. A global's copies on absent machines hold nothing up for as long as another serves.
func (d drain) othersOf(spec *manifest.Unit) (serving int, down []string) {
	var absent []string
	for _, c := range d.elsewhere[spec.Family()] {
		name := record.Selection(c.id()).String()
		switch {
		case c.serves():
			serving++
		case c.State == record.Loaded, c.State == record.Stopping:
		case spec.Global && c.State == record.Unknown:
			absent = append(absent, name)
		default:
			down = append(down, name)
		}
	}
	for _, u := range d.Next.Plan.Unplaced {
		if !spec.Global && d.family(u.Unit) == spec.Family() {
			down = append(down, u.Unit)
		}
	}
	if serving == 0 {
		down = append(down, absent...)
	}
	return serving, down
}

// costsQuorum reports whether the store cannot do without the machine, and names the other servers that are away.
func (d drain) costsQuorum() (costs bool, away []string) {
	servers := 0
	for i := range d.Cluster.Members {
		m := &d.Cluster.Members[i]
		if m.Server {
			servers++
		}
		if m.Server && m.Host.Name != d.machine && (!m.Alive || m.ShuttingDown()) {
			away = append(away, m.Host.Name)
		}
	}
	return d.State.Machines[d.machine].Server && servers-len(away)-1 <= servers/2, away
}

// quorum says whether the store needs the machine while other servers are away, since that passes.
func (d drain) quorum() []record.Reason {
	costs, away := d.costsQuorum()
	if !costs || len(away) == 0 {
		return nil
	}
	return []record.Reason{{Code: record.QuorumAtStake, Machine: d.machine, Names: away}}
}

// fencedOut names the units that other machines' guards stop if the store is down for as long as this one.
func (d drain) fencedOut() (units []string) {
	if costs, _ := d.costsQuorum(); !costs {
		return nil
	}
	for _, c := range d.assigned() {
		if c.on.Host.Name != d.machine && c.Fenced() && c.on.Report.Copy(c.Unit).Active == "active" {
			units = append(units, c.Unit)
		}
	}
	return slices.Compact(units)
}

// lastToServe lists the copies that consumers still send requests to, and that would have moved if they had had
// a place. Those that Git ties to their machine, as globals and manual units, are meant to be down while it is.
func (d drain) lastToServe() (reasons []record.Reason) {
	for _, c := range d.services() {
		why := d.stays[c.Unit]
		if !isForLackOfPlace(why) {
			continue
		}
		if i := slices.IndexFunc(d.consumers, func(other consumer) bool { return other.isGiven(c) }); i >= 0 {
			reasons = append(reasons, record.Reason{Code: record.LastToServe, Unit: c.Unit, Value: d.consumers[i].Unit}.Because(why))
		}
	}
	return reasons
}

// lacksPlace lists the other services that a reboot would interrupt, and that would have moved if they had had a place.
func (d drain) lacksPlace() (reasons []record.Reason) {
	for _, c := range d.services() {
		if why := d.stays[c.Unit]; isForLackOfPlace(why) && !d.isListed(c) && !d.hasStandIn(c) {
			reasons = append(reasons, record.Reason{Code: record.NoneWouldServe, Unit: c.Unit}.Because(why))
		}
	}
	return reasons
}

func isForLackOfPlace(stay record.Reason) bool {
	return stay.Code == record.StaysForLackOfPlace || stay.Code == record.StaysWithUnit
}

// awaitsAnotherMachine reports whether one is away or drained too, and so may soon have a place for what stays.
func (d drain) awaitsAnotherMachine() bool {
	return len(d.State.Leases) < len(d.State.Machines) || len(d.State.Maintenance.Drains) > 1
}

// isListed reports whether a consumer on another machine is given a copy's address.
func (d drain) isListed(c Copy) bool {
	return slices.ContainsFunc(d.consumers, func(other consumer) bool { return other.isGiven(c) })
}

// hasStandIn reports whether another machine has a copy of the same family in service.
func (d drain) hasStandIn(c Copy) bool {
	return slices.ContainsFunc(d.elsewhere[d.family(c.Unit)], Copy.serves)
}

// interrupted names the services that nothing stands in for during a reboot.
func (d drain) interrupted() (units []string) {
	for _, c := range d.services() {
		if d.isListed(c) || !d.hasStandIn(c) {
			units = append(units, c.Unit)
		}
	}
	return units
}

// notes says why each staying copy does.
func (d drain) notes() (notes []CopyNote) {
	for _, c := range d.staying {
		why := d.stays[c.Unit]
		switch u := d.Repo.Unit(c.Unit); {
		case u.Use.OnDemand:
			why = record.Reason{Code: record.StaysOnDemand}
		case u.Global:
			why = record.Reason{Code: record.StaysAsGlobal}
		}
		notes = append(notes, CopyNote{c.id(), words.Of(why)})
	}
	return notes
}
