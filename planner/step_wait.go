package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"steward/manifest"
)

// block finds, for each of one machine's new copies, what keeps it from starting yet.
func (h *handover) block(m *site) {
	var queue, free []*target
	for _, t := range m.wanted {
		if t.inPlace() {
			continue
		}
		inTheWay := h.inTheWay(t)
		t.blocked, t.cramped = cmp.Or(t.blocked, h.heldElsewhere(t), inTheWay), inTheWay != ""
		if t.blocked != "" {
			queue = append(queue, t)
		} else if len(t.spec.MachineOf)+len(t.spec.MachineOfAll) > 0 {
			free = append(free, t)
		}
	}
	for i := 0; i < len(queue); i++ {
		principal := queue[i]
		free = slices.DeleteFunc(free, func(t *target) bool {
			if !follows(t.spec, principal.name) || t.hasOtherPrincipal(principal.name) {
				return false
			}
			t.blocked, t.cramped = fmt.Sprintf("waiting for %s, which it follows", principal.name), principal.cramped
			t.stuck, queue = principal.stuck, append(queue, t)
			return true
		})
	}
}

// hasOtherPrincipal reports whether every glob by which a copy follows a unit has a match that runs on its machine.
func (t *target) hasOtherPrincipal(name string) bool {
	return !matchesAny(t.spec.MachineOfAll, name) && !slices.ContainsFunc(t.spec.MachineOf, func(glob string) bool {
		return manifest.Match(glob, name) && !slices.ContainsFunc(t.on.wanted, func(other *target) bool { return other.inPlace() && manifest.Match(glob, other.name) })
	})
}

// heldElsewhere says why a copy on another machine keeps this one from starting.
func (h *handover) heldElsewhere(t *target) string {
	if t.spec.Global {
		return ""
	}
	for _, c := range h.copies[t.name] {
		m := c.on
		switch {
		case m == t.on, c.Phase == Prepare, c.Phase == Gone, m.unheard() && m.fencedOut(*c.Copy):
		case c.Phase == Run && m.Alive && !t.holdsContent():
			return fmt.Sprintf("it stays on %s until %s holds its content", m.Host.Name, t.on.Host.Name)
		case c.Phase == Run && m.Alive && !t.admitted:
			if t.stuck = h.budgetOf(t.spec).stalled >= h.budgetOf(t.spec).limit(t.spec); t.stuck {
				return fmt.Sprintf("it stays on %s, because a copy that moved before it is unhealthy", m.Host.Name)
			}
			return fmt.Sprintf("it stays on %s until it is its turn to move", m.Host.Name)
		case overlaps(t.spec), !exclusive(t.spec) && !m.present():
		default:
			t.stuck = !m.Alive && c.Guard == 0
			return m.AwaitedStop(*c.Copy)
		}
	}
	if h.Recovering && exclusive(t.spec) {
		t.stuck = true
		return "the store was wiped or restored, so it may be running elsewhere; run `stewardd resume` once every machine is back or known to be off"
	}
	return ""
}

// AwaitedStop says what must happen before a copy on this machine counts as stopped.
func (m *Member) AwaitedStop(c Copy) string {
	name := m.Host.Name
	if m.Alive {
		return fmt.Sprintf("waiting for it to stop on %s", name)
	}
	if wait, certain := m.FenceWait(c); certain {
		return fmt.Sprintf("%s is lost; waiting out its fence for another %s", name, wait.Round(time.Second))
	}
	return fmt.Sprintf("%s is lost and may still be running it; bring %[1]s back, or run `stewardd forget %[1]s` if it is off for good", name)
}

// inTheWay says which copy must leave the machine before this one starts there.
func (h *handover) inTheWay(t *target) string {
	leaving := slices.DeleteFunc(slices.Clone(t.on.unwanted), func(c Copy) bool { return c.Phase == Gone })
	if len(leaving) == 0 {
		return ""
	}
	for _, c := range leaving {
		if c.Port != 0 && c.Port == t.next.Port {
			return fmt.Sprintf("waiting for %s to stop and free port %d", c.Unit, c.Port)
		}
		other := h.Repo.Unit(c.Unit)
		if other == nil {
			other = &manifest.Unit{Name: c.Unit}
		}
		if clash(t.spec, other) || slices.Contains(t.spec.Replaces, c.Unit) {
			return fmt.Sprintf("waiting for %s to stop: they may not share a machine", c.Unit)
		}
	}
	for _, resource := range slices.Sorted(maps.Keys(t.spec.Resources)) {
		used, holder := int64(0), ""
		for _, w := range t.on.wanted {
			used += w.spec.Resources[resource]
		}
		for _, c := range leaving {
			if amount := c.Resources[resource]; amount > 0 {
				used, holder = used+amount, c.Unit
			}
		}
		if holder != "" && used > t.on.machine.Capacity[resource] {
			return fmt.Sprintf("waiting for %s to stop and free its %s", holder, resource)
		}
	}
	return ""
}
