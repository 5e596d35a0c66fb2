package model

import "steward/internal/record"

// Gate keeps a target from the accepted commit's version, because of WaitFor=, or because it fails over to a machine
// that lacks the artifacts of that version.
type Gate struct {
	// Unmet names the units that are not yet done or healthy at that commit's version. It is sorted.
	Unmet []string
	// Unfetched names a unit that waits for this job, and whose artifacts no machine has. It counts if Unmet is empty.
	Unfetched string
	// Lack says why the machine does not have the artifacts. A gate that has it waits for no unit.
	Lack record.Reason
	// First says that the copy has no other version to run meanwhile, so it does not start.
	First bool
	// Predecessor is the copy whose version it takes on, if it moves or fails over.
	Predecessor *Held
}

// Reason names the first thing that the gate waits for.
func (g *Gate) Reason() record.Reason {
	switch {
	case !g.Lack.IsZero():
		return g.Lack
	case len(g.Unmet) == 0:
		return record.Reason{Code: record.AwaitsWaitersArtifacts, Unit: g.Unfetched}
	}
	return record.Reason{Code: record.AwaitsPrerequisite, Unit: g.Unmet[0]}
}

// Reverts reports whether the accepted version is the last good one of a copy that is on trial.
func (t *Target) Reverts() bool {
	return t.InPlace() && t.Current.OnTrial() && t.Current.Previous.Same(t.Head)
}
