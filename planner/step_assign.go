package planner

import (
	"slices"

	"steward/manifest"
)

// assign works out one machine's next assignment, but for its addresses.
func (h *handover) assign(m *site) Assignment {
	next := Assignment{
		Epoch: h.Epoch, Serial: max(m.Assignment.Serial+1, h.Revision), Metadata: m.machine.Metadata, Loss: m.Loss,
		Copies: make([]Copy, 0, len(m.wanted)+len(m.unwanted)),
	}
	for _, t := range m.wanted {
		switch {
		case t.blocked == "":
			next.Copies = append(next.Copies, h.grant(t))
		case t.old.Phase == Leave || t.old.Phase == Gone:
			next.Copies = append(next.Copies, h.withdraw(m, t.old, next.Serial))
		default:
			next.Copies = append(next.Copies, Copy{Unit: t.name, Version: t.next.Version, Phase: Prepare, From: t.next.From})
		}
	}
	for _, c := range m.unwanted {
		next.Copies = append(next.Copies, h.withdraw(m, c, next.Serial))
	}
	if len(m.unwanted) > 0 {
		slices.SortFunc(next.Copies, byUnit)
	}
	return next
}

// withdraw takes a copy that does not belong on m one phase further, if it may.
func (h *handover) withdraw(m *site, c Copy, serial int64) Copy {
	if c.Phase == Run && m.Alive {
		if t := h.targets[c.Unit]; t != nil && !t.relieves(m, c) {
			c.Draining = false
			return c
		}
		if h.listings.has(c.Unit, m) {
			c.Draining = true
			return c
		}
	}
	if c.Withdrawn == 0 {
		c.Phase, c.Withdrawn = Leave, serial
	}
	if m.fencedOut(c) {
		c.Phase = Gone
	}
	return c
}

// grant lets a copy run.
func (h *handover) grant(t *target) Copy {
	c, old, m := t.next, t.old, t.on
	c.Phase = Run
	if exclusive(t.spec) {
		if c.Token = old.Token; old.Phase != Run || c.Token == 0 {
			c.Token = h.token()
		}
	}
	c.Rooted = t.spec.Failover == manifest.Manual && (old.Rooted || old.Phase == Prepare || m.Report.Copy(t.name).Hash != "")
	fresh := old.Phase == "" || old.Phase == Prepare || old.Phase == Gone
	confirmed := c.Fence != 0 && old.Hash == c.Hash && m.actedOn(m.Assignment.Serial) && m.Report.Copy(t.name).Hash == c.Hash
	switch {
	case c.Fence == 0 || !m.Report.Fencing:
	case fresh || confirmed:
		c.Guard = c.Fence
	case old.Guard != 0: // either version may be the one that runs
		c.Guard = max(old.Guard, c.Fence)
	}
	return c
}
