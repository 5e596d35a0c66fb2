package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.PlacedHere:      "commit {commit} places it here",
		record.TakesOver:       "it comes from {machine}{: cause}",
		record.MovesAway:       "it moves to {machine}",
		record.NoLongerHere:    "it no longer belongs on this machine",
		record.ChangedByCommit: "commit {commit} changed it",
		record.GoesBack:        "it is rolled back to commit {commit}",
		record.AskedByOperator: "an operator asked for it",
		record.LastRunFailed:   "its last run had failed",
		record.NotOrdered:      "the leader did not order it; something on the host did",
		record.HostBooted:      "the host has booted",
		record.HostShutsDown:   "the host is shutting down",
	})
}
