package manifest

import (
	"cmp"
	"slices"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

var strictness = []Failover{"", Immediate, Fenced, Manual}

func stricter(a, b Failover) Failover {
	if slices.Index(strictness, a) >= slices.Index(strictness, b) {
		return a
	}
	return b
}

// heritage is a node of the graph along which Failover= is inherited: a unit, or a glob that stands
// between its matches and its followers, so that edges do not grow as their product.
type heritage struct {
	failover  Failover
	replica   bool
	written   bool
	followers []*heritage
	// twins are the same-named instances that follow it; waiting counts those that it follows itself.
	twins   []*heritage
	waiting int
}

// inheritFailover gives every unit its Failover and settles Replica.
func (l *loader) inheritFailover() {
	nodes := make(map[string]*heritage, len(l.made))
	queue := make([]*heritage, len(l.made))
	for i, d := range l.made {
		queue[i] = &heritage{failover: cmp.Or(d.Failover, d.defaultFailover()), replica: d.Replica, written: d.Failover != ""}
		nodes[d.Name] = queue[i]
	}
	for _, d := range l.made {
		if !d.Global {
			l.addFollower(nodes, d)
		}
	}
	clearTwins(queue)
	for len(queue) > 0 {
		h := queue[0]
		queue = queue[1:]
		for _, f := range h.followers {
			if raised := stricter(f.failover, h.failover); raised != f.failover && !f.written {
				f.failover, queue = raised, append(queue, f)
			}
		}
		for _, twin := range h.twins {
			if twin.replica && !h.replica {
				twin.replica, queue = false, append(queue, twin)
			}
		}
	}
	for _, d := range l.made {
		if d.Failover, d.Replica = nodes[d.Name].failover, nodes[d.Name].replica; d.Global {
			d.Failover, d.Replica = Immediate, false
		}
	}
}

func (d *draft) defaultFailover() Failover {
	switch {
	case d.Replica:
		return Immediate
	case d.MachineID != "" || d.source.hasState || d.accepted != nil && d.accepted.source.hasState:
		return Manual
	}
	return Fenced
}

func (l *loader) addFollower(nodes map[string]*heritage, d *draft) {
	self := nodes[d.Name]
	for _, pattern := range slices.Concat(d.MachineOf, d.MachineOfAll) {
		principal := l.units[pattern]
		switch {
		case unitfile.IsGlob(pattern):
			if nodes[pattern] == nil {
				nodes[pattern] = &heritage{}
				for _, match := range l.matches(diag.Position{Path: d.Path}, pattern) {
					if !match.Global {
						nodes[match.Name].followers = append(nodes[match.Name].followers, nodes[pattern])
					}
				}
			}
		case principal == nil || principal.Global:
			continue
		case d.name.Templated && d.name.Instance == principal.name.Instance:
			nodes[pattern].twins = append(nodes[pattern].twins, self)
			self.waiting++
		}
		nodes[pattern].followers = append(nodes[pattern].followers, self)
	}
}

// clearTwins drops the defaults of the instances that follow a same-named one, so that they get just
// what it has. Those in a cycle keep theirs, since nothing outside it could give them any.
func clearTwins(all []*heritage) {
	ready := slices.DeleteFunc(slices.Clone(all), func(h *heritage) bool { return h.waiting > 0 })
	for ; len(ready) > 0; ready = ready[1:] {
		for _, twin := range ready[0].twins {
			if twin.waiting--; twin.waiting > 0 {
				continue
			}
			if twin.replica = true; !twin.written {
				twin.failover = Immediate
			}
			ready = append(ready, twin)
		}
	}
}
