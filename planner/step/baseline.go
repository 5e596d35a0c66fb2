package step

import (
	"slices"

	"steward/manifest"
	"steward/planner/step/model"
)

// Baseline is what the accepted commit says of the units that machines have, by the copies' names.
// It is all that admission needs of that commit, so `plan --live` can do without the commit itself.
type Baseline map[string]BaselineUnit

// BaselineUnit is one unit of a [Baseline].
type BaselineUnit struct {
	Family string         `json:"family"`
	State  manifest.State `json:"state"`
	Global bool           `json:"global,omitempty"`
	// OnDemand is set for a handler or a slice that comes and goes with the units that need it.
	OnDemand bool `json:"onDemand,omitempty"`
	// LongRunning and Counted are as [manifest.Unit] says.
	LongRunning bool `json:"longRunning,omitempty"`
	Counted     bool `json:"counted,omitempty"`
	// KeptActive is set if steward starts it and it then stays active, as a oneshot with RemainAfterExit=yes does too.
	KeptActive bool `json:"keptActive,omitempty"`
	// StopsOn lists the machines whose copies stop under the accepted commit too, as when one is lost and
	// no other has room. A later commit is not to blame for those.
	StopsOn []string `json:"stopsOn,omitempty"`
}

// BaselineOf describes a cluster's units. The accepted repository is nil if that commit is not at hand.
// The cluster's own Repo is not used.
func BaselineOf(accepted *manifest.Repo, c Cluster) Baseline {
	baseline := Baseline{}
	if accepted == nil {
		return baseline
	}
	c.Repo = accepted
	for held, fate := range c.forecast().copies() {
		spec := accepted.Unit(held.Unit)
		if spec == nil {
			continue
		}
		unit := BaselineUnit{
			Family: spec.Family(), State: spec.State, Global: spec.Global, LongRunning: spec.LongRunning(), Counted: spec.IsCounted(),
			OnDemand: spec.Use.OnDemand, KeptActive: spec.Launched() && spec.StaysActive(), StopsOn: baseline[held.Unit].StopsOn,
		}
		if fate.Stops() {
			unit.StopsOn = append(unit.StopsOn, held.On.Name())
		}
		baseline[held.Unit] = unit
	}
	return baseline
}

// of describes a unit. One that the baseline lacks counts as a launched family of its own.
func (b Baseline) of(unit string) BaselineUnit {
	if known, is := b[unit]; is {
		return known
	}
	return BaselineUnit{Family: unit, State: manifest.Launched}
}

// stopsAnyway reports whether a copy stops whatever the next commit says. The machines are sorted by name.
func (b Baseline) stopsAnyway(c model.Held) bool {
	_, stops := slices.BinarySearch(b[c.Unit].StopsOn, c.On.Name())
	return stops
}
