package model

import (
	"slices"
	"strings"
	"time"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/metadata"
)

// Machine is a member together with what the accepted commit makes of it.
type Machine struct {
	*Member
	// Merged has the repository's overlays applied.
	Merged manifest.Machine
	// InDoubt says why Merged cannot be trusted. The machine then keeps its units whatever they ask for.
	InDoubt record.Reason
	// Frozen says why the machine takes nothing new: neither a unit nor a version.
	Frozen record.Reason
	// Spares says that only an operator has drained it, and not Git, so that it keeps what fits nowhere else.
	Spares bool
	// Stops says, by unit, why each of its copies that operators keep stopped is.
	Stops map[string]record.Reason
	// LeavesWithStore says that it is shutting down, and that too few servers are staying for the store to go on.
	LeavesWithStore bool
	// Copies are those that the machine has or may have, sorted by unit. Beside the assigned ones, they
	// include what it reports and the store does not know of.
	Copies []record.Copy
	// Exclusions and Comeback are the assignment's, brought up to date.
	Exclusions []Exclusion
	Comeback   record.Comeback
}

// Exclusion is a machine's exclusion for a unit, with what the machine says of that unit now.
type Exclusion struct {
	record.Exclusion
	// Reported is the reason for an exclusion that the machine's report gives now. It is zero if it gives none.
	Reported record.Reason
}

// InForce reports whether the exclusion has begun, and has either not run out or is still reported.
func (e Exclusion) InForce(now time.Time) bool {
	hasBegun := !now.Before(e.Since) || e.Reason.Code != record.FailsOnlyHere
	return hasBegun && (now.Before(e.Until) || !e.Reported.IsZero())
}

// IsExcluded reports whether the machine has an exclusion in force for a unit.
func (m *Machine) IsExcluded(unit string, now time.Time) bool {
	i, found := m.FindExclusion(unit)
	return found && m.Exclusions[i].InForce(now)
}

// FindExclusion returns the place in Exclusions that a unit has, or would have.
func (m *Machine) FindExclusion(unit string) (i int, found bool) {
	return slices.BinarySearchFunc(m.Exclusions, unit, func(e Exclusion, unit string) int { return strings.Compare(e.Unit, unit) })
}

// MachineOf applies a repository to a member, and leaves Copies to the caller. The repository may be
// nil; needs is what a machine must support to read it.
func MachineOf(m *Member, repo *manifest.Repo, needs record.Features) *Machine {
	machine := &Machine{Member: m, Merged: repo.Machine(m.Host)}
	if m.Drained && machine.Merged.State != manifest.Drained {
		machine.Merged.State = manifest.Drained
		machine.Spares = true
	}
	unknownMetadata := m.Damage(record.MachineKind).Or(m.Damage(record.OverrideKind))
	if (repo == nil || !unknownMetadata.IsZero()) && m.Assignment.Exists() {
		machine.Merged.Metadata = m.Assignment.Metadata
	}
	machine.InDoubt = unknownMetadata.Or(OverlayConflict(machine.Merged)).Or(m.Doubt)
	machine.Frozen = machine.InDoubt.Or(m.Damage(record.ReportKind)).Or(m.TooOld(needs))
	if m.MayHaveUnknownGrants() {
		machine.Frozen = m.Damage(record.AssignmentKind)
	}
	if m.Trust == Revoked {
		machine.Frozen = record.Reason{Code: record.ShutOut}
	}
	return machine
}

// GivenMetadata is the metadata for the machine's assignment. While that is in doubt, it keeps what it has.
func (m *Machine) GivenMetadata() metadata.Metadata {
	if !m.InDoubt.IsZero() && m.Assignment.Exists() {
		return m.Assignment.Metadata
	}
	return m.Merged.Metadata
}

// Name is the machine's name.
func (m *Machine) Name() string { return m.Host.Name }

// Reachable reports whether the machine can take a new version now. One that cannot holds nothing up.
func (m *Machine) Reachable() bool {
	return m.Alive && !m.ShuttingDown() && m.Report.Problem.IsZero() && m.Frozen.IsZero()
}

// KeepsStopped reports whether the machine's copy of a unit is stopped for an operator, or is about to be.
func (m *Machine) KeepsStopped(unit string) bool {
	_, isStopped := m.Stops[unit]
	return isStopped
}

// Held is a copy together with the machine that has it.
type Held struct {
	*record.Copy
	On *Machine
}

// AwaitsVerdict reports whether the copy has no verdict yet, and will get one without an operator.
func (h Held) AwaitsVerdict() bool {
	return h.On.Health(*h.Copy) == record.Undecided && !ConditionOf(h.On.Report.Copy(h.Unit)).Final()
}

// OverlayConflict says why a machine's overlays do not give one answer. It is zero if they do.
func OverlayConflict(m manifest.Machine) record.Reason {
	switch d := m.Disagreement; {
	case len(m.DuplicateOverlays) > 0:
		return record.Reason{Code: record.TwoOverlays, Names: m.DuplicateOverlays}
	case d != nil:
		return record.Reason{Code: record.RolesDisagree, Names: d.Roles[:], Value: d.Subject, Quote: d.Quote}
	}
	return record.Reason{}
}
