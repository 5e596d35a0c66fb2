package record

// The reasons that have to do with a unit's data. Machine is the one that holds the data.
const (
	// PlacedByData says that the unit goes to its data.
	PlacedByData Code = "placed-by-data"
	// DataElsewhere rules out a machine that does not hold the data of the unit, or of its group.
	DataElsewhere Code = "data-elsewhere"
	// AwaitsData says that Unit waits for a machine that is away.
	AwaitsData Code = "awaits-data"
	// CannotJoinData says that the machine is there, and does not take Unit. Its cause says why.
	CannotJoinData Code = "cannot-join-data"
	// NameHoldsData says that an absent host, whose machine ID is Value, has the name Machine and the data of Names.
	NameHoldsData Code = "name-holds-data"
	// LeavesDataAway says that the unit starts elsewhere, since the machine is away or does not suit it.
	LeavesDataAway Code = "leaves-data-away"
)

// AwaitsPredecessor says that Unit, which has been removed and may be this unit under an earlier name, has yet
// to stop. Its cause says what that takes.
const AwaitsPredecessor Code = "awaits-predecessor"
