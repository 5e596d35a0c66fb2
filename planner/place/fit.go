package place

import (
	"cmp"
	"slices"

	"steward/manifest"
)

// rule is a kind of constraint.
type rule uint8

const (
	ruleNone rule = iota
	ruleLost
	ruleClosed
	ruleProblem
	ruleState
	rulePin
	ruleRole
	ruleMetadata
	rulePlacement
	ruleForeign
	ruleFollow
	ruleOpposes
	ruleOpposed
	ruleCapacity
	ruleCopies
)

// obstacle is the constraint that keeps a unit off a machine. The zero value is none.
// It is put in words only on demand.
type obstacle struct {
	rule    rule
	unit    *unit
	pattern *pattern
	demand  int // its place in unit.demand
}

func (o obstacle) none() bool { return o.rule == ruleNone }

// occasion says whether a copy would be new on a machine, which more constraints apply to.
type occasion bool

const (
	arriving occasion = true
	staying  occasion = false
)

func (n *node) occasion(u *unit) occasion {
	if u.Global {
		return occasion(!slices.Contains(n.running, u))
	}
	return occasion(u.home != n || n.Lost)
}

// unwilling says why a machine takes no new copy of a unit.
func (n *node) unwilling(u *unit) obstacle {
	switch {
	case n.Lost:
		return obstacle{rule: ruleLost, unit: u}
	case !n.Closed.IsZero():
		return obstacle{rule: ruleClosed, unit: u}
	case !n.InDoubt.IsZero():
		return obstacle{rule: ruleProblem, unit: u}
	case !u.Global && (n.State == manifest.Cordoned || n.State == manifest.Drained):
		return obstacle{rule: ruleState, unit: u}
	}
	return obstacle{}
}

// unsuited says which of the machine's own properties a unit does not accept.
func (n *node) unsuited(u *unit, when occasion) obstacle {
	broken := ruleNone
	switch {
	case n.breaksPin(u, when):
		broken = rulePin
	case when == staying && !u.Global && n.State == manifest.Drained:
		broken = ruleState
	case when == staying && !n.InDoubt.IsZero(): // its metadata is in doubt
	case len(u.Roles) > 0 && !slices.ContainsFunc(u.Roles, func(role string) bool { return slices.Contains(n.roles, role) }):
		broken = ruleRole
	case !u.MachineMetadata.Match(n.Metadata):
		broken = ruleMetadata
	case when == arriving && !u.PlacementMetadata.Match(n.Metadata):
		broken = rulePlacement
	}
	if broken == ruleNone {
		return obstacle{}
	}
	return obstacle{rule: broken, unit: u}
}

// breaksPin reports whether a unit is pinned to another machine. A running copy gets the benefit of the doubt.
func (n *node) breaksPin(u *unit, when occasion) bool {
	unknown := when == staying && n.ID == "" && !n.InDoubt.IsZero()
	return u.MachineID != "" && !n.Is(u.MachineID) && !unknown
}

// refuses says why a machine would not have a unit, whatever else is on it.
func (n *node) refuses(u *unit, when occasion) obstacle {
	o := n.unsuited(u, when)
	if when == arriving && (o.none() || !n.InDoubt.IsZero()) {
		o = n.unwilling(u)
	}
	if o.none() && len(n.Foreign) > 0 && !u.TakeOver && slices.Contains(n.Foreign, u.NameOn(n.Name)) {
		o.rule, o.unit = ruleForeign, u
	}
	return o
}

// opposed says which conflict keeps a unit from joining those on a machine.
func (n *node) opposed(u *unit) obstacle {
	for _, p := range u.opposes {
		if n.marks[p].matches > 0 {
			return obstacle{rule: ruleOpposes, unit: u, pattern: p}
		}
	}
	for _, p := range u.matchedBy {
		if n.marks[p].opposers > 0 {
			return obstacle{rule: ruleOpposed, unit: u, pattern: p}
		}
	}
	return obstacle{}
}

func (n *node) full(u *unit) obstacle {
	for i, d := range u.demand {
		if d.amount > max(0, n.free[d.index]) {
			return obstacle{rule: ruleCapacity, unit: u, demand: i}
		}
	}
	if len(n.units) >= MaxCopies {
		return obstacle{rule: ruleCopies, unit: u}
	}
	return obstacle{}
}

// alone says which principal a unit lacks on a machine. Those that arrive with it do not count.
func (n *node) alone(u *unit) obstacle {
	present := len(u.follows) > 0 && n.has(u)
	for _, p := range u.follows {
		matches := n.marks[p].matches
		if present && slices.Contains(u.matchedBy, p) {
			matches--
		}
		if principal := p.only(); matches == 0 && (present || principal == nil || principal.part != u.part || principal.on != nil) {
			return obstacle{rule: ruleFollow, unit: u, pattern: p}
		}
	}
	return obstacle{}
}

// admit puts a unit on a machine if it fits there. After a failure, the caller must undo.
func (b *board) admit(u *unit, n *node, when occasion) obstacle {
	if o := n.alone(u); !o.none() {
		return o
	}
	return b.squeeze(u, n, when)
}

// squeeze is admit without regard to the unit's principals.
func (b *board) squeeze(u *unit, n *node, when occasion) obstacle {
	if o := n.refuses(u, when); !o.none() {
		return o
	}
	if o := n.opposed(u); !o.none() && !b.evictGlobals(u, n) {
		return cmp.Or(n.opposed(u), o) // what does not give way is the better reason
	}
	if o := n.full(u); !o.none() {
		return o
	}
	b.put(u, n)
	return obstacle{}
}

// admitPart puts all of a part's units on a machine, or none.
func (b *board) admitPart(units []*unit, n *node) obstacle {
	start := b.checkpoint()
	for _, u := range units {
		if o := b.admit(u, n, n.occasion(u)); !o.none() {
			b.undo(start)
			return o
		}
	}
	for _, u := range units {
		if o := n.alone(u); !o.none() { // a global that it follows has given way
			b.undo(start)
			return o
		}
	}
	return obstacle{}
}

// admitAll puts as many of a group's units on a machine as fit, and returns how many.
// Unless the first part fits, it puts none.
func (b *board) admitAll(units []*unit, n *node) (placed int) {
	for rest := units; len(rest) > 0; {
		var part []*unit
		if part, rest = firstPart(rest); b.admitPart(part, n).none() {
			placed += len(part)
		} else if placed == 0 {
			break
		}
	}
	return placed
}

// outranks reports whether a global gives way to a unit that it conflicts with.
func outranks(u, global *unit) bool { return global.Global && (!u.Global || u.Name < global.Name) }

// evictGlobals makes way for a unit, if only globals are in it and nothing else needs them there.
func (b *board) evictGlobals(u *unit, n *node) bool {
	if !slices.ContainsFunc(n.units, func(other *unit) bool { return outranks(u, other) && other.clashes(u) }) {
		return false
	}
	// An anchored unit, or one of a cycle that is arriving, may lack a principal already.
	short := slices.DeleteFunc(slices.Clone(n.units), func(other *unit) bool { return n.alone(other).none() })
	for _, other := range slices.Clone(n.units) {
		if outranks(u, other) && other.clashes(u) {
			b.lift(other, n)
		}
	}
	stranded := b.liftStranded(n, func(other *unit) bool { return slices.Contains(short, other) })
	return n.opposed(u).none() && !slices.ContainsFunc(stranded, func(o obstacle) bool { return !o.unit.Global })
}

func (u *unit) clashes(other *unit) bool {
	opposes := func(x, y *unit) bool {
		return slices.ContainsFunc(x.opposes, func(p *pattern) bool { return slices.Contains(y.matchedBy, p) })
	}
	return opposes(u, other) || opposes(other, u)
}

// liftStranded lifts the followers on a machine whose principals are not there, and theirs in turn.
func (b *board) liftStranded(n *node, exempt func(*unit) bool) (lifted []obstacle) {
	for again := true; again; {
		var found []obstacle
		for _, u := range n.units {
			if o := n.alone(u); !o.none() && (exempt == nil || !exempt(u)) {
				found = append(found, o)
			}
		}
		for _, o := range found {
			b.lift(o.unit, n)
		}
		lifted, again = append(lifted, found...), len(found) > 0
	}
	return lifted
}
