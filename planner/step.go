package planner

import (
	"maps"
	"slices"
	"time"

	"steward/manifest"
)

// Steps is what may change now.
type Steps struct {
	// Input and Plan say where everything belongs in the end.
	Input Input
	Plan  Plan
	// Writes are the assignments that change. Each is safe without the others, in any order,
	// because a grant rests only on stops that the store already records.
	Writes []Write
	// Waits are the copies that belong on a machine and may not start there yet.
	Waits []Wait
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

// Wait says why a copy has not been granted.
type Wait struct {
	Unit, Machine, Reason string
}

// Step places the cluster's units and says which assignments may change now: a unit is prepared
// on its new machine, withdrawn from its old one, seen to stop, and only then granted.
// The caller writes them, while it is the leader and the members' records are unchanged, and
// calls Step again after any change.
func Step(c Cluster) Steps {
	machines := c.machines()
	h := handover{Cluster: &c, copies: handoverIndex(machines), targets: map[string]handoverTarget{}}
	var steps Steps
	steps.Input, steps.Plan = c.place(machines, h.copies)

	named := make(map[string]*stepMachine, len(machines))
	for _, m := range machines {
		named[m.Host.Name] = m
	}
	wanted := make(map[*stepMachine][]handoverTarget, len(machines))
	for _, p := range steps.Plan.Placements {
		m := named[p.Machine]
		content := c.Repo.Render(p.Spec, m.machine)
		target := handoverTarget{name: p.Unit, spec: p.Spec, on: m, hash: content.Hash, fence: content.Fence}
		wanted[m] = append(wanted[m], target)
		if !p.Spec.Global {
			h.targets[p.Unit] = target
		}
	}
	for _, m := range machines {
		next, waits := h.assign(m, wanted[m])
		steps.Waits = append(steps.Waits, waits...)
		steps.Wake = stepSooner(steps.Wake, m.nextDeadline())
		// A first assignment waits until the machine has said what it runs, or that would be lost.
		if unheard := m.Alive && m.Assignment.Serial == 0 && m.Report.Serial != 0 && !m.Report.Acted; !unheard && !stepSame(m.Assignment, next) {
			steps.Writes = append(steps.Writes, Write{m.Host.Name, next})
		}
	}
	steps.Moves = slices.DeleteFunc(slices.Clone(c.Moves), func(move Move) bool { return !h.underWay(move) })
	return steps
}

// nextDeadline is when the next of a lost machine's waits ends; 0 if none is running.
func (m *stepMachine) nextDeadline() time.Duration {
	deadline := m.Grace()
	for _, c := range m.copies {
		if wait, _ := m.FenceWait(c); c.Phase != Gone {
			deadline = stepSooner(deadline, wait)
		}
	}
	return deadline
}

func stepSooner(a, b time.Duration) time.Duration {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

func stepSame(stored, next Assignment) bool {
	return stored.Serial != 0 && stored.Loss.Noticed.Equal(next.Loss.Noticed) && stored.Loss.Mass == next.Loss.Mass &&
		maps.Equal(stored.Metadata, next.Metadata) && slices.EqualFunc(stored.Copies, next.Copies, func(a, b Copy) bool {
		return a.Unit == b.Unit && a.Hash == b.Hash && a.Phase == b.Phase && a.Withdrawn == b.Withdrawn &&
			a.Token == b.Token && a.Guard == b.Guard && maps.Equal(a.Resources, b.Resources)
	})
}

// handover holds what one step needs to know across machines.
type handover struct {
	*Cluster
	copies  map[string][]stepCopy
	targets map[string]handoverTarget // of the units that are not global
}

// handoverTarget is a copy as it should be.
type handoverTarget struct {
	name  string
	spec  *manifest.Unit
	on    *stepMachine
	hash  string
	fence time.Duration
}

func (h *handover) underWay(move Move) bool {
	target, placed := h.targets[move.Unit]
	return placed && target.on.Host.Name == move.To &&
		slices.ContainsFunc(h.copies[move.Unit], func(c stepCopy) bool { return c.on != target.on && c.Phase == Run })
}

// assign works out one machine's next assignment. wanted is sorted by name.
func (h *handover) assign(m *stepMachine, wanted []handoverTarget) (Assignment, []Wait) {
	next := Assignment{Epoch: h.Epoch, Serial: max(m.Assignment.Serial+1, h.Revision), Metadata: m.machine.Metadata, Loss: m.Loss}
	have := make(map[string]Copy, len(m.copies))
	for _, c := range m.copies {
		have[c.Unit] = c
	}
	unwanted := maps.Clone(have)
	for _, t := range wanted {
		delete(unwanted, t.name)
	}
	var leaving []Copy
	for _, c := range m.copies {
		if _, ok := unwanted[c.Unit]; ok && c.Phase != Prepare {
			next.Copies = append(next.Copies, h.withdraw(m, c, next.Serial))
			if c.Phase != Gone {
				leaving = append(leaving, c)
			}
		}
	}

	var waits []Wait
	blocked := h.blocked(wanted, have, leaving)
	for _, t := range wanted {
		c := have[t.name]
		reason, waiting := blocked[t.name]
		switch {
		case !waiting:
			c = h.grant(t, c)
		case c.Phase == Leave || c.Phase == Gone:
			c = h.withdraw(m, c, next.Serial)
		default:
			c = Copy{Unit: t.name, Commit: h.commitFor(t, c), Hash: t.hash, Phase: Prepare}
		}
		if waiting {
			waits = append(waits, Wait{t.name, m.Host.Name, reason})
		}
		next.Copies = append(next.Copies, c)
	}
	slices.SortFunc(next.Copies, handoverOrder)
	return next, waits
}

func (h *handover) commitFor(t handoverTarget, old Copy) string {
	if old.Hash == t.hash {
		return old.Commit
	}
	return h.Commit
}

// withdraw takes a copy that does not belong on m one phase further, if it may.
func (h *handover) withdraw(m *stepMachine, c Copy, serial int64) Copy {
	if target, moving := h.targets[c.Unit]; c.Phase == Run && moving && m.Alive && !target.holdsContent() {
		return c
	}
	if c.Withdrawn == 0 {
		c.Phase, c.Withdrawn = Leave, serial
	}
	if m.fencedOut(c) {
		c.Phase = Gone
	}
	return c
}

// holdsContent reports whether the target machine could start the copy without Git.
func (t handoverTarget) holdsContent() bool {
	reported := t.on.Report.Copy(t.name)
	return t.on.Alive && (reported.State == Ready && reported.Hash == t.hash || reported.State.Well())
}

// grant lets a copy run at the version that it should have.
func (h *handover) grant(t handoverTarget, old Copy) Copy {
	c := Copy{Unit: t.name, Commit: h.commitFor(t, old), Hash: t.hash, Phase: Run, Resources: t.spec.Resources}
	if exclusive(t.spec) {
		if c.Token = old.Token; old.Phase != Run || c.Token == 0 {
			c.Token = h.token()
		}
	}
	m := t.on
	fresh := old.Phase == "" || old.Phase == Prepare || old.Phase == Gone
	confirmed := old.Hash == t.hash && m.actedOn(m.Assignment.Serial) && m.Report.Copy(t.name).Hash == t.hash
	switch {
	case t.fence == 0 || !m.Report.Fencing:
	case fresh || confirmed:
		c.Guard = t.fence
	case old.Guard != 0: // either version may be the one that runs
		c.Guard = max(old.Guard, t.fence)
	}
	return c
}
