package record

// The reasons why a machine does not take a unit. Each holds for every machine that has the obstacle.
const (
	// IsLost says that the machine has no lease.
	IsLost Code = "is-lost"
	// IsClosed stands for the different reasons for which some live machines take nothing new.
	IsClosed Code = "is-closed"
	// IsInDoubt stands for the different reasons for which some machines' metadata cannot be trusted.
	IsInDoubt Code = "is-in-doubt"
	// IsCordonedOrDrained stands for machines that are in either state.
	IsCordonedOrDrained Code = "is-cordoned-or-drained"
	// NeedsMachineID has the unit's MachineID= in Value.
	NeedsMachineID Code = "needs-machine-id"
	// NeedsRole has the roles that would do in Names.
	NeedsRole Code = "needs-role"
	// NeedsMetadata has the unit's selector in Value.
	NeedsMetadata Code = "needs-metadata"
	// NeedsResource has the resource and its amount in Value, as in memory=4G.
	NeedsResource Code = "needs-resource"
	// HasForeignUnit says that the host has a unit of its own by that name.
	HasForeignUnit Code = "has-foreign-unit"
	// HasMaxCopies says that the machine has Count copies, and may have no more.
	HasMaxCopies Code = "has-max-copies"
	// NeedsPrincipal has in Value a MachineOf= that nothing on the machine matches.
	NeedsPrincipal Code = "needs-principal"
	// PrincipalInactive has in Value a MachineOf= that no active unit matches.
	PrincipalInactive Code = "principal-inactive"
	// PrincipalUnplaced has in Value a MachineOf= whose only match is not placed.
	PrincipalUnplaced Code = "principal-unplaced"
	// PrincipalElsewhere has in Value a MachineOf= whose only match is on Machine.
	PrincipalElsewhere Code = "principal-elsewhere"
	// PrincipalConflicts says that the unit both follows Unit and conflicts with it.
	PrincipalConflicts Code = "principal-conflicts"
	// Excludes has in Value the unit's Conflicts= or Replaces= that something on the machine matches.
	Excludes Code = "excludes"
	// ExcludedBy has in Value another unit's Conflicts= or Replaces= that the unit matches.
	ExcludedBy Code = "excluded-by"
)

// The reasons why a machine does not take a unit, with that machine's own values.
const (
	// IsInState has the machine's state, cordoned or drained, in Value.
	IsInState Code = "is-in-state"
	// LacksRole has the roles that would do in Names, and the machine's own in Value.
	LacksRole Code = "lacks-role"
	// OtherMetadata has the conditions that would do in Names, and the machine's key=value in Value.
	OtherMetadata Code = "other-metadata"
	// LacksMetadata has the conditions that would do in Names, and the key that the machine lacks in Value.
	LacksMetadata Code = "lacks-metadata"
	// LacksResource has the resource and its amount in Value, and the amount that is free in Names.
	LacksResource Code = "lacks-resource"
	// AllLackResource is LacksResource for the one of several machines that has the most free.
	AllLackResource Code = "all-lack-resource"
	// ConflictsWith says that Unit is on the machine.
	ConflictsWith Code = "conflicts-with"
	// ConflictsByGlob says that Unit is on the machine, and has in Value the glob that keeps the two apart.
	ConflictsByGlob Code = "conflicts-by-glob"
	// ReplacedBy says that Unit, which replaces the unit, is on the machine.
	ReplacedBy Code = "replaced-by"
	// CannotDisplace says that Unit, which the unit replaces, may not leave the machine.
	CannotDisplace Code = "cannot-displace"
)

// The reasons that say where, or to whom, their cause applies.
const (
	// OnMachines says that its cause holds on Total machines. Names has the first few of them.
	OnMachines Code = "on-machines"
	// ForCompanion says that its cause holds for Unit, which must be on the same machine.
	ForCompanion Code = "for-companion"
	// ForPlacementMetadata says that its cause comes from PlacementMetadata=.
	ForPlacementMetadata Code = "for-placement-metadata"
)

// The reasons why a unit is unplaced.
const (
	// NoMachines says that the cluster has no machines.
	NoMachines Code = "no-machines"
	// RuledOut has a cause for each group of machines that do not take the unit, the near misses first.
	RuledOut Code = "ruled-out"
	// MoreRuledOut ends the causes of RuledOut if some are left out.
	MoreRuledOut Code = "more-ruled-out"
	// CompanionUnplaced says that Unit, which is in a cycle of MachineOf= with the unit, is not placed.
	CompanionUnplaced Code = "companion-unplaced"
	// GlobalsContradict says that the unit would fit only if globals came or went which cannot.
	GlobalsContradict Code = "globals-contradict"
)

// The reasons why a copy cannot be on a certain machine, and so leaves it.
const (
	// MachineIsLost says that Machine has no lease.
	MachineIsLost Code = "machine-is-lost"
	// MachineIsInState says that Machine is in the state Value.
	MachineIsInState Code = "machine-is-in-state"
	// MachineHasForeignUnit says that Machine has a unit of its own by that name.
	MachineHasForeignUnit Code = "machine-has-foreign-unit"
	// UnfitOnMachine says that the unit does not fit on Machine. Its cause says why.
	UnfitOnMachine Code = "unfit-on-machine"
	// PrincipalAbsent has in Value a MachineOf= that nothing on Machine matches.
	PrincipalAbsent Code = "principal-absent"
	// Displaced says that Unit has taken the place of the unit in Value, and so of that unit's group.
	Displaced Code = "displaced"
	// MovedByOperator says that an operator asked for the move.
	MovedByOperator Code = "moved-by-operator"
)

// The reasons why a unit is where it is.
const (
	// UnitInactive says that the unit is not to be placed at all.
	UnitInactive Code = "unit-inactive"
	// FitsNowhere says that the unit has no copy.
	FitsNowhere Code = "fits-nowhere"
	// PlacedAsGlobal says that the unit is global.
	PlacedAsGlobal Code = "placed-as-global"
	// PlacedByPin has the unit's MachineID= in Value.
	PlacedByPin Code = "placed-by-pin"
	// PlacedByMachineOf has the unit's MachineOf= in Names.
	PlacedByMachineOf Code = "placed-by-machine-of"
	// PlacedByMachineOfAll has the unit's MachineOfAll= in Names.
	PlacedByMachineOfAll Code = "placed-by-machine-of-all"
	// PlacedEarlier says that the unit stays where an earlier plan put it.
	PlacedEarlier Code = "placed-earlier"
	// PlacedByScore says that the unit is new, and gets the best of the machines that it fits on.
	PlacedByScore Code = "placed-by-score"
	// PlacedAfterMove says that the unit is moving from Machine. Its cause says why.
	PlacedAfterMove Code = "placed-after-move"
	// HeldOnLostMachine has in Value the Failover= that keeps the unit on its lost machine for now.
	HeldOnLostMachine Code = "held-on-lost-machine"
	// StaysForManualFailover says that Failover=manual keeps the unit on Machine. Its cause says why it would otherwise leave.
	StaysForManualFailover Code = "stays-for-manual-failover"
)
