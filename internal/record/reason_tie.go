package record

// Reasons about a line of systemd's that ties a unit to Unit. Each has the line's key in Value, and its place in At.
const (
	// NeedsTied says that Unit is not on the machine.
	NeedsTied Code = "needs-tied"
	// TiedUnplaced says that Unit is not placed, and TiedElsewhere that it is on Machine.
	TiedUnplaced  Code = "tied-unplaced"
	TiedElsewhere Code = "tied-elsewhere"
	// TiedConflicts says that the two must also be kept apart.
	TiedConflicts Code = "tied-conflicts"
	// TiedAbsent says that Unit is not on Machine, which the unit therefore leaves.
	TiedAbsent Code = "tied-absent"
	// PlacedByTie says that the unit is where Unit is.
	PlacedByTie Code = "placed-by-tie"
	// HasRival says that Unit is on the machine, and that a start of either would stop the other.
	HasRival Code = "has-rival"
)

// StaysAsItRan says that a copy stays on Machine in spite of its cause, since it ran well there before ties counted.
const StaysAsItRan Code = "stays-as-it-ran"

// AwaitsRivalsUpdate says that Unit still runs a version that conflicts with the copy.
const AwaitsRivalsUpdate Code = "awaits-rivals-update"

// GoodVersionConflicts says that a new copy cannot start at its last good version, since that would stop Unit.
const GoodVersionConflicts Code = "good-version-conflicts"

// RivalStays says that a copy's next version conflicts with Unit, and that neither leaves their machine by itself.
const RivalStays Code = "rival-stays"

// TieIsAbsent says that a copy's next version requires Unit, and that neither comes to the other's machine by itself.
const TieIsAbsent Code = "tie-is-absent"

// Reasons about handlers, and about units that are installed on demand.
const (
	// PlacedOnDemand has in Names the first of the Total units that need it.
	PlacedOnDemand Code = "placed-on-demand"
	// NeededNowhere says that no unit which needs it is placed, and NotNeededThere that none is on the machine.
	NeededNowhere  Code = "needed-nowhere"
	NotNeededThere Code = "not-needed-there"
	// OnDemandAfterUpgrade says that some machine's stewardd would start a handler that it is given.
	OnDemandAfterUpgrade Code = "on-demand-after-upgrade"
	// BecomesHandler says that a running service would be started only by another unit's OnFailure= or OnSuccess=.
	BecomesHandler Code = "becomes-handler"
)

// AwaitsNeighbour reports whether the reason is an update's wait for another unit, which may need an operator.
func (r Reason) AwaitsNeighbour() bool {
	return r.Code == RivalStays || r.Code == TieIsAbsent || r.Code == StillRequired || r.Code == RequiresStopped
}
