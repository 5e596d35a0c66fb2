package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.UnreadableRecord:   "the record {value} in etcd is damaged{; cause}",
		record.RestartToMend:      "restart stewardd on {machine} to write it again",
		record.ResetToMend:        "`stewardd meta reset {machine}` discards all its runtime values, and units that need them then move or stop",
		record.ResumeToMend:       "new commits wait until `stewardd resume` discards it",
		record.LeaderMends:        "the leader replaces it once the machines that it concerns have said what they run",
		record.NewerRecord:        "the record {value} in etcd has format {count}, which this stewardd cannot read; upgrade stewardd",
		record.TooOld:             "its stewardd{ value} is too old for the commit, which uses {names}; upgrade it",
		record.AssignmentTooLarge: "its next assignment, of {count} copies, is too large for etcd; upgrade stewardd on every machine, or give this one fewer units",
		record.ReportTooLarge:     "its report, of {count} copies, is too large for etcd; upgrade stewardd on every machine, or give this one fewer units",
		record.InvalidHostFile:    "{at} has an error, so its last good values stay; `journalctl -u stewardd` on that host has the message",
		record.RolesDisagree:      "roles {first} and {second} disagree on {value}{: quote}",
		record.TwoOverlays:        "{first} and {second} are both its overlay",
		record.OtherSource:        "this host has {first}, but the cluster has {second}; correct this host's settings, or give every machine the new ones",
		record.CannotGetCommit:    "cannot get commit {commit}: {detail}",
		record.RejectsCommit:      "this machine rejects commit {commit}: {cause}",
		record.OtherContent:       "commit {commit} gives this machine other content than the leader expects; check that both run the same stewardd",

		record.TemplateFails:     "{at}: {quote|it cannot be filled in; `journalctl -u stewardd` on that host has the message}",
		record.AwaitsGuard:       "waiting for {unit}",
		record.NoLease:           "fenced: this machine holds no lease in etcd",
		record.CheckFails:        "its health check fails{: value}{: detail}",
		record.CheckTimedOut:     "its health check fails: no answer within {wait}",
		record.KeepsFailing:      "it keeps failing",
		record.DeadlinePassed:    "not healthy within {wait}: {cause}",
		record.NotWellLongEnough: "it has not stayed well for {wait}",

		record.NameInUse:    `the name "{machine}" is in use by the host at {first} (machine ID {second}); give this host another with --name`,
		record.NameReserved: `the name "{machine}" belongs to another host (machine ID {value|unknown}), which may still be running {names}; ` + "run `stewardd forget {machine}` if it is off for good",
		record.AwaitsEarlierBoot: "waiting out the lease and the fence of another boot of {machine}, in case this host is a clone; " +
			"`stewardd reclaim` ends the wait, if you know that boot to be over",
		record.EarlierBootMayRun: "another boot of {machine} was not seen to shut down, and may still be running {names}; " +
			"if that boot is over, run `stewardd reclaim` on this host; if this host is a clone, give it a new /etc/machine-id and name",
		record.LeaseLapsed:      "its lease lapsed",
		record.CannotReadCommit: "it cannot read the accepted commit {commit}{: cause}",
		record.AbsentTooLong:    "absent for {wait}",
		record.NoNewAssignment:  "etcd has not given a new one",
		record.OtherHardware:    "etcd has not given a new one; its one-copy units wait for that, because this disk was last in other hardware and may be a clone",
	})
}
