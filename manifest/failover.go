package manifest

import (
	"cmp"
	"slices"
	"time"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// strictness orders the values of Failover=, from not set to the one that is slowest to start a second copy.
var strictness = []Failover{"", Immediate, Fenced, Manual}

func stricter(a, b Failover) Failover {
	if slices.Index(strictness, a) >= slices.Index(strictness, b) {
		return a
	}
	return b
}

func (b *unitBuilder) defaultFailover() Failover {
	switch {
	case b.Replica:
		return Immediate
	case b.MachineID != "" || b.HasState():
		return Manual
	case b.NeedsPodman() && !b.definition.isKind(unitfile.Container):
		return Immediate // It runs nothing of its own, and fencing it would stop its users with it.
	}
	return Fenced
}

// failoverNode is a node of the graph along which Failover= is inherited. It is a unit, or else a glob,
// which stands between its matches and its followers so that the edges do not grow as their product.
type failoverNode struct {
	failover Failover
	// written is set if the unit has a Failover= of its own, which stands.
	written bool
	replica bool

	followers []*failoverNode
	// sameInstance holds those of followers that have this unit's instance name.
	sameInstance []*failoverNode
	// sameInstancePrincipals counts the nodes that have this one in sameInstance and are yet to be visited.
	sameInstancePrincipals int
}

// inheritFailover gives every unit its Failover and settles Replica. A follower takes the stricter of its own
// default and its principal's value. An instance that follows the one of the same name takes just what that has.
func (l *loader) inheritFailover() {
	nodes := make(map[string]*failoverNode, len(l.units))
	all := make([]*failoverNode, len(l.units))
	for i, b := range l.units {
		b.readStores()
		all[i] = &failoverNode{failover: cmp.Or(b.Failover, b.defaultFailover()), written: b.Failover != "", replica: b.Replica}
		nodes[b.Name] = all[i]
	}
	for _, b := range l.units {
		if !b.Global {
			l.addFollower(nodes, b)
		}
	}
	dropSameInstanceDefaults(all)
	propagateFailover(all)
	for i, b := range l.units {
		b.Failover = all[i].failover
	}
	l.keepReplicasWithData(all)
	for i, b := range l.units {
		if b.Global {
			b.Failover = Immediate
			b.Replica = false
		} else {
			b.ManualAsReplica = b.Failover != all[i].failover
			b.Failover = all[i].failover
			b.Replica = all[i].replica
			b.InheritsManual = b.Failover == Manual && !all[i].written && b.MachineID == "" && !b.HasState()
		}
	}
}

// keepReplicasWithData gives Manual to the replicas with state that would otherwise be Immediate by default, and
// to the followers of theirs that would. A follower that is Fenced stays so, since that is part of its hash.
func (l *loader) keepReplicasWithData(all []*failoverNode) {
	isLoose := func(n *failoverNode) bool { return n.failover == Immediate && !n.written }
	var queue []*failoverNode
	for i, b := range l.units {
		if n := all[i]; isLoose(n) && n.replica && b.HasState() && !b.Global {
			l.warnOfStatefulReplica(b)
			n.failover = Manual
			queue = append(queue, n)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, follower := range queue[0].followers {
			if isLoose(follower) {
				follower.failover = Manual
				queue = append(queue, follower)
			}
		}
	}
}

// addFollower adds the edges to b from its principals. Globals pass nothing on.
func (l *loader) addFollower(nodes map[string]*failoverNode, b *unitBuilder) {
	self := nodes[b.Name]
	for _, pattern := range slices.Concat(b.MachineOf, b.MachineOfAll) {
		principal := l.byName[pattern]
		switch {
		case unitfile.IsGlob(pattern):
			l.addGlobNode(nodes, b.at(), pattern)
		case principal == nil || principal.Global:
			continue
		case b.name.Templated && b.name.Instance == principal.name.Instance:
			nodes[pattern].sameInstance = append(nodes[pattern].sameInstance, self)
			self.sameInstancePrincipals++
		}
		nodes[pattern].followers = append(nodes[pattern].followers, self)
	}
}

func (l *loader) addGlobNode(nodes map[string]*failoverNode, at diag.Position, glob string) {
	if nodes[glob] != nil {
		return
	}
	nodes[glob] = &failoverNode{}
	for _, match := range l.matches(at, glob) {
		if !match.Global {
			nodes[match.Name].followers = append(nodes[match.Name].followers, nodes[glob])
		}
	}
}

// dropSameInstanceDefaults gives the weakest values to each instance that follows one of the same name, so that
// it ends with just what that has. Those in a cycle keep their defaults, since nothing else could give them any.
func dropSameInstanceDefaults(all []*failoverNode) {
	queue := slices.DeleteFunc(slices.Clone(all), func(n *failoverNode) bool { return n.sameInstancePrincipals > 0 })
	for ; len(queue) > 0; queue = queue[1:] {
		for _, follower := range queue[0].sameInstance {
			follower.sameInstancePrincipals--
			if follower.sameInstancePrincipals > 0 {
				continue
			}
			follower.replica = true
			if !follower.written {
				follower.failover = Immediate
			}
			queue = append(queue, follower)
		}
	}
}

// propagateFailover passes values along the edges until nothing changes. They only get stricter, so that ends.
func propagateFailover(all []*failoverNode) {
	for queue := slices.Clip(all); len(queue) > 0; queue = queue[1:] {
		principal := queue[0]
		for _, follower := range principal.followers {
			raised := stricter(follower.failover, principal.failover)
			if raised != follower.failover && !follower.written {
				follower.failover = raised
				queue = append(queue, follower)
			}
		}
		for _, follower := range principal.sameInstance {
			if follower.replica && !principal.replica {
				follower.replica = false
				queue = append(queue, follower)
			}
		}
	}
}

// defaultStopTimeout stands in for systemd's 90 s, which every failover would have to wait out.
const defaultStopTimeout = 10 * time.Second

// stopTimeoutAfter applies a setting to the time that a fenced unit gets to stop.
// A timeout that is unlimited, or that systemd would ignore, gives the default.
func stopTimeoutAfter(timeout time.Duration, s unitfile.Setting) time.Duration {
	if s.Key != "TimeoutStopSec" && s.Key != "TimeoutSec" {
		return timeout
	}
	if span, _ := unitfile.ParseTimeSpan(s.Value); span > 0 {
		return span
	}
	return defaultStopTimeout
}
