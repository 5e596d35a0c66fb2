package planner

import (
	"slices"
	"time"

	"steward/manifest"
)

// Steps is what may change now.
type Steps struct {
	// Input and Plan say where everything belongs in the end.
	Input Input
	Plan  Plan
	// Rollouts are all that there now are. They must be stored no later than Writes.
	Rollouts map[string]Rollout
	// Writes are the assignments that change. Each is safe without the others, in any order,
	// because a grant rests only on stops that the store already records.
	Writes []Write
	// Waits are the copies that belong on a machine and may not start there yet, and Behind those
	// that may not have the accepted commit's version yet.
	Waits, Behind []Wait
	// Moves are the operator's moves that are still under way.
	Moves []Move
	// Wake is when the passing of time alone changes the outcome; 0 for never.
	Wake time.Duration
}

// Write is a machine's next assignment.
type Write struct {
	Machine    string
	Assignment Assignment
}

// Wait says why a copy is not as it should be yet.
type Wait struct {
	Unit, Machine, Reason string
	// Stuck says that the wait may never end without an operator.
	Stuck bool
}

// handover holds what one step needs to know across machines.
type handover struct {
	*Cluster
	machines []*site
	copies   map[string][]located
	all      []*target          // by unit, then machine
	targets  map[string]*target // of the units that are not global
	listings listings
	budgets  map[string]*budget // by family
	behind   []Wait
}

// target is a copy as it should be.
type target struct {
	name string
	spec *manifest.Unit
	on   *site
	// head is what the accepted commit gives it. old is what its machine has of it, if anything.
	head Version
	old  Copy
	// next is what it gets in this step, apart from its phase and what fencing needs.
	next Copy
	// source is its running copy on another live machine, and admitted says that the move may go ahead.
	source   *located
	admitted bool
	// blocked says why it may not be granted yet; cramped, that this is for want of room on its machine.
	blocked        string
	cramped, stuck bool
}

// inPlace reports whether the copy is already granted on the machine where it belongs.
func (t *target) inPlace() bool { return t.old.Phase == Run }

// Step places the cluster's units and says which assignments may change now. A one-copy unit is
// prepared on its new machine, withdrawn from its old one, seen to stop, and only then granted.
// Updates and moves of a family go a few at a time, each healthy before the next.
//
// The caller writes the result, while it is the leader and the members' records are unchanged, and
// calls Step again after any change.
func Step(c Cluster) Steps {
	h := handover{Cluster: &c, machines: c.sites(), budgets: map[string]*budget{}}
	h.copies, h.listings = copiesByUnit(h.machines), listingsOf(h.machines)
	var steps Steps
	steps.Input, steps.Plan = c.place(h.machines, h.copies)
	h.aim(steps.Plan)

	h.countMoves()
	steps.Rollouts = h.roll()
	h.admitMoves()
	for _, m := range h.machines {
		m.givePorts()
		h.block(m)
	}
	next := make([]Assignment, len(h.machines))
	for i, m := range h.machines {
		next[i] = h.assign(m)
	}
	addAddresses(h.machines, next)

	for i, m := range h.machines {
		steps.Wake = sooner(steps.Wake, m.nextDeadline())
		if !m.unheard() && !m.Assignment.same(next[i]) {
			steps.Writes = append(steps.Writes, Write{m.Host.Name, next[i]})
		}
	}
	for _, t := range h.all {
		if t.blocked != "" {
			steps.Waits = append(steps.Waits, Wait{t.name, t.on.Host.Name, t.blocked, t.stuck})
		}
	}
	steps.Behind = h.behind
	steps.Moves = slices.DeleteFunc(slices.Clone(c.Moves), func(move Move) bool { return !h.underWay(move) })
	return steps
}

// aim makes a target of each placement. Until a rollout says otherwise, it gets the accepted commit's version.
func (h *handover) aim(plan Plan) {
	named := make(map[string]*site, len(h.machines))
	for _, m := range h.machines {
		named[m.Host.Name] = m
	}
	targets := make([]target, len(plan.Placements))
	h.all, h.targets = make([]*target, 0, len(targets)), make(map[string]*target, len(targets))
	for i, p := range plan.Placements {
		m, t := named[p.Machine], &targets[i]
		*t = target{name: p.Unit, spec: p.Spec, on: m, head: versionOf(h.Repo.Render(p.Spec, m.machine), h.Commit)}
		if t.old, _ = (Assignment{Copies: m.copies}).Copy(p.Unit); t.old.Hash == t.head.Hash {
			t.head.Commit = t.old.Commit
		}
		t.next = Copy{Unit: t.name, Version: t.head, Restart: t.old.Restart, Resources: t.spec.Resources}
		h.all, m.wanted = append(h.all, t), append(m.wanted, t)
		if !p.Spec.Global {
			h.targets[p.Unit] = t
		}
	}
	for _, m := range h.machines {
		wanted := m.wanted
		for _, c := range m.copies {
			for len(wanted) > 0 && wanted[0].name < c.Unit {
				wanted = wanted[1:]
			}
			if (len(wanted) == 0 || wanted[0].name != c.Unit) && c.Phase != Prepare {
				m.unwanted = append(m.unwanted, c)
			}
		}
	}
}

// nextDeadline is when the next of a lost machine's waits ends; 0 if none is running.
func (m *site) nextDeadline() time.Duration {
	deadline := m.Grace()
	for _, c := range m.copies {
		if wait, _ := m.FenceWait(c); c.Phase != Gone {
			deadline = sooner(deadline, wait)
		}
	}
	return deadline
}

func sooner(a, b time.Duration) time.Duration {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}
