package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.UnitIsSkipped: "{unit} runs nowhere{: cause}",
		record.WasRolledBack: "the update of {unit} was rolled back, and commit {commit} has since replaced it",
		record.WasHalted:     "the update of {unit} was halted, and commit {commit} has since replaced it",
		record.WasInTrouble:  "{unit} stayed {value} until commit {commit}",
		record.AwaitsOutcome: "the leader has yet to record the outcome",
	})
}
