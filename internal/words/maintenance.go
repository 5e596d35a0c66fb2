package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.UnderMaintenance:     "the cluster differs from Git, as operators have asked:",
		record.MachineDrained:       "{machine} is drained by {value} until {until|`stewardd undrain`}",
		record.UnitStopped:          "{unit} is stopped by {value} until {until}",
		record.TooOldForMaintenance: "its stewardd is too old for the drains and stops that are in force, and passes over them; upgrade it",
		record.ReplaceToMend:        "no machine counts as drained, and what is stopped stays so; the next drain, undrain, stop or start discards it",

		record.StoppedByOperator:    "{value} has stopped it until {until}",
		record.StoppedWithUnit:      "it stops with {unit}",
		record.StopIsLost:           "the store has lost its stop; it starts once the store is in order, unless you stop it again",
		record.RunStopped:           "an operator has stopped it",
		record.UpdatesAtStart:       "{unit} on {machine} is updated only once it is started",
		record.RequiresStopped:      "its next version requires {unit}, which is stopped",
		record.StoppedAtDestination: "it runs on {machine} for as long as it would be stopped on {value}",
		record.StaysWhileStopped:    "it stays on {machine} while it or a unit of its group is stopped, although {cause}",
		record.StaysForLackOfPlace:  "it stays on {machine}, which is drained, because it fits nowhere else: {cause}",
		record.StaysWithUnit:        "it stays on {machine}, which is drained, together with {unit}, which fits nowhere else",
		record.StaysAsGlobal:        "it is global",
		record.StaysOnDemand:        "it is installed for a unit that stays",

		record.AwaitsLeader:     "the leader has yet to write an assignment, or a machine to act on one",
		record.CopiesToMove:     "{count} still to move; {cause}",
		record.StillListed:      "{unit} on {machine} has yet to drop the address of {value}",
		record.TooFewWouldServe: "a reboot would leave too few copies of {unit} in service, since these are not: {names}",
		record.LastToServe:      "a reboot would interrupt {unit}, which {value} discovers{: cause}",
		record.NoneWouldServe:   "a reboot would interrupt {unit}{: cause}",
		record.QuorumAtStake:    "etcd would lose its quorum without {machine}, since these servers are away: {names}",
		record.TooFewServers:    "etcd has no quorum without {machine}, so fenced units stop everywhere until it is back; three servers can do without one",
		record.DrainEnded:       "{machine} is no longer drained",
		record.StopEnded:        "the stop of {unit} has ended",
	})
}
