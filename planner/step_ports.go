package planner

import "slices"

// givePorts gives each copy that needs one the first port from its base that no other has.
// A copy keeps the port that it runs with.
func (m *site) givePorts() {
	var taken map[int]bool
	var needy []*target
	for _, t := range m.wanted {
		if t.next.BasePort == 0 {
			continue
		}
		if taken == nil {
			taken = map[int]bool{}
		}
		if t.old.Port != 0 && t.old.BasePort == t.next.BasePort && !taken[t.old.Port] {
			t.next.Port, taken[t.old.Port] = t.old.Port, true
		} else {
			needy = append(needy, t)
		}
	}
	// Every base goes to a copy that asks for it before any copy has to move up.
	for _, exactly := range []bool{true, false} {
		for _, t := range needy {
			// Only a copy that is down anyway waits for the port of one that is leaving.
			inUse := func(port int) bool {
				return taken[port] || (t.inPlace() || t.source != nil && overlaps(t.spec)) &&
					slices.ContainsFunc(m.unwanted, func(c Copy) bool { return c.Port == port })
			}
			port := t.next.BasePort
			for !exactly && inUse(port) {
				port++
			}
			if t.next.Port == 0 && !inUse(port) {
				t.next.Port, taken[port] = port, true
			}
		}
	}
}
