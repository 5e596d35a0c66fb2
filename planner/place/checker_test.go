package place_test

import (
	"fmt"
	"path"
	"slices"

	"steward/manifest"
	"steward/planner/place"
)

// checker judges a plan by the documented rules, the slow and obvious way. It shares no code with the planner.
type checker struct {
	in     place.Input
	plan   place.Plan
	active []*manifest.Unit
	on     map[string][]*manifest.Unit // by machine
	// brought has the on-demand units by machine, which no other field has.
	brought map[string][]*manifest.Unit
}

func newChecker(in place.Input, plan place.Plan) *checker {
	c := &checker{in: in, plan: plan, on: map[string][]*manifest.Unit{}, brought: map[string][]*manifest.Unit{}}
	for _, u := range in.Units {
		if u.State != manifest.Inactive && !u.Use.OnDemand {
			c.active = append(c.active, u)
		}
	}
	for _, p := range plan.Placements {
		if p.Spec.Use.OnDemand {
			c.brought[p.Machine] = append(c.brought[p.Machine], p.Spec)
		} else {
			c.on[p.Machine] = append(c.on[p.Machine], p.Spec)
		}
	}
	return c
}

// check says which constraint a plan breaks, or which unit it leaves out without need or reason.
func check(in place.Input, plan place.Plan) error {
	c := newChecker(in, plan)
	for _, u := range in.Units {
		if u.Use.OnDemand {
			if err := c.checkOnDemand(u); err != nil {
				return err
			}
			continue
		}
		copies := 0
		for _, m := range in.Machines {
			if slices.Contains(c.on[m.Name], u) {
				copies++
				if broken := c.broken(u, m); broken != "" {
					return fmt.Errorf("%s on %s breaks: %s", u.Name, m.Name, broken)
				}
			}
		}
		switch {
		case copies > 1 && !u.Global, copies > 0 && u.State == manifest.Inactive:
			return fmt.Errorf("%s has %d copies", u.Name, copies)
		case u.State == manifest.Inactive:
			continue
		case (copies == 0) != listed(plan.Unplaced, u) && (!u.Global || copies == 0):
			return fmt.Errorf("%s has %d copies, and the unplaced are %v", u.Name, copies, plan.Unplaced)
		}
		for _, m := range in.Machines {
			if (u.Global || copies == 0) && !slices.Contains(c.on[m.Name], u) && c.fits(u, m) && !c.inCycleWithUnplaced(u) {
				return fmt.Errorf("%s is left out, but fits on %s", u.Name, m.Name)
			}
		}
	}
	return nil
}

// checkOnDemand requires a unit on exactly the live machines where another brings it, and that lack one of their own.
func (c *checker) checkOnDemand(u *manifest.Unit) error {
	for _, m := range c.in.Machines {
		isNeeded := slices.ContainsFunc(slices.Concat(c.on[m.Name], c.brought[m.Name]), func(user *manifest.Unit) bool { return slices.Contains(user.Brings, u.Name) })
		isOpen := !m.Lost && m.Closed.IsZero() || c.ran(u, m)
		if want := isNeeded && isOpen && !slices.Contains(m.Foreign, u.NameOn(m.Name)); slices.Contains(c.brought[m.Name], u) != want {
			return fmt.Errorf("that %s is on %s should be %v", u.Name, m.Name, want)
		}
	}
	return nil
}

// targets lists the units that some links lead to.
func targets(links []manifest.Link) (names []string) {
	for _, link := range links {
		names = append(names, link.Target)
	}
	return names
}

func listed(reasons []place.Outcome, u *manifest.Unit) bool {
	return slices.ContainsFunc(reasons, func(r place.Outcome) bool { return r.Unit == u.Name && !r.Reason.IsZero() })
}

func (c *checker) ran(u *manifest.Unit, m place.Machine) bool {
	return slices.ContainsFunc(c.in.Current, func(now place.Current) bool { return now.Unit == u.NameOn(m.Name) && now.Machine == m.Name })
}

// broken names a constraint that a placed copy breaks. Only one that stays for its data, and says so, may break any.
func (c *checker) broken(u *manifest.Unit, m place.Machine) string {
	ran := c.ran(u, m)
	if ran && listed(c.plan.Stays, u) {
		if !slices.ContainsFunc(c.on[m.Name], func(v *manifest.Unit) bool { return v.Failover == manifest.Manual && c.ran(v, m) }) {
			return "it stays without a manual unit"
		}
		return ""
	}
	others := slices.DeleteFunc(slices.Clone(c.on[m.Name]), func(v *manifest.Unit) bool { return v == u })
	// Of two that may not be together, it is enough that one says so.
	rivals := slices.DeleteFunc(slices.Clone(others), func(v *manifest.Unit) bool { return ran && listed(c.plan.Stays, v) && u.Failover == manifest.Manual })
	switch {
	case !suits(u, m, ran):
		return "the machine does not suit it"
	case m.Lost && !u.Global && !slices.ContainsFunc(c.in.Current, func(now place.Current) bool { return now.Machine == m.Name && now.Held }):
		return "the machine is lost"
	case slices.ContainsFunc(rivals, func(v *manifest.Unit) bool { return conflict(u, v) }):
		return "a conflict"
	case !c.accompanied(u, others):
		return "a principal is missing"
	case ran && !m.InDoubt.IsZero():
		return ""
	case ran:
		others = slices.DeleteFunc(others, func(v *manifest.Unit) bool { return listed(c.plan.Stays, v) })
	}
	if !hasRoom(u, m, others) {
		return "capacity"
	}
	return ""
}

// fits reports whether a unit could join a machine as the plan leaves it.
func (c *checker) fits(u *manifest.Unit, m place.Machine) bool {
	others := c.on[m.Name]
	if !u.Global { // globals give way, unless something follows them
		others = slices.DeleteFunc(slices.Clone(others), func(v *manifest.Unit) bool {
			return v.Global && conflict(u, v) && !slices.ContainsFunc(c.on[m.Name], func(f *manifest.Unit) bool { return follows(f, v) })
		})
	}
	return suits(u, m, false) && hasRoom(u, m, others) && c.accompanied(u, others) &&
		!slices.ContainsFunc(others, func(v *manifest.Unit) bool { return conflict(u, v) })
}

func suits(u *manifest.Unit, m place.Machine, ran bool) bool {
	pinHolds := u.MachineID == "" || u.MachineID == m.Name || u.MachineID == m.ID || m.ID != "" && u.MachineID == m.ID[:8]
	pinUnknown := m.ID == "" && !m.InDoubt.IsZero()
	hasRole := len(u.Roles) == 0 || slices.ContainsFunc(m.Metadata.Roles(), func(role string) bool { return slices.Contains(u.Roles, role) })
	switch {
	case !pinHolds && (!ran || !pinUnknown),
		!u.TakeOver && slices.Contains(m.Foreign, u.NameOn(m.Name)),
		!u.Global && m.State == manifest.Drained:
		return false
	case ran:
		return !m.InDoubt.IsZero() || hasRole && u.MachineMetadata.Match(m.Metadata)
	}
	return !m.Lost && m.Closed.IsZero() && m.InDoubt.IsZero() && (u.Global || m.State != manifest.Cordoned) &&
		hasRole && u.MachineMetadata.Match(m.Metadata) && u.PlacementMetadata.Match(m.Metadata)
}

func hasRoom(u *manifest.Unit, m place.Machine, others []*manifest.Unit) bool {
	for resource, used := range u.Resources {
		capacity, known := m.Capacity[resource]
		if used == 0 || !known && (resource == "memory" || resource == "cpu") {
			continue
		}
		for _, v := range others {
			used += v.Resources[resource]
		}
		if used > capacity {
			return false
		}
	}
	return true
}

func names(globs []string, u *manifest.Unit) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, u.Name)
		return matched
	})
}

func conflict(u, v *manifest.Unit) bool {
	return u != v && (names(u.Conflicts, v) || names(u.Replaces, v) || names(v.Conflicts, u) || names(v.Replaces, u) || names(targets(u.Rivals), v))
}

func follows(u, v *manifest.Unit) bool {
	return u != v && (names(u.MachineOf, v) || names(u.MachineOfAll, v) || names(targets(u.Ties), v))
}

func (c *checker) accompanied(u *manifest.Unit, others []*manifest.Unit) bool {
	for i, glob := range slices.Concat(u.MachineOf, u.MachineOfAll, targets(u.Ties)) {
		exist, here := 0, 0
		for _, v := range c.active {
			if v != u && names([]string{glob}, v) {
				exist++
				if slices.Contains(others, v) {
					here++
				}
			}
		}
		onlyItself := exist == 0 && names([]string{glob}, u)
		if !onlyItself && (here == 0 || i >= len(u.MachineOf) && here < exist) {
			return false
		}
	}
	return true
}

// hasTie reports whether one unit must be beside that very other one.
func (c *checker) hasTie(u, v *manifest.Unit) bool {
	meansOnlyV := func(glob string) bool {
		return names([]string{glob}, v) && !slices.ContainsFunc(c.active, func(w *manifest.Unit) bool { return w != v && names([]string{glob}, w) })
	}
	return !u.Global && !v.Global && (names(u.MachineOfAll, v) || names(targets(u.Ties), v) || slices.ContainsFunc(u.MachineOf, meansOnlyV))
}

// reachable lists a unit and all that some relation leads to from it.
func (c *checker) reachable(first *manifest.Unit, related func(u, v *manifest.Unit) bool) []*manifest.Unit {
	found := []*manifest.Unit{first}
	for i := 0; i < len(found); i++ {
		for _, v := range c.active {
			if !slices.Contains(found, v) && related(found[i], v) {
				found = append(found, v)
			}
		}
	}
	return found
}

// inCycleWithUnplaced reports whether a unit's ties lead to another that is unplaced, and back. Such
// units are placed all or none, even if a manual unit of the cycle stays where it is.
func (c *checker) inCycleWithUnplaced(u *manifest.Unit) bool {
	return slices.ContainsFunc(c.reachable(u, c.hasTie), func(v *manifest.Unit) bool {
		return v != u && listed(c.plan.Unplaced, v) && slices.Contains(c.reachable(v, c.hasTie), u)
	})
}
