package step

import (
	"slices"

	"steward/internal/record"
	"steward/manifest/template"
	"steward/manifest/unitfile"
	"steward/planner/step/model"
)

// turns paces the restarts of copies that cannot reload their addresses. The package's doc has the table.
type turns struct {
	// underWay has the copies whose turns have begun and have not ended, each with its stage.
	underWay map[record.CopyID]record.Turn
	// stalled counts, by family, those of them that are unhealthy. They hold up further turns, but no update.
	stalled map[string]int
	// waits says why each copy that lacks its addresses, or has a turn, is not as it should be.
	waits []Wait
}

// findTurns notes the turns that are under way, and charges them to their budgets.
func (w *work) findTurns() {
	w.turns = turns{underWay: map[record.CopyID]record.Turn{}, stalled: map[string]int{}}
	for _, s := range w.sites {
		for _, c := range s.Copies {
			if c.Turn == record.NoTurn || c.Phase != record.Run || !s.Alive || s.KeepsStopped(c.Unit) {
				continue
			}
			spec := w.Repo.Unit(c.Unit)
			if spec == nil || turnIsOver(s.Machine, c) {
				continue
			}
			w.turns.underWay[record.CopyID{Unit: c.Unit, Machine: s.Name()}] = c.Turn
			if s.Health(c) == record.Unhealthy {
				w.turns.stalled[spec.Family()]++
			} else {
				w.budgets.Of(spec).Changing++
			}
		}
	}
}

// turnIsOver reports whether a copy is healthy after its restart. One that restarts only with another has no
// addresses to load, so it goes by all the machine's turns.
func turnIsOver(m *model.Machine, c record.Copy) bool {
	if c.Turn != record.Restarting || !m.ActedOn(m.Assignment.Serial) {
		return false
	}
	obstructed := func(unit string) bool { return model.ConditionOf(m.Report.Copy(unit)) == model.Obstructed }
	loading := func(other record.Copy) bool {
		return other.Turn == record.Restarting && m.Report.Copy(other.Unit).Stale && !obstructed(other.Unit)
	}
	return obstructed(c.Unit) || m.Health(c) == record.Healthy && !slices.ContainsFunc(m.Copies, loading)
}

// takeTurns decides which lists each copy of one machine gets, if it restarts for them. A turn that
// begins here takes its copy out of the other machines' lists in the next step.
func (w *work) takeTurns(s *site, next *record.Assignment) {
	withdrawing := map[string]bool{}
	for i := range next.Copies {
		c := &next.Copies[i]
		if !c.RestartsForAddresses || c.Phase != record.Run {
			continue
		}
		lists := w.listsFor(s, next, c, withdrawing)
		if !lists.Equal(listsOf(*c, next.Addresses)) {
			c.Addresses = lists
		}
	}
	for i := range next.Copies {
		c := &next.Copies[i]
		if c.Phase != record.Run || c.Turn == record.Withdrawing && !withdrawing[c.Unit] {
			c.Turn = record.NoTurn // The restart that it was for is not needed any more.
		}
		if c.Turn != record.NoTurn {
			w.turns.note(s, c.Unit, record.RestartsForAddresses)
		}
	}
}

// listsFor returns the lists that a copy is to use now. It takes the copy's turn a stage further if it
// may, together with those of its dependents, and notes in withdrawing which of them are in that stage.
func (w *work) listsFor(s *site, next *record.Assignment, c *record.Copy, withdrawing map[string]bool) record.Addresses {
	stored, known := s.Assignment.Copy(c.Unit)
	if !known || stored.Phase != record.Run {
		return listsOf(*c, next.Addresses)
	}
	inUse := listsOf(*c, s.Assignment.AddressesOf(stored))
	wanted := w.steadyLists(*c, withOwnAddress(listsOf(*c, next.Addresses), s.Machine, *c), inUse)
	spec := w.Repo.Unit(c.Unit)
	if !stored.Same(c.Version) && model.ConditionOf(s.Report.Copy(c.Unit)) == model.Obstructed {
		// It has loaded no list meanwhile, so it restarts even if it goes back to the version that it runs.
		c.Turn = record.Restarting
	}
	switch {
	case isProvingItsTurn(s.Machine, stored, *c):
		return inUse
	case wanted.Equal(inUse), losesNothing(s.Machine, stored, *c):
		return wanted
	case spec == nil || !s.Alive || s.ShuttingDown() || !s.Damage(record.ReportKind).IsZero():
		return inUse
	}

	group := append(w.dependents.Serving(c.Unit, s.Machine), model.Granted{Held: model.Held{Copy: c, On: s.Machine}, Spec: spec})
	if c.Turn == record.NoTurn {
		if w.turns.stalled[spec.Family()] > 0 {
			w.turns.note(s, c.Unit, record.AddressesStalled)
			return inUse
		}
		if !w.budgets.Spare(group) {
			w.turns.note(s, c.Unit, record.AwaitsTurnForAddresses)
			return inUse
		}
		w.budgets.Charge(group)
	}
	stage, lists := record.Restarting, wanted
	// This step's lists were made before the turn began, and have the address of a copy that has just become healthy.
	isListed := func(g model.Granted) bool {
		return w.listings.HasAmongReloading(g.Unit, g.On) || c.Turn == record.NoTurn && w.listings.MayBeGivenToReloading(g.Unit)
	}
	// A restart that has been ordered cannot be called off.
	if c.Turn != record.Restarting && slices.ContainsFunc(group, isListed) {
		stage, lists = record.Withdrawing, inUse
	}
	for _, g := range group {
		if i, found := slices.BinarySearchFunc(next.Copies, record.Copy{Unit: g.Unit}, byUnit); found && next.Copies[i].Phase == record.Run && next.Copies[i].Turn != record.Restarting {
			next.Copies[i].Turn = stage
			withdrawing[g.Unit] = stage == record.Withdrawing
		}
	}
	return lists
}

// isProvingItsTurn reports whether a copy is up again after its restart for addresses, and has no verdict yet. If each
// further change of a list restarted it meanwhile, it might never stay up for long enough.
func isProvingItsTurn(m *model.Machine, stored, next record.Copy) bool {
	reported := m.Report.Copy(next.Unit)
	isUnchanged := stored.Same(next.Version) && next.Restart <= stored.Restart
	isUp := reported.State == record.Running && !reported.Stale && reported.Health == record.Undecided
	return next.Turn == record.Restarting && isUnchanged && isUp
}

// losesNothing reports whether a copy can take other addresses without a turn, because it is not
// serving or is being restarted anyway.
func losesNothing(m *model.Machine, stored, next record.Copy) bool {
	if !stored.Same(next.Version) || next.Restart > stored.Restart || next.Stopped {
		return true
	}
	reported := m.Report.Copy(next.Unit)
	onItsWay := (next.OnTrial() || next.MovingFrom != "" || next.Turn == record.Restarting) && m.Health(stored) != record.Healthy
	down := m.Damage(record.ReportKind).IsZero() && reported.Active != "active" || m.Broken(next.Unit)
	return down || onItsWay && model.ConditionOf(reported) != model.Obstructed
}

// withOwnAddress adds to a copy's lists its own address, if only its turn keeps that out. To gain that address
// may be the cause of the turn, which would otherwise be called off, and begin again once the address was back.
func withOwnAddress(lists record.Addresses, m *model.Machine, c record.Copy) record.Addresses {
	if c.Turn != record.Withdrawing {
		return lists
	}
	c.Turn = record.NoTurn
	port, does := serves(m, c)
	own := template.Address{Unit: c.Unit, Machine: m.Name(), IP: m.Merged.Metadata["ip"], Port: port}
	for glob, list := range lists {
		i, listed := slices.BinarySearchFunc(list, own, byCopy)
		if does && own.IP != "" && !listed && unitfile.Match(glob, c.Unit) {
			lists[glob] = slices.Insert(slices.Clone(list), i, own)
		}
	}
	return lists
}

// steadyLists adds to a copy's lists the addresses that it uses and that are only out for a moment: those
// that have a turn, and those of its own family. Each restart would otherwise be the cause of the next.
func (w *work) steadyLists(c record.Copy, serving, inUse record.Addresses) record.Addresses {
	steady := record.Addresses{}
	for glob, list := range serving {
		steady[glob] = list
		if slices.Equal(list, inUse[glob]) {
			continue
		}
		for _, address := range inUse[glob] {
			if i, listed := slices.BinarySearchFunc(steady[glob], address, byCopy); !listed && w.comesBack(address, c) {
				steady[glob] = slices.Insert(slices.Clone(steady[glob]), i, address)
			}
		}
	}
	return steady
}

// comesBack reports whether an address that a consumer uses has left the lists for a restart in place.
func (w *work) comesBack(address template.Address, consumer record.Copy) bool {
	s := w.siteNamed[address.Machine]
	if s == nil || !s.Present() || s.ShuttingDown() || s.Merged.Metadata["ip"] != address.IP {
		return false
	}
	c, _ := record.FindCopy(s.Copies, address.Unit)
	if c.Phase != record.Run || c.Stopped || s.Health(c) == record.Unhealthy || s.Report.Copy(c.Unit).Skipped() {
		return false
	}
	return c.Turn != record.NoTurn || model.FamilyOf(c.Unit) == model.FamilyOf(consumer.Unit)
}

// listsOf picks a copy's own lists.
func listsOf(c record.Copy, all record.Addresses) record.Addresses {
	own := make(record.Addresses, len(c.Discover))
	for _, glob := range c.Discover {
		own[glob] = all[glob]
	}
	return own
}

func (t *turns) note(s *site, unit string, code record.Code) {
	id := record.CopyID{Unit: unit, Machine: s.Name()}
	t.waits = append(t.waits, Wait{CopyID: id, Reason: record.Reason{Code: code}, Stuck: code == record.AddressesStalled})
}
