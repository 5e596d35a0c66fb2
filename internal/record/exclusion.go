package record

import (
	"maps"
	"time"

	"steward/manifest/metadata"
)

// Exclusion remembers that a machine has turned out not to run a unit, so that the unit does not go
// straight back there. It is kept after it has ended, for its Count.
type Exclusion struct {
	Unit string `json:"unit"`
	// Hash and Reads are those of the version which the accepted commit gave the unit on the machine.
	// Another version lifts the exclusion.
	Hash   string            `json:"hash"`
	Reads  metadata.Metadata `json:"reads,omitzero"`
	Reason Reason            `json:"cause"`
	// Since and Until bound the time for which it is in force.
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Count is how often the machine has been excluded for this content.
	Count int `json:"count"`
}

// Equal reports whether two exclusions agree in every field.
func (e Exclusion) Equal(f Exclusion) bool {
	return e.Unit == f.Unit && e.Hash == f.Hash && maps.Equal(e.Reads, f.Reads) &&
		e.Reason.Equal(f.Reason) && e.Since.Equal(f.Since) && e.Until.Equal(f.Until) && e.Count == f.Count
}

// Comeback is what the leader knows of a machine that has been away, or that drains have taken copies from.
type Comeback struct {
	// Since is when the machine was first seen alive and active again. It is zero while the machine is away.
	Since time.Time `json:"since,omitzero"`
	// Relapses counts how often in a row it was lost soon after replicas were allowed to return to it.
	Relapses int `json:"relapses,omitempty"`
	// GuardEnds is when the present absence stops the machine's fenced units. It is zero while the machine is alive.
	GuardEnds time.Time `json:"guardEnds,omitzero"`
	// LastFenced is when an absence that is over last stopped them.
	LastFenced time.Time `json:"lastFenced,omitzero"`
}

// Equal reports whether two comebacks agree in every field.
func (c Comeback) Equal(d Comeback) bool {
	return c.Since.Equal(d.Since) && c.Relapses == d.Relapses && c.GuardEnds.Equal(d.GuardEnds) && c.LastFenced.Equal(d.LastFenced)
}
