package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.AwaitsPrerequisite:     "waiting for {unit} to be done or healthy at this commit's version",
		record.AwaitsWaitersArtifacts: "waiting until a machine has the artifacts of {unit}, which is updated after it",
		record.WaiterLacksArtifacts:   "it does not run, because no machine can get the artifacts of {unit}, which is updated after it",
		record.PrerequisiteFailed:     "it waits for {unit}, which is {value}",
		record.PrerequisiteKeptBack:   "it waits for {unit}, which is kept back: {cause}",
		record.AwaitsPromotion:        "waiting for `stewardd promote {unit}`",
		record.CanaryIsHealthy:        "the rollout of {names} has stopped at {count} of {total} copies; go on with `stewardd promote {unit}`, or revert the change",
	})
}
