package words

import "steward/internal/record"

func init() {
	const failed = "{unit} failed on {machine} at commit {commit} ({cause}), so the update is "
	const retry = "; change the unit, or retry with `stewardd restart {unit}`"
	define(map[record.Code]string{
		record.AwaitsContent:    "it stays on {machine} until {value} holds its content",
		record.AwaitsTurnToMove: "it stays on {machine} until it is its turn to move",
		record.MoveStalled:      "it stays on {machine}, because a copy that was moved or updated before it is unhealthy",
		record.AwaitsStop:       "waiting for it to stop on {machine}",
		record.AwaitsFence:      "{machine} is lost; waiting out its fence for another {wait}",
		record.MayStillRun:      "{machine} is lost and may still be running it; bring {machine} back, or run `stewardd forget {machine}` if it is off for good",
		record.AwaitsResume:     "the store was wiped or restored, so it may be running elsewhere; run `stewardd resume` once every machine is back or known to be off",
		record.UnknownGrants:    "the assignment of {machine} cannot be read, so it may be running there; bring {machine} back, or run `stewardd forget {machine}` if it is off for good",
		record.AwaitsPrincipal:  "waiting for {unit}, which it follows{: cause}",
		record.AwaitsPort:       "waiting for {unit} to stop and free port {count}",
		record.AwaitsRival:      "waiting for {unit} to stop: they may not share a machine",
		record.AwaitsResource:   "waiting for {unit} to stop and free its {value}",
		record.NoGoodVersion:    "it waits for its version to be rolled out: the last good commit, {commit}, has no other for it",

		record.AwaitsComparison:    "waiting for its machine to compare the new secrets with the old",
		record.AwaitsTurnToUpdate:  "waiting for its turn in the rollout",
		record.Quarantined:         "the accepted commit's version is quarantined",
		record.RollbackStalled:     "it works, and is not rolled back, because a copy that went back before it is unhealthy",
		record.MachineCannotUpdate: "its machine cannot be updated now{: cause}",

		record.UpdateHalted:     failed + "halted" + retry,
		record.UpdateRolledBack: failed + "rolled back" + retry,
		record.MachinesLost:     "{names} were each lost while they tried it",
	})
}
