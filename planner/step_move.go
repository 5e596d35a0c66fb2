package planner

import (
	"cmp"
	"slices"

	"steward/manifest"
)

const defaultPercent = 25

// budget counts a family's copies that are out of service, or doubled, because steward is changing them.
type budget struct {
	size, changing int
	// stalled counts the moves whose new copy has failed. They hold up further moves, but no update.
	stalled int
}

// budgetOf counts a family's copies on first use, which a settled cluster never comes to.
func (h *handover) budgetOf(u *manifest.Unit) *budget {
	if len(h.budgets) == 0 {
		for _, t := range h.all {
			family := t.spec.Family()
			if h.budgets[family] == nil {
				h.budgets[family] = &budget{}
			}
			h.budgets[family].size++
		}
	}
	return h.budgets[u.Family()]
}

// limit is how many of a unit's family may be changing at once.
func (b *budget) limit(u *manifest.Unit) int {
	return max(1, cmp.Or(u.MaxUnavailable.Copies, b.size*cmp.Or(u.MaxUnavailable.Percent, defaultPercent)/100))
}

// countMoves finds the moves between live machines, and charges those that have begun to their budgets.
func (h *handover) countMoves() {
	for _, t := range h.all {
		if t.spec.Global || t.inPlace() && t.old.From == "" && len(h.copies[t.name]) == 1 {
			continue
		}
		begun := false
		for _, c := range h.copies[t.name] {
			if c.on == t.on || !c.on.Alive || c.Phase != Run && c.Phase != Leave {
				continue
			}
			t.next.From, begun = c.on.Host.Name, begun || c.Phase == Leave || c.Draining || t.old.Phase == Run
			if c.Phase == Run {
				t.source = &c
			}
		}
		health := t.on.health(t.old)
		if t.next.From == "" && (t.old.Phase != Run || health != Healthy) {
			t.next.From, begun = t.old.From, t.old.From != "" && t.old.Phase == Run
		}
		if t.admitted = begun; begun && t.on.Alive && health == Unhealthy {
			h.budgetOf(t.spec).stalled++
		} else if begun && t.on.Alive {
			h.budgetOf(t.spec).changing++
		}
	}
}

// admitMoves lets further moves begin, as far as the budgets allow. A follower goes with its principal.
func (h *handover) admitMoves() {
	var followers []*target
	for _, t := range h.all {
		switch {
		case t.source == nil || t.admitted:
		case h.movingLead(t) != t:
			followers = append(followers, t)
		case t.source.on.broken(*t.source.Copy):
			t.admitted = true
		default:
			if b := h.budgetOf(t.spec); b.changing+b.stalled < b.limit(t.spec) {
				t.admitted = true
				b.changing++
			}
		}
	}
	for _, t := range followers {
		lead := h.movingLead(t)
		t.admitted = lead.admitted || lead.source == nil
	}
}

// movingLead follows a moving unit's MachineOf= to the principal whose move decides for it.
func (h *handover) movingLead(t *target) *target {
	return leadOf(t, func(name string) *target {
		if principal := h.targets[name]; principal != nil && principal.next.From != "" {
			return principal
		}
		return nil
	})
}

// leadOf follows MachineOf= for as long as find has the principal. Of a cycle, the first by name leads.
func leadOf(t *target, find func(name string) *target) *target {
	for path := []*target{t}; ; path = append(path, t) {
		i := slices.IndexFunc(t.spec.MachineOf, func(name string) bool { return find(name) != nil })
		if i < 0 {
			return t
		}
		t = find(t.spec.MachineOf[i])
		if j := slices.Index(path, t); j >= 0 {
			return slices.MinFunc(path[j:], func(a, b *target) int { return cmp.Compare(a.name, b.name) })
		}
	}
}

// holdsContent reports whether the target machine could start the copy without Git.
func (t *target) holdsContent() bool {
	reported := t.on.Report.Copy(t.name)
	return t.on.Alive && (reported.State == Ready && reported.Hash == t.next.Hash || t.old.Phase == Run && reported.State.Installed())
}

// overlaps reports whether a unit starts in its new place before it stops in the old.
func overlaps(u *manifest.Unit) bool { return u.Replica && !exclusive(u) }

// relieves reports whether the target is far enough along for a copy on another machine to be stopped.
func (t *target) relieves(m *site, c Copy) bool {
	switch {
	case t.old.Phase == Run && !overlaps(t.spec):
		return true // it runs there already, so this copy is one too many
	case !t.admitted || !t.holdsContent():
		return false
	}
	return !overlaps(t.spec) || t.cramped || m.broken(c) || t.old.Phase == Run && t.on.health(t.old) == Healthy
}

func (h *handover) underWay(move Move) bool {
	t := h.targets[move.Unit]
	return t != nil && t.on.Host.Name == move.To && t.old.Phase != Run &&
		slices.ContainsFunc(h.copies[move.Unit], func(c located) bool { return c.on != t.on && c.Phase == Run })
}
