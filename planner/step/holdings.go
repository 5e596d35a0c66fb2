package step

import (
	"cmp"
	"maps"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// maxPastHoldings is how many holdings a machine's record keeps, beside the latest of the repository's units.
const maxPastHoldings = 1000

// holdings is what each machine holds, by name. Its lists are shared with the store's records, so they are
// replaced and never edited.
type holdings map[string]record.Holdings

// knownHoldings gathers what the cluster remembers. A machine's assignment repeats its record, so that the
// machine can tell a store that has lost both.
func (c *Cluster) knownHoldings(machines []*model.Machine) holdings {
	known := make(holdings, len(c.Holdings))
	maps.Copy(known, c.Holdings)
	for _, m := range machines {
		list := merged(merged(known[m.Name()], m.Assignment.Holdings), m.Report.Holdings)
		if list = c.withStartedUnseen(list, m); len(list) > 0 {
			known[m.Name()] = withoutUnstarted(list, m)
		}
	}
	return known
}

// withStartedUnseen gives back the holdings of the copies that were withdrawn as unstarted, and that their
// machine had started meanwhile. They date from the grant, so any later word on the same data stands.
func (c *Cluster) withStartedUnseen(list record.Holdings, m *model.Machine) record.Holdings {
	for _, unit := range m.Report.Started {
		held, _ := m.Assignment.Copy(unit)
		if spec := c.Repo.Unit(unit); spec != nil && held.MayLackData() && held.Phase.Withdrawn() {
			list = merged(list, holdingsOf(spec, held.Token).Sorted())
		}
	}
	return list
}

// holdingsOf is what a unit has on a machine once it has run there.
func holdingsOf(u *manifest.Unit, since int64) record.Holdings {
	standing := record.Latest
	if u.Global {
		standing = record.PerMachine
	}
	var list record.Holdings
	for _, store := range u.Stores {
		list = append(list, record.Holding{Unit: u.Name, Store: store.ID, Standing: standing, Since: since})
	}
	return list
}

// withoutUnstarted takes back the holdings that were noted at a grant which the machine could not act on.
func withoutUnstarted(list record.Holdings, m *model.Machine) record.Holdings {
	for _, c := range m.Copies {
		if neverStarted(m, c) {
			list = slices.DeleteFunc(slices.Clone(list), func(h record.Holding) bool { return h.Unit == c.Unit })
		}
	}
	return list
}

// neverStarted reports whether a copy is a manual unit's first, and its machine says that it cannot install it.
func neverStarted(m *model.Machine, c record.Copy) bool {
	if c.Phase != record.Run || !c.MayLackData() || slices.Contains(m.Report.Started, c.Unit) {
		return false
	}
	reported := m.Report.Copy(c.Unit)
	return reported.Hash == "" && (reported.State == record.Missing || reported.State == record.Blocked)
}

// merged has the later word of two lists on each holding.
func merged(a, b record.Holdings) record.Holdings {
	if len(b) == 0 || slices.Equal(a, b) {
		return a
	}
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, func(x, y record.Holding) int {
		return cmp.Or(record.CompareHoldings(x, y), cmp.Compare(y.Since, x.Since))
	})
	return slices.CompactFunc(all, func(x, y record.Holding) bool { return record.CompareHoldings(x, y) == 0 })
}

// of returns the holdings that one unit has on a machine.
func (h holdings) of(unit, machine string) record.Holdings {
	list := h[machine]
	first, _ := slices.BinarySearchFunc(list, record.Holding{Unit: unit}, record.CompareHoldings)
	end := first
	for end < len(list) && list[end].Unit == unit {
		end++
	}
	return list[first:end]
}

// covers reports whether a machine is known to have all a unit's stores in use.
func (h holdings) covers(u *manifest.Unit, machine string) bool {
	own := h.of(u.Name, machine)
	return !slices.ContainsFunc(u.Stores, func(s manifest.Store) bool {
		return !slices.ContainsFunc(own, func(held record.Holding) bool { return held.Store == s.ID && isInUse(held, u) })
	})
}

// isInUse reports whether a unit's holding stands as data that it runs on. What a unit had before it became a
// global stays its latest, in case that is reverted.
func isInUse(h record.Holding, u *manifest.Unit) bool {
	return h.Standing == record.Latest || h.Standing == record.PerMachine && u.Global
}

// noteHoldings brings the holdings up to date with the next assignments, which are in the order of the sites.
func (w *work) noteHoldings(next []record.Assignment) {
	assigned := make(map[*model.Machine]*record.Assignment, len(next))
	for i, s := range w.sites {
		assigned[s.Machine] = &next[i]
	}
	owners := map[string]*task{}
	additions := holdings{}
	add := func(u *manifest.Unit, machine string) {
		additions[machine] = append(additions[machine], holdingsOf(u, w.token())...)
	}
	for i := range w.tasks {
		t := &w.tasks[i]
		if !t.Spec.HasState() || !w.hasArrived(t, assigned) {
			continue
		}
		if !t.Spec.Global {
			owners[t.Unit] = t
		}
		if !w.holdings.covers(t.Spec, t.On.Name()) && !neverStarted(t.On, t.Current) {
			add(t.Spec, t.On.Name())
		}
	}
	for _, s := range w.sites {
		for _, c := range s.unwanted {
			if w.leavesUnnotedData(s.Machine, c) {
				add(w.Repo.Unit(c.Unit), s.Name())
			}
		}
	}
	for machine, added := range additions {
		w.holdings[machine] = merged(added.Sorted(), w.holdings[machine])
	}
	for machine, list := range w.holdings {
		w.holdings[machine] = w.trimmed(w.superseded(machine, list, owners))
	}
	for i, s := range w.sites {
		next[i].Holdings = w.holdings[s.Name()]
	}
}

// leavesUnnotedData reports whether a copy that is no longer wanted has state and no holding. An older leader has
// then granted it, and this one has not seen it settled.
func (w *work) leavesUnnotedData(m *model.Machine, c record.Copy) bool {
	spec := w.Repo.Unit(c.Unit)
	return spec != nil && spec.HasState() && c.Phase == record.Run && len(w.holdings.of(spec.Name, m.Name())) == 0 && !neverStarted(m, c)
}

// hasArrived reports whether a unit's data counts as being where the unit belongs: it is granted there, or an
// operator has sent it there and it is granted nowhere else.
func (w *work) hasArrived(t *task, assigned map[*model.Machine]*record.Assignment) bool {
	if t.wait == nil {
		return true
	}
	return w.plan.Released[t.Unit] && !slices.ContainsFunc(t.Copies, func(c model.Held) bool {
		next, _ := assigned[c.On].Copy(t.Unit)
		return next.Phase == record.Run
	})
}

// superseded lowers the standing of a machine's holdings whose units have arrived elsewhere. The holdings of
// units that had the same stores there before go the same way, so that an earlier name finds no stale data.
func (w *work) superseded(machine string, list record.Holdings, owners map[string]*task) record.Holdings {
	var departed []*task
	for _, h := range list {
		if t := owners[h.Unit]; t != nil && t.On.Name() != machine && h.Standing == record.Latest && t.Spec.Uses(h.Store) {
			departed = append(departed, t)
		}
	}
	if len(departed) == 0 {
		return list
	}
	var next record.Holdings
	for _, h := range list {
		i := slices.IndexFunc(departed, func(t *task) bool { return t.Unit == h.Unit && t.Spec.Uses(h.Store) })
		if i < 0 && w.byUnit[h.Unit] == nil {
			i = slices.IndexFunc(departed, func(t *task) bool { return t.Spec.Uses(h.Store) && w.succeeds(t, h) })
		}
		if i >= 0 && h.Standing == record.Latest {
			h.Standing, h.Since = record.Outdated, w.token()
			if w.plan.Released[departed[i].Unit] {
				h.Standing = record.Released
			}
		}
		next = append(next, h)
	}
	return next
}

// succeeds reports whether a task's unit may have taken over a holding: that of a unit which is removed or
// switched off, and is not another instance of its template.
func (w *work) succeeds(t *task, h record.Holding) bool {
	spec := w.Repo.Unit(h.Unit)
	return (spec == nil || spec.State == manifest.Inactive) && model.FamilyOf(h.Unit) != t.Spec.Family()
}

// trimmed drops what is worth least from a list with too many holdings of the past: released data, then
// outdated data, and of each kind the oldest.
func (w *work) trimmed(list record.Holdings) record.Holdings {
	if len(list) <= maxPastHoldings {
		return list
	}
	var present, past record.Holdings
	for _, h := range list {
		if spec := w.Repo.Unit(h.Unit); spec != nil && isInUse(h, spec) && spec.Uses(h.Store) {
			present = append(present, h)
		} else {
			past = append(past, h)
		}
	}
	if len(past) <= maxPastHoldings {
		return list
	}
	slices.SortStableFunc(past, func(x, y record.Holding) int {
		return cmp.Or(x.Standing.Rank()-y.Standing.Rank(), cmp.Compare(y.Since, x.Since))
	})
	return append(present, past[:maxPastHoldings]...).Sorted()
}

// changedHoldings returns the machines' records that differ from the stored ones.
func (w *work) changedHoldings() map[string]record.Holdings {
	changed := map[string]record.Holdings{}
	for machine, list := range w.holdings {
		if !slices.Equal(list, w.Holdings[machine]) {
			changed[machine] = list
		}
	}
	return changed
}
