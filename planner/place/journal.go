package place

import "slices"

// edit is one copy put on a machine or lifted off it. The journal of edits lets any attempt be undone.
type edit struct {
	unit *unit
	node *node
	put  bool
}

func (b *board) put(u *unit, n *node)  { b.record(edit{u, n, true}) }
func (b *board) lift(u *unit, n *node) { b.record(edit{u, n, false}) }

func (b *board) record(e edit) {
	b.journal = append(b.journal, e)
	b.apply(e)
}

// checkpoint names the present state, for undo.
func (b *board) checkpoint() int { return len(b.journal) }

func (b *board) undo(checkpoint int) {
	for _, e := range slices.Backward(b.journal[checkpoint:]) {
		e.put = !e.put
		b.apply(e)
	}
	b.journal = b.journal[:checkpoint]
}

func (b *board) apply(e edit) {
	u, n, step := e.unit, e.node, int32(1)
	if e.put {
		n.units = append(n.units, u)
	} else {
		i := len(n.units) - 1
		for n.units[i] != u {
			i--
		}
		n.units, step = slices.Delete(n.units, i, i+1), -1
	}
	if !u.Global {
		b.setLoad(n, n.load+int(step))
		if u.on = nil; e.put {
			u.on = n
		}
		b.census.count(u, n, step)
	}
	for _, d := range u.demand {
		n.free[d.index] -= int64(step) * d.amount
	}
	for _, p := range u.matchedBy {
		n.mark(p, mark{matches: step})
	}
	for _, p := range u.opposes {
		n.mark(p, mark{opposers: step})
	}
	for _, p := range u.follows {
		n.mark(p, mark{followers: step})
	}
}

func (n *node) mark(p *pattern, change mark) {
	m := n.marks[p]
	if m = (mark{m.matches + change.matches, m.opposers + change.opposers, m.followers + change.followers}); m == (mark{}) {
		delete(n.marks, p)
	} else {
		n.marks[p] = m
	}
}

func (n *node) has(u *unit) bool { return u.on == n || u.Global && slices.Contains(n.units, u) }

// sorted returns the node's units by name, since their order in it depends on what was tried.
func (n *node) sorted() []*unit {
	return slices.SortedFunc(slices.Values(n.units), byName)
}
