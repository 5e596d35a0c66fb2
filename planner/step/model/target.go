package model

import (
	"cmp"
	"slices"

	"steward/internal/record"
	"steward/manifest"
)

// Target is a copy where placement wants it, with what exists of it now.
type Target struct {
	// Unit is the copy's name, which for a global template includes the machine.
	Unit string
	Spec *manifest.Unit
	On   *Machine
	// Head is the version that the accepted commit gives it.
	Head record.Version
	// Current is what its machine has of it. Its phase is Absent if that is nothing.
	Current record.Copy
	// Copies are the unit's copies on all machines, Current included. A global has none listed, since
	// its copies have nothing to do with each other.
	Copies []Held
	// Source is its granted copy on another live machine, or nil if it is not moving from one.
	Source *Held
	// Charged says that its move counts against its family's budget.
	Charged bool
	// Awaits says which unit must come to its machine, leave that or change, before it is given Head, or why
	// the machine lacks the artifacts of Head. It is zero if there is no such wait.
	Awaits record.Reason
	// Gate is set while WaitFor= keeps it from Head, or a lack of artifacts does in a failover.
	Gate *Gate
	// AwaitsComparison says that Head has other ciphertexts, and that its machine has yet to say whether they change anything.
	AwaitsComparison bool
}

// InPlace reports whether the copy is already granted on the machine where it belongs.
func (t *Target) InPlace() bool { return t.Current.Phase == record.Run }

// Stopped reports whether an operator keeps the copy stopped where it belongs.
func (t *Target) Stopped() bool { return t.On.KeepsStopped(t.Unit) }

// Reachable reports whether the copy could try a new version now. One that could not holds nothing up.
func (t *Target) Reachable() bool { return t.On.Reachable() && !t.Stopped() }

// Health is its machine's verdict on Current.
func (t *Target) Health() record.Health { return t.On.Health(t.Current) }

// Lead follows MachineOf= from a target for as long as find has a principal that it changes with, and
// returns the last that it reaches. Of a cycle, the first by name leads.
func Lead(t *Target, find func(unit string) *Target) *Target {
	path := []*Target{t}
	for {
		i := slices.IndexFunc(t.Spec.MachineOf, func(unit string) bool {
			principal := find(unit)
			return principal != nil && t.Spec.ChangesWith(principal.Spec)
		})
		if i < 0 {
			return t
		}
		t = find(t.Spec.MachineOf[i])
		if start := slices.Index(path, t); start >= 0 {
			return slices.MinFunc(path[start:], func(a, b *Target) int { return cmp.Compare(a.Unit, b.Unit) })
		}
		path = append(path, t)
	}
}
