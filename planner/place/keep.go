package place

import (
	"cmp"
	"slices"
)

// claim is a running copy's right to stay when not all fit. The least is the strongest.
type claim int

const (
	// claimWaived is that of a copy which runs well beside a rival. Of the two, the one that does not gives way.
	claimWaived claim = iota
	claimSticky
	claimGlobal
	claimReplacer
	claimPinned
	claimPlain
	// claimReturning is that of a unit which only has its data there. It displaces nothing that runs.
	claimReturning
)

func (u *unit) claimOn(m *machine) claim {
	switch {
	case u.waivesRivalOn(m):
		return claimWaived
	case u.sticky:
		return claimSticky
	case u.global:
		return claimGlobal
	case u.home != "":
		return claimReturning
	case len(u.replaces) > 0:
		return claimReplacer
	case u.machineID != "":
		return claimPinned
	}
	return claimPlain
}

// keepRunning puts back every running copy that may stay.
func (s *state) keepRunning() {
	residents := make([][]*unit, len(s.machines))
	for _, u := range s.units {
		if m := u.current; m != nil {
			residents[m.index] = append(residents[m.index], u)
		}
	}
	for _, m := range s.machines {
		s.keepOn(m, residents[m.index])
	}
}

// keepOn fills a machine with its globals and its residents, which are the other units that it has now,
// by name. The strongest claims come first.
func (s *state) keepOn(m *machine, residents []*unit) {
	running := slices.Concat(residents, slices.SortedFunc(slices.Values(m.currentGlobals), byName))
	slices.SortStableFunc(running, func(x, y *unit) int { return cmp.Compare(x.claimOn(m), y.claimOn(m)) })
	for _, u := range running {
		if u.global {
			s.keepGlobal(u, m, residents)
		} else {
			s.keepResident(u, m)
		}
	}
	s.evictOrphans(m)
}

// keepGlobal puts a global back if it fits. Its claim to resources is strong, but in a conflict it
// gives way to any resident that the machine could keep.
func (s *state) keepGlobal(global *unit, m *machine, residents []*unit) {
	givesWay := slices.ContainsFunc(residents, func(u *unit) bool {
		return global.givesWayTo(u) && !global.waives(u.Name, m) && !u.failsOver() && m.checkMachine(&u.constraints, staying).none()
	})
	if !givesWay && m.checkKeep(&global.constraints).none() {
		s.put(global, m)
	}
}

// keepResident puts a unit back if it may stay, and otherwise notes why it must move.
func (s *state) keepResident(u *unit, m *machine) {
	var o obstacle
	switch {
	case u.failsOver():
		o = obstacle{rule: ruleLost}
	case u.sticky:
	case !u.spared.IsZero():
		o = m.checkKeepAs(&u.constraints, spared)
	default:
		o = m.checkKeep(&u.constraints)
	}
	if o.found() {
		u.setCause(rejection{u, o}.whyNotOn(m))
		return
	}
	s.put(u, m)
}

// failsOver reports whether a running unit must leave its machine because that is lost.
func (u *unit) failsOver() bool { return u.current.Lost && !u.held }
