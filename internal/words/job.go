package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.NotRetried:    "its run failed or was interrupted, and it has Restart=no; run it again with `stewardd start {unit}`{: cause}",
		record.HasHadItsRun:  "this version has had its run, so it does not run again",
		record.AwaitsRun:     "waiting for the run of {unit} on {machine} to end",
		record.RunOverdue:    "the run of {unit} on {machine} has not ended in {wait}; let it finish, or end it there with `systemctl stop {unit}`",
		record.ResultUnknown: "{machine} has lost its lease or the unit, so the result is not known; see its journal",
		record.RunCalledOff:  "it was not run, because another copy has failed",
	})
}
