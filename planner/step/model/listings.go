package model

import (
	"cmp"
	"slices"

	"steward/internal/record"
	"steward/manifest/unitfile"
)

// Listings says whose addresses the running copies with Discover= may still be using. A copy is
// neither stopped nor restarted on purpose while it is listed.
type Listings struct {
	// reloading has the lists of the consumers that reload them, and restarting those of the others.
	reloading, restarting lists
}

type lists struct {
	listed map[record.CopyID]bool
	// unconfirmed has the Discover= entries whose latest list some copy has yet to load. Any of their
	// matches may be in the list that it uses meanwhile.
	unconfirmed []string
	// discovered has all their Discover= entries.
	discovered []string
}

// ListingsOf gathers the listings. A consumer that is down, or whose machine is lost or shutting
// down, holds nothing up. Nor does one whose restart must wait for a copy that is draining, or that is
// unhealthy since its turn: either might be waiting for the listed copy.
func ListingsOf(machines []*Machine, dependents *Dependents, rollouts map[string]record.Rollout) Listings {
	l := Listings{lists{listed: map[record.CopyID]bool{}}, lists{listed: map[record.CopyID]bool{}}}
	var restarting []Held
	for _, m := range machines {
		for i, c := range m.Copies {
			switch {
			case len(c.Discover) == 0 || !m.Alive || m.ShuttingDown():
			case c.Phase == record.Leave:
				// It uses its last lists until it has stopped, and they are not known any more.
				l.reloading.unconfirmed = append(l.reloading.unconfirmed, c.Discover...)
			case c.Phase != record.Run || m.Report.Copy(c.Unit).State != record.Running:
			case c.RestartsForAddresses:
				restarting = append(restarting, Held{&m.Copies[i], m})
			default:
				l.reloading.add(m, c)
			}
		}
	}
	if len(restarting) == 0 {
		return l
	}
	heldUp := heldUpFamilies(machines, rollouts)
	isHeldUp := func(g Granted) bool { return heldUp[FamilyOf(g.Unit)] }
	for _, c := range restarting {
		if !heldUp[FamilyOf(c.Unit)] && !slices.ContainsFunc(dependents.Serving(c.Unit, c.On), isHeldUp) {
			l.restarting.add(c.On, *c.Copy)
		}
	}
	return l
}

// heldUpFamilies has the families whose next turn for addresses may be waiting for one of their own copies.
// One that is about to fail its rollout is not counted until then, since a rollback ends its trouble.
func heldUpFamilies(machines []*Machine, rollouts map[string]record.Rollout) map[string]bool {
	hasFailed := map[string]bool{}
	for _, r := range rollouts {
		for _, family := range r.Families {
			hasFailed[family] = r.Phase.Failed()
		}
	}
	families := map[string]bool{}
	for _, m := range machines {
		for _, c := range m.Copies {
			stalled := c.Turn != record.NoTurn && m.Health(c) == record.Unhealthy && (!c.Counts() || hasFailed[FamilyOf(c.Unit)])
			if (c.Draining || stalled) && c.Phase == record.Run && m.Alive {
				families[FamilyOf(c.Unit)] = true
			}
		}
	}
	return families
}

// FamilyOf names a copy's family, whether or not the repository still has its unit.
func FamilyOf(unit string) string { return cmp.Or(unitfile.TemplateOf(unit), unit) }

func (l *lists) add(m *Machine, c record.Copy) {
	loaded := m.ActedOn(m.Assignment.Serial) && !m.Report.Copy(c.Unit).Stale
	for _, glob := range c.Discover {
		for _, address := range m.Assignment.AddressesOf(c)[glob] {
			l.listed[record.CopyID{Unit: address.Unit, Machine: address.Machine}] = true
		}
		if !slices.Contains(l.discovered, glob) {
			l.discovered = append(l.discovered, glob)
		}
		if !loaded && !slices.Contains(l.unconfirmed, glob) {
			l.unconfirmed = append(l.unconfirmed, glob)
		}
	}
}

func (l lists) has(unit string, on *Machine) bool {
	return l.listed[record.CopyID{Unit: unit, Machine: on.Name()}] ||
		slices.ContainsFunc(l.unconfirmed, func(glob string) bool { return unitfile.Match(glob, unit) })
}

// Has reports whether some consumer may still send requests to a copy.
func (l Listings) Has(unit string, on *Machine) bool {
	return l.reloading.has(unit, on) || l.restarting.has(unit, on)
}

// HasAmongReloading is [Listings.Has] for the consumers that take a new list without a restart.
func (l Listings) HasAmongReloading(unit string, on *Machine) bool { return l.reloading.has(unit, on) }

// MayBeGivenToReloading reports whether a consumer that reloads discovers a unit, and so may get its address in this very step.
func (l Listings) MayBeGivenToReloading(unit string) bool {
	return slices.ContainsFunc(l.reloading.discovered, func(glob string) bool { return unitfile.Match(glob, unit) })
}
