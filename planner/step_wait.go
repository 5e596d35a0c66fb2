package planner

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"steward/manifest"
)

// blocked returns, for each of one machine's wanted copies that may not start yet, the reason.
func (h *handover) blocked(wanted []handoverTarget, have map[string]Copy, leaving []Copy) map[string]string {
	blocked := map[string]string{}
	var queue, free []handoverTarget
	for _, t := range wanted {
		if have[t.name].Phase == Run {
			continue
		}
		reason := h.heldElsewhere(t)
		if reason == "" && len(leaving) > 0 {
			reason = h.inTheWay(t, wanted, leaving)
		}
		if reason != "" {
			blocked[t.name] = reason
			queue = append(queue, t)
		} else if len(t.spec.MachineOf)+len(t.spec.MachineOfAll) > 0 {
			free = append(free, t)
		}
	}
	for i := 0; i < len(queue); i++ {
		principal := queue[i].name
		free = slices.DeleteFunc(free, func(t handoverTarget) bool {
			if !Follows(t.spec, principal) {
				return false
			}
			blocked[t.name] = fmt.Sprintf("waiting for %s, which it follows", principal)
			queue = append(queue, t)
			return true
		})
	}
	return blocked
}

// heldElsewhere says why a copy on another machine keeps this one from starting.
func (h *handover) heldElsewhere(t handoverTarget) string {
	if t.spec.Global {
		return ""
	}
	for _, c := range h.copies[t.name] {
		m := c.on
		switch {
		case m == t.on, c.Phase == Prepare, c.Phase == Gone:
		case c.Phase == Run && m.Alive && !t.holdsContent():
			return fmt.Sprintf("it stays on %s until %s holds its content", m.Host.Name, t.on.Host.Name)
		case !exclusive(t.spec) && (t.spec.Replica || !m.present()):
		default:
			return m.AwaitedStop(c.Copy)
		}
	}
	if h.Recovering && exclusive(t.spec) {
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
func (h *handover) inTheWay(t handoverTarget, wanted []handoverTarget, leaving []Copy) string {
	for _, c := range leaving {
		other := h.Repo.Unit(c.Unit)
		if other == nil {
			other = &manifest.Unit{Name: c.Unit}
		}
		if Clash(t.spec, other) || slices.ContainsFunc(t.spec.Replaces, func(p string) bool { return manifest.Match(p, c.Unit) }) {
			return fmt.Sprintf("waiting for %s to stop: they may not share a machine", c.Unit)
		}
	}
	for _, resource := range slices.Sorted(maps.Keys(t.spec.Resources)) {
		used, holder := int64(0), ""
		for _, w := range wanted {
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
