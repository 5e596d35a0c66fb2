package record

import (
	"cmp"
	"slices"
	"strings"

	"steward/manifest"
)

// Holdings is the data that units have left on one machine, in the order of [CompareHoldings].
type Holdings []Holding

// Holding says that a unit has had a store on a machine. It outlasts the unit.
type Holding struct {
	Unit     string           `json:"unit"`
	Store    manifest.StoreID `json:"store"`
	Standing Standing         `json:"standing,omitempty"`
	// Since orders the changes of standing across the cluster. It rises as a fencing token does.
	Since int64 `json:"since"`
}

// CompareHoldings orders holdings by unit and then by store. A machine has no two that are equal by it.
func CompareHoldings(a, b Holding) int {
	return cmp.Or(strings.Compare(a.Unit, b.Unit), cmp.Compare(a.Store, b.Store))
}

// Sorted returns the holdings in their order.
func (h Holdings) Sorted() Holdings { return slices.SortedFunc(slices.Values(h), CompareHoldings) }

// LatestUnits lists the units whose latest data is among the holdings.
func (h Holdings) LatestUnits() []string {
	var units []string
	for _, held := range h {
		if held.Standing == Latest {
			units = append(units, held.Unit)
		}
	}
	return slices.Compact(units)
}

// Standing says what a machine's data is to the unit that left it.
type Standing string

// The standings.
const (
	// Latest is the data that the unit has now, or had last.
	Latest Standing = ""
	// Outdated is data that the unit left behind when it failed over, or moved for want of a choice.
	Outdated Standing = "outdated"
	// PerMachine is a global's data. Each machine has its own, so it holds back neither a machine's name nor its records.
	PerMachine Standing = "per-machine"
	// Released is data that an operator has sent the unit away from. It draws no unit back.
	Released Standing = "released"
)

// Rank is lower for data that is worth more.
func (s Standing) Rank() int {
	switch s {
	case Latest:
		return 0
	case Released:
		return 2
	}
	return 1
}
