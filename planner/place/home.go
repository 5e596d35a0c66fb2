package place

import (
	"cmp"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/manifest"
)

// deposit is one holding, and the machine that has it.
type deposit struct {
	record.Holding
	// machine is a name, since the input may lack a machine that holds data.
	machine string
	// claimed is set once the plan has given it to another unit than its own.
	claimed bool
}

// compareDeposits puts the data that a unit would rather have first.
func compareDeposits(x, y *deposit) int {
	return cmp.Or(cmp.Compare(x.Standing.Rank(), y.Standing.Rank()), cmp.Compare(y.Since, x.Since),
		strings.Compare(x.machine, y.machine), strings.Compare(x.Unit, y.Unit), cmp.Compare(x.Store, y.Store))
}

// deposits indexes the data that no operator has released. Each of its lists has the best first.
type deposits struct {
	*state
	ofUnit, onMachine map[string][]*deposit
	// These have only the deposits that their own units no longer have: by the instance in the unit's name, by
	// store, and by each store that theirs lies within.
	ofInstance map[string][]*deposit
	at, within map[manifest.StoreID][]*deposit
	// inactive has the repository's units that are switched off, by name.
	inactive map[string]*manifest.Unit
}

func (s *state) indexDeposits(in Input) *deposits {
	d := &deposits{
		state: s, ofUnit: map[string][]*deposit{}, onMachine: map[string][]*deposit{}, ofInstance: map[string][]*deposit{},
		at: map[manifest.StoreID][]*deposit{}, within: map[manifest.StoreID][]*deposit{}, inactive: map[string]*manifest.Unit{},
	}
	var all []*deposit
	for name, holdings := range in.Holdings {
		for _, h := range holdings {
			if h.Standing != record.Released {
				all = append(all, &deposit{Holding: h, machine: name})
			}
		}
	}
	slices.SortFunc(all, compareDeposits)
	for _, dep := range all {
		d.ofUnit[dep.Unit] = append(d.ofUnit[dep.Unit], dep)
		d.onMachine[dep.machine] = append(d.onMachine[dep.machine], dep)
		if d.ownerOf(dep) != nil {
			continue
		}
		d.ofInstance[instanceOf(dep.Unit)] = append(d.ofInstance[instanceOf(dep.Unit)], dep)
		d.at[dep.Store] = append(d.at[dep.Store], dep)
		for outer := dep.Store.Parent(); outer != ""; outer = outer.Parent() {
			d.within[outer] = append(d.within[outer], dep)
		}
	}
	for _, spec := range in.Units {
		if spec.State == manifest.Inactive {
			d.inactive[spec.Name] = spec
		}
	}
	return d
}

// instanceOf returns what follows the @ in a unit's name. It is empty if there is none.
func instanceOf(name string) string {
	_, instance, _ := strings.Cut(name, "@")
	return instance
}

// ownerOf returns the active unit whose latest data a deposit is, or nil.
func (d *deposits) ownerOf(dep *deposit) *unit {
	if u := d.unitNamed[dep.Unit]; u != nil && dep.Standing == record.Latest && u.Uses(dep.Store) {
		return u
	}
	return nil
}

// findHomes sends each unit that is granted nowhere to its data, and tells each that must leave its machine
// where it has more.
func (s *state) findHomes(in Input) {
	if len(in.Holdings) == 0 {
		return
	}
	seekers := slices.DeleteFunc(slices.Clone(s.units), func(u *unit) bool { return !u.seeksData() })
	if len(seekers) == 0 {
		return
	}
	d := s.indexDeposits(in)
	// Where instances share a directory's name, a renamed one gets the data of the same instance.
	for _, find := range []func(*unit) *deposit{d.own, d.ofSameInstance, d.spare} {
		seekers = slices.DeleteFunc(seekers, func(u *unit) bool {
			found := find(u)
			if found != nil {
				d.send(u, found)
			}
			return found != nil
		})
	}
	s.redirectWaiting(in.Moves)
}

// seeksData reports whether a unit has state, and may be about to start on another machine than it runs on.
func (u *unit) seeksData() bool {
	if u.global || !u.HasState() {
		return false
	}
	if u.current == nil || u.ungranted {
		return true
	}
	if u.next != nil || u.Failover == manifest.Manual {
		return false
	}
	return u.failsOver() || u.current.checkMachine(&u.constraints, staying).found()
}

// own finds the best data that a unit has left itself.
func (d *deposits) own(u *unit) *deposit {
	for _, dep := range d.ofUnit[u.Name] {
		if !u.Uses(dep.Store) {
			continue
		}
		if dep.Standing == record.Latest && u.latest == "" {
			u.latest = dep.machine
		}
		if d.serves(dep, u) && (dep.Standing == record.Latest || !d.isTaken(dep, u)) {
			return dep
		}
	}
	return nil
}

// ofSameInstance finds the best spare data that an instance of the same name has left.
func (d *deposits) ofSameInstance(u *unit) *deposit {
	if u.Template == "" {
		return nil
	}
	return d.bestSpare(u, d.ofInstance[instanceOf(u.Name)])
}

// spare finds the best spare data in any of a unit's stores.
func (d *deposits) spare(u *unit) *deposit {
	var lists [][]*deposit
	for _, store := range u.Stores {
		lists = append(lists, d.within[store.ID])
		for id := store.ID; id != ""; id = id.Parent() {
			lists = append(lists, d.at[id])
		}
	}
	return d.bestSpare(u, lists...)
}

// bestSpare finds, in some lists, the best data that a unit could use and that no other unit has.
func (d *deposits) bestSpare(u *unit, lists ...[]*deposit) *deposit {
	var best *deposit
	for _, list := range lists {
		i := slices.IndexFunc(list, func(dep *deposit) bool {
			return !dep.claimed && u.Uses(dep.Store) && d.serves(dep, u) && !d.isTaken(dep, u)
		})
		if i >= 0 && (best == nil || compareDeposits(list[i], best) < 0) {
			best = list[i]
		}
	}
	return best
}

// serves reports whether a unit could go to some data: at once, or if it is manual by waiting for it.
func (d *deposits) serves(dep *deposit, u *unit) bool {
	m := d.machineNamed[dep.machine]
	switch {
	case u.isPinnedAwayFrom(dep.machine, m):
		return false
	case u.Failover == manifest.Manual:
		return true
	}
	return m != nil && !m.Lost && !m.closed && m.checkMachine(&u.constraints, staying).none()
}

// isPinnedAwayFrom reports whether the unit, or one that it must be beside, has a MachineID= that is not the named
// machine. That is nil if the input lacks it. A follower's pin does not count, since the unit can run without that.
func (u *unit) isPinnedAwayFrom(name string, m *machine) bool {
	return slices.ContainsFunc(u.withPrincipals(), func(u *unit) bool {
		if m == nil {
			return u.machineID != "" && u.machineID != name
		}
		return m.isRepinned(&u.selectors)
	})
}

// withPrincipals lists a unit and all that its ties lead to.
func (u *unit) withPrincipals() []*unit {
	units := []*unit{u}
	for i := 0; i < len(units); i++ {
		for _, principal := range units[i].ties {
			if !slices.Contains(units, principal) {
				units = append(units, principal)
			}
		}
	}
	return units
}

// isTaken reports whether a unit outside u's group has that machine's copy of the store. An inactive unit
// keeps its data only from the other instances of its template. To any other unit it is as good as removed.
func (d *deposits) isTaken(dep *deposit, u *unit) bool {
	if m := d.machineNamed[dep.machine]; m != nil && slices.ContainsFunc(m.currentGlobals, func(g *unit) bool { return g.Uses(dep.Store) }) {
		return true
	}
	return slices.ContainsFunc(d.onMachine[dep.machine], func(other *deposit) bool {
		if other.Standing != record.Latest || !u.Uses(other.Store) {
			return false
		}
		if owner := d.ownerOf(other); owner != nil {
			return owner.group != u.group
		}
		owner := d.inactive[other.Unit]
		return owner != nil && owner.Family() == u.Family() && owner.Uses(other.Store)
	})
}

// send has a unit count as being with its data, or as on its way there if it is granted elsewhere.
func (d *deposits) send(u *unit, found *deposit) {
	for _, dep := range d.onMachine[found.machine] {
		dep.claimed = dep.claimed || dep.Unit == found.Unit && u.Uses(dep.Store)
	}
	m := d.machineNamed[found.machine]
	if u.current != nil && !u.ungranted {
		u.next = m
		return
	}
	u.home, u.held, u.dataOn = found.machine, false, ""
	if u.current != m {
		u.next = u.current
	}
	u.current = m
	if m == nil || m.Lost || m.closed || u.ruledOut[m] != ruleNone {
		u.current, u.next = nil, nil
	}
	// The rest of its group must not start elsewhere first.
	for _, member := range u.group.units {
		switch {
		case member.current != nil, member.home != "" && member != u:
		case u.current == nil:
			member.dataOn = u.home
		case member.next == nil:
			member.next = m
		}
	}
}

// redirectWaiting makes an operator's moves of the groups that wait for their data. Those are on no machine,
// so the move only changes the one that they may go to.
func (s *state) redirectWaiting(moves []record.Move) {
	for _, move := range slices.SortedFunc(slices.Values(moves), compareMoves) {
		u := s.unitNamed[move.Unit]
		if u == nil || u.dataOn == "" || u.dataOn != move.From || s.machineNamed[move.To] == nil {
			continue
		}
		for _, member := range u.group.units {
			if member.dataOn == move.From {
				member.dataOn, member.movedByOperator = move.To, true
			}
		}
	}
}

// holdBackOrphans unplaces the manual units that would start beside their data, but without their principals.
func (s *state) holdBackOrphans() {
	for _, u := range s.units {
		if m := u.planned; u.isHome() && u.mustStay() && m.checkAffinity(u).found() {
			s.remove(u, m)
			u.dataOn = u.home
			s.evictOrphans(m)
		}
	}
}

// isHome reports whether the plan sends a unit that is granted nowhere to its data.
func (u *unit) isHome() bool { return u.home != "" && u.planned != nil && u.planned.Name == u.home }

// whyNotHome says why a unit that may go only to its data is not placed there. It is zero for any other unit.
func (s *state) whyNotHome(u *unit) record.Reason {
	if u.isPlaced() || u.home == "" || u.dataOn != u.home {
		return record.Reason{}
	}
	m := s.machineNamed[u.home]
	if m == nil || m.Lost {
		return record.Reason{Code: record.AwaitsData, Unit: u.Name, Machine: u.home}
	}
	rejected := s.tryOn(u.pendingGang(), m)
	if rejected.none() {
		return record.Reason{}
	}
	return record.Reason{Code: record.CannotJoinData, Unit: u.Name, Machine: u.home}.Because(rejected.specificReason(m))
}

// whyStartsHere says what its data has to do with where a unit that is granted nowhere is placed. It is zero
// if nothing, and for a unit that is sent there on purpose.
func (u *unit) whyStartsHere() record.Reason {
	left := cmp.Or(u.latest, u.home)
	switch {
	case u.planned == nil, u.movedByOperator, u.current != nil && u.home == "" && !u.ungranted:
	case left != "" && left != u.planned.Name && u.machineID == "":
		return record.Reason{Code: record.LeavesDataAway, Machine: left}
	case u.isHome():
		return record.Reason{Code: record.PlacedByData, Machine: u.home}
	}
	return record.Reason{}
}

// homes gives the machine with the data of each unit that is granted nowhere.
func (s *state) homes() map[string]string {
	homes := map[string]string{}
	for _, u := range s.units {
		if u.home != "" {
			homes[u.Name] = u.home
		}
	}
	return homes
}

// released lists the units with state that an operator, or a MachineID=, has sent to where the plan has them.
func (s *state) released() map[string]bool {
	released := map[string]bool{}
	for _, u := range s.units {
		if !u.isPlaced() || !u.HasState() {
			continue
		}
		isPinned := slices.ContainsFunc(u.group.units, func(member *unit) bool { return member.machineID != "" && member.planned == u.planned })
		if u.movedByOperator || isPinned {
			released[u.Name] = true
		}
	}
	return released
}
