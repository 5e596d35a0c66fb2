package planner

import (
	"cmp"
	"slices"
	"strings"

	"steward/manifest"
)

// standing is what is running now, sorted out for the first stage of a plan.
type standing struct {
	globals map[*node][]*unit
	// anchored units stay whatever their constraints say, because their data, or a group member's, is there.
	anchored map[*unit]bool
}

// locate notes where each unit is. Of several places for one that is not global, a live one counts.
func (b *board) locate(current []Current) standing {
	s := standing{globals: map[*node][]*unit{}, anchored: map[*unit]bool{}}
	for _, c := range current {
		u, n := b.unitOf(c.Unit), b.nodeOf[c.Machine]
		switch {
		case u == nil || n == nil:
		case u.Global:
			if !slices.Contains(s.globals[n], u) {
				s.globals[n] = append(s.globals[n], u)
			}
		case u.home == nil || betterHome(u, n, u.home):
			u.home, u.held, u.next = n, c.Held, b.nodeOf[c.Next]
		}
	}
	return s
}

func betterHome(u *unit, n, than *node) bool {
	drawbacks := func(n *node) int { return 2*count(!n.refuses(u, staying).none()) + count(n.Lost) }
	return cmp.Or(drawbacks(n)-drawbacks(than), n.index-than.index) < 0
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

// share makes a group wait for its strictest member on each machine: one that is held holds the
// others, and one that is manual anchors them, unless a new MachineID= sends any of them away.
func (s standing) share(g *group) {
	type bond struct{ held, manual, repinned bool }
	bonds := map[*node]bond{}
	for _, u := range g.units {
		if n := u.home; n != nil {
			b := bonds[n]
			bonds[n] = bond{b.held || u.held, b.manual || u.Failover == manifest.Manual, b.repinned || u.MachineID != "" && !n.Is(u.MachineID)}
		}
	}
	for _, u := range g.units {
		if b := bonds[u.home]; u.home != nil {
			if u.held = b.held; b.manual && !b.repinned {
				s.anchored[u] = true
			}
		}
	}
}

// keep puts back every running copy that may stay, and returns why anchored ones no longer fit.
func (b *board) keep(s standing) (stays []Reason) {
	residents := map[*node][]*unit{}
	for _, u := range b.units {
		if u.home != nil {
			residents[u.home] = append(residents[u.home], u)
		}
	}
	for _, n := range b.nodes {
		misfits := b.keepOn(n, residents[n], s)
		for _, u := range residents[n] {
			if why, misfit := misfits[u]; misfit && s.anchored[u] {
				stays = append(stays, Reason{u.Name, "it stays on " + n.Name + " because of Failover=manual, although " + why + "; `stewardd move` moves it"})
			} else if misfit {
				u.cause = why
			}
		}
	}
	return stays
}

// keepOn fills one machine with what it runs, those with the best claim first, and says why the rest do not fit.
func (b *board) keepOn(n *node, residents []*unit, s standing) map[*unit]string {
	var misfits map[*unit]string
	note := func(o obstacle) {
		if misfits == nil {
			misfits = map[*unit]string{}
		}
		misfits[o.unit] = cmp.Or(misfits[o.unit], o.on(n))
	}
	claim := func(u *unit) int {
		return slices.Index([]bool{s.anchored[u], u.Global, len(u.Replaces) > 0, u.MachineID != "", true}, true)
	}
	claimants := slices.Concat(residents, s.globals[n])
	slices.SortFunc(claimants, func(x, y *unit) int { return cmp.Or(claim(x)-claim(y), strings.Compare(x.Name, y.Name)) })

	for _, u := range claimants {
		if n.Lost && !u.Global && !u.held {
			note(obstacle{rule: ruleLost, unit: u})
			continue
		}
		if u.Global && slices.ContainsFunc(residents, func(r *unit) bool { return r.clashes(u) && n.refuses(r, staying).none() && (r.held || !n.Lost) }) {
			continue
		}
		o := n.refuses(u, staying)
		if o.none() {
			o = n.opposed(u)
		}
		if o.none() && n.Problem == "" {
			o = n.full(u)
		}
		if !o.none() {
			note(o)
		}
		if o.none() || s.anchored[u] {
			b.put(u, n)
		}
	}
	for _, o := range b.liftStranded(n, func(u *unit) bool { return s.anchored[u] }) {
		note(o)
	}
	for _, u := range residents {
		if s.anchored[u] && u.on == n {
			if o := n.alone(u); !o.none() {
				note(o)
			}
		}
	}
	return misfits
}

// makeMoves moves the groups that an operator asked to move. All leave before any arrives, so that
// one can take another's room. A move that does not fit is dropped.
func (b *board) makeMoves(moves []Move, s standing) {
	moves = slices.SortedFunc(slices.Values(moves), func(x, y Move) int {
		return cmp.Or(strings.Compare(x.Unit, y.Unit), strings.Compare(x.To, y.To), strings.Compare(x.From, y.From))
	})
	for {
		start := b.checkpoint()
		failed := b.tryMoves(moves, s)
		if failed < 0 {
			return
		}
		b.undo(start)
		moves = slices.Delete(moves, failed, failed+1)
	}
}

// tryMoves returns the place of the first move that does not fit, or -1.
func (b *board) tryMoves(moves []Move, s standing) int {
	movers := make([][]*unit, len(moves))
	for i, move := range moves {
		if u, from := b.named[move.Unit], b.nodeOf[move.From]; u != nil && from != nil && u.on == from && b.nodeOf[move.To] != nil {
			movers[i] = b.liftGroup(u.group, from)
		}
	}
	for i, units := range movers {
		if len(units) > 0 && b.admitAll(units, b.nodeOf[moves[i].To]) < len(units) {
			return i
		}
	}
	for i, units := range movers {
		for _, u := range units {
			u.cause, u.sent = "an operator moved it", true
		}
		if len(units) > 0 {
			b.strand(b.nodeOf[moves[i].From], s)
		}
	}
	return -1
}

func (b *board) liftGroup(g *group, n *node) []*unit {
	units := g.on(n)
	for _, u := range units {
		b.lift(u, n)
	}
	return units
}

// strand lifts the followers that a departure has left behind.
func (b *board) strand(n *node, s standing) {
	for _, o := range b.liftStranded(n, func(u *unit) bool { return s.anchored[u] }) {
		o.unit.cause = cmp.Or(o.unit.cause, o.on(n))
	}
}

// replace gives a unit that is not running the machine of the one that it replaces.
func (b *board) replace(u *unit, s standing) {
	for _, name := range u.Replaces {
		old := b.named[name]
		if u.on != nil || old == nil || old.on == nil || s.anchored[old] || old.group == u.group {
			continue
		}
		start, n := b.checkpoint(), old.on
		displaced := b.liftGroup(old.group, n)
		if b.admitAll(u.group.pending(), n); u.on == nil {
			b.undo(start)
			continue
		}
		for _, d := range displaced {
			d.cause = u.Name + " replaces " + old.Name
		}
		b.strand(n, s)
	}
}
