package words

import "steward/internal/record"

func init() {
	const force = "`stewardd move {unit} MACHINE --force`"
	define(map[record.Code]string{
		record.PlacedByData:   "its data is on {machine}",
		record.DataElsewhere:  "the data that it goes with is on {machine}",
		record.AwaitsData:     "its data is on {machine}, which is away; bring {machine} back, or start without the data: " + force + ", or `stewardd forget {machine}`",
		record.CannotJoinData: "its data is on {machine}, which does not take it ({cause}); mend that, or start without the data: " + force,
		record.NameHoldsData:  `the name "{machine}" belongs to another host (machine ID {value|unknown}), which has the data of {names}; ` + "run `stewardd forget {machine}` if it is off for good",
		record.LeavesDataAway: "it starts without its latest data, since {machine} is away or does not suit it",

		record.AwaitsPredecessor: "{unit} had its command line, a state directory or its port, and must stop first: {cause}",
	})
}
