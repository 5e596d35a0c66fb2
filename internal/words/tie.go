package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.NeedsTied:     "needs {unit} ({value}= at {at})",
		record.TiedUnplaced:  "needs {unit} ({value}= at {at}), which is not placed",
		record.TiedElsewhere: "needs {unit} ({value}= at {at}), which is on {machine}",
		record.TiedConflicts: "both needs {unit} ({value}= at {at}) and conflicts with it",
		record.TiedAbsent:    "it needs {unit} ({value}= at {at}), which is not on {machine}",
		record.PlacedByTie:   "it goes with {unit} ({value}= at {at})",
		record.HasRival:      "conflicts with {unit} ({value}= at {at})",
		record.StaysAsItRan:  "it stays on {machine} while it runs well, as it did before the upgrade, although it {cause}; `stewardd move` moves it",

		record.RivalStays:         "its next version conflicts with {unit}, and Failover=manual keeps both here; `stewardd move` one of them",
		record.TieIsAbsent:        "its next version needs {unit}, which does not belong on this machine, and Failover=manual keeps it here; `stewardd move` one of them, or remove the line",
		record.AwaitsRivalsUpdate: "waiting for {unit} to be updated: the version that it runs conflicts with this unit{; cause}",

		record.GoodVersionConflicts: "it waits for its version to be rolled out: the last good one conflicts with {unit}",

		record.PlacedOnDemand:       "it is installed wherever a unit needs it: {sample}",
		record.NeededNowhere:        "it is installed wherever a unit needs it, and none does now",
		record.NotNeededThere:       "no unit there needs it",
		record.OnDemandAfterUpgrade: "gets no more handlers or slices until the upgrade of stewardd is complete",
		record.BecomesHandler:       "OnFailure= or OnSuccess= names it, so steward would no longer start it, unless it has State=launched",
	})
}
