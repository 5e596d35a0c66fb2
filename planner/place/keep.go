package place

import (
	"cmp"
	"slices"

	"steward/internal/record"
	"steward/manifest"
)

// locate notes where each unit is. Of several places for one that is not global, a live one counts.
func (b *board) locate(current []Current) {
	for _, c := range current {
		u, n := b.unitOf(c.Unit), b.nodeOf[c.Machine]
		switch {
		case u == nil || n == nil || u.Global && u.NameOn(n.Name) != c.Unit:
		case u.Global:
			if !slices.Contains(n.running, u) {
				n.running = append(n.running, u)
			}
		case u.home == nil || betterHome(u, n, u.home):
			u.home, u.held, u.next = n, c.Held, b.nodeOf[c.Next]
		}
	}
}

func betterHome(u *unit, n, than *node) bool {
	drawbacks := func(n *node) int { return 2*oneIf(!n.refuses(u, staying).none()) + oneIf(n.Lost) }
	return cmp.Or(drawbacks(n)-drawbacks(than), n.index-than.index) < 0
}

func oneIf(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

// share makes a group wait for its strictest member on each machine: one that is held holds the
// others, and one that is manual anchors them, unless a new MachineID= sends any of them away.
func (g *group) share() {
	type bond struct{ held, manual, repinned bool }
	bonds := map[*node]bond{}
	for _, u := range g.units {
		if n := u.home; n != nil {
			b := bonds[n]
			bonds[n] = bond{b.held || u.held, b.manual || u.Failover == manifest.Manual, b.repinned || n.breaksPin(u, staying)}
		}
	}
	for _, u := range g.units {
		if b := bonds[u.home]; u.home != nil {
			if u.held = b.held; b.manual && !b.repinned {
				u.anchored = true
			}
		}
	}
}

// keep puts back every running copy that may stay.
func (b *board) keep() {
	residents := make([][]*unit, len(b.nodes))
	for _, u := range b.units {
		if u.home != nil {
			residents[u.home.index] = append(residents[u.home.index], u)
		}
	}
	for i, n := range b.nodes {
		b.keepOn(n, residents[i])
	}
}

// keepOn fills one machine with what it runs, those with the best claim first, and notes why the rest do not fit.
func (b *board) keepOn(n *node, residents []*unit) {
	claim := func(u *unit) int {
		return slices.Index([]bool{u.anchored, u.Global, len(u.Replaces) > 0, u.MachineID != "", true}, true)
	}
	claimants := slices.Concat(residents, slices.SortedFunc(slices.Values(n.running), byName))
	slices.SortStableFunc(claimants, func(x, y *unit) int { return claim(x) - claim(y) })
	for _, u := range claimants {
		if u.Global && slices.ContainsFunc(residents, func(r *unit) bool { return r.clashes(u) && n.refuses(r, staying).none() && (r.held || !n.Lost) }) {
			continue
		}
		switch o := n.misfit(u); {
		case n.Lost && !u.Global && !u.held:
			u.cause = obstacle{rule: ruleLost, unit: u}.on(n)
		case o.none() || u.anchored:
			b.put(u, n)
		case !u.Global:
			u.cause = o.on(n)
		}
	}
	b.strand(n)
}

// misfit says why a running unit cannot be put back on its machine, its principals aside.
func (n *node) misfit(u *unit) obstacle {
	o := cmp.Or(n.refuses(u, staying), n.opposed(u))
	if o.none() && n.InDoubt.IsZero() {
		return n.full(u)
	}
	return o
}

// stays lists the anchored units that would otherwise have left.
func (b *board) stays() (stays []Outcome) {
	for _, u := range b.units {
		if n := u.on; u.anchored && n != nil && n == u.home {
			start, alone := b.checkpoint(), n.alone(u)
			b.lift(u, n)
			if o := cmp.Or(n.misfit(u), alone); !o.none() {
				stays = append(stays, Outcome{u.Name, record.Reason{Code: record.StaysForManualFailover, Machine: n.Name}.Because(o.on(n))})
			}
			b.undo(start)
		}
	}
	return stays
}
