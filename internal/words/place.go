package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.IsLost:              "lost",
		record.IsClosed:            "cannot take new units for now",
		record.IsInDoubt:           "has metadata that cannot be trusted",
		record.IsCordonedOrDrained: "cordoned or drained",
		record.NeedsMachineID:      "needs MachineID={value}",
		record.NeedsRole:           "needs Role={words}",
		record.NeedsMetadata:       "needs {value}",
		record.NeedsResource:       "needs {value}",
		record.HasForeignUnit:      "has a unit of this name already; rename it, or set TakeOver=yes",
		record.HasMaxCopies:        "has {count} copies already, the most that a machine takes",
		record.NeedsPrincipal:      "needs MachineOf={value}",
		record.PrincipalInactive:   "needs MachineOf={value}, which matches no active unit",
		record.PrincipalUnplaced:   "needs MachineOf={value}, which is not placed",
		record.PrincipalElsewhere:  "needs MachineOf={value}, which is on {machine}",
		record.PrincipalConflicts:  "both follows and conflicts with {unit}",
		record.Excludes:            "may not be beside {value}",
		record.ExcludedBy:          "has a unit that may not be beside {value}",

		record.IsInState:       "{value}",
		record.LacksRole:       "needs Role={words}, has {value|none}",
		record.OtherMetadata:   "needs {either}, has {value}",
		record.LacksMetadata:   "needs {either}, has no {value}",
		record.LacksResource:   "needs {value}, has {first} free",
		record.AllLackResource: "needs {value}, has {first} free at most",
		record.ConflictsWith:   "conflicts with {unit}",
		record.ConflictsByGlob: "conflicts with {unit} ({value})",
		record.ReplacedBy:      "is replaced by {unit}",
		record.CannotDisplace:  "cannot displace {unit}",

		record.OnMachines:           "{sample}: {cause}",
		record.ForCompanion:         "for {unit}, which goes with it: {cause}",
		record.ForPlacementMetadata: "{cause} (PlacementMetadata=)",

		record.NoMachines:        "there are no machines",
		record.RuledOut:          "{cause}",
		record.MoreRuledOut:      "`stewardd why` has the rest",
		record.CompanionUnplaced: "it goes with {unit}, which is not placed",
		record.GlobalsContradict: "it and the globals that it follows or conflicts with cannot all run",

		record.MachineIsLost:         "{machine} is lost",
		record.MachineIsInState:      "{machine} is {value}",
		record.MachineHasForeignUnit: "{machine} has a unit of this name already; rename it, or set TakeOver=yes",
		record.UnfitOnMachine:        "on {machine} it {cause}",
		record.PrincipalAbsent:       "it follows {value}, which is not on {machine}",
		record.Displaced:             "{unit} replaces {value}",
		record.MovedByOperator:       "an operator moved it",

		record.UnitInactive:           "State=inactive",
		record.FitsNowhere:            "it fits on no machine",
		record.PlacedAsGlobal:         "it is global, so it goes on every machine that suits it",
		record.PlacedByPin:            "it is pinned by MachineID={value}",
		record.PlacedByMachineOf:      "it follows MachineOf={names}",
		record.PlacedByMachineOfAll:   "it follows MachineOfAll={names}",
		record.PlacedEarlier:          "it was the best machine when the unit was placed, and a unit stays while its machine suits it",
		record.PlacedByScore:          "of the machines that suit it, this one spreads its kind best and has the fewest units",
		record.PlacedAfterMove:        "it is moving from {machine}: {cause}",
		record.HeldOnLostMachine:      "its machine is lost, and with Failover={value} it does not move yet",
		record.StaysForManualFailover: "it stays on {machine} because of Failover=manual, although {cause}; `stewardd move` moves it",
	})
}
