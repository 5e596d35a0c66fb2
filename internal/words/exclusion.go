package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.CannotPrepare: "cannot prepare it{: cause}",
		record.FailsOnlyHere: "it keeps failing there, and is healthy on other machines{: cause}",
		record.SkippedHere:   "systemd skips it there, although it ran before it moved",

		record.ExcludedFromMachine: "{machine} is ruled out: {cause}",
		record.PlacedAsLastResort:  "no other machine would do, although {machine} is ruled out: {cause}",
		record.SuccessorSkipped:    "it runs on here, because a condition of the unit is not met on {machine}",
		record.AwaitsFollower:      "it stays on {machine} until {value} holds the content of {unit}, which moves with it",

		record.ReturnsToOrigin: "it was put beside another replica while {machine} was away, and {machine} is back",
		record.ReturnsLater:    "it was put beside another replica while {machine} was away, and returns there in {wait}",
	})
}
