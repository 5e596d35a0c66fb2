// Package place decides where units belong, and says why.
package place

import (
	"slices"
	"strings"

	"steward/internal/record"
)

// Solve works out where everything belongs. What is running stays if it may. Then come the globals,
// and then the other units, those with the fewest machines to choose from first.
func Solve(in Input) Plan {
	return solve(in).plan()
}

func solve(in Input) *board {
	b := newBoard(in)
	groups := b.formGroups()
	b.locate(in.Current)
	for _, g := range groups {
		g.share()
	}
	b.keep()
	b.makeMoves(in.Moves)
	replacers := b.replacers()
	for _, u := range replacers {
		if u.home == nil { // one that fails over displaces another only as a last resort
			b.replace(u)
		}
	}
	for b.placeGlobals(); b.advance(groups, replacers); {
		b.placeGlobals()
	}
	return b
}

// advance places more units, by the least intrusive means that places any, and reports whether one did.
func (b *board) advance(groups []*group, replacers []*unit) bool {
	groups = slices.DeleteFunc(slices.Clone(groups), func(g *group) bool {
		return !slices.ContainsFunc(g.units, func(u *unit) bool { return u.on == nil })
	})
	start := b.checkpoint()
	for _, means := range []func([]*group){b.placeGroups, b.placeCircles, b.makeRoom} {
		if means(groups); b.checkpoint() > start {
			return true
		}
	}
	for _, u := range replacers {
		b.replace(u)
	}
	return b.checkpoint() > start
}

func (b *board) plan() Plan {
	plan := Plan{Placements: make([]Placement, 0, len(b.units)), Stays: b.stays()}
	copies := map[*unit][]*node{}
	for _, n := range b.nodes {
		for _, u := range n.units {
			if u.Global {
				copies[u] = append(copies[u], n)
			}
		}
	}
	reasons := map[string]record.Reason{}
	for _, u := range b.units {
		for _, n := range copies[u] {
			plan.Placements = append(plan.Placements, Placement{Unit: u.NameOn(n.Name), Machine: n.Name, Spec: u.Unit})
		}
		if u.on != nil {
			placed := Placement{Unit: u.Name, Machine: u.on.Name, Spec: u.Unit}
			if u.on != u.home {
				placed.Cause = u.cause
			}
			plan.Placements = append(plan.Placements, placed)
		} else if reason := b.whyUnplaced(u, len(copies[u]), reasons); !reason.IsZero() {
			plan.Unplaced = append(plan.Unplaced, Outcome{u.Name, reason})
		}
	}
	if slices.ContainsFunc(b.globals, func(u *unit) bool { return strings.Contains(u.Name, "@.") }) {
		slices.SortStableFunc(plan.Placements, func(x, y Placement) int { return strings.Compare(x.Unit, y.Unit) })
	}
	return plan
}
