package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.NoInstancesLeft: "{unit} would have no instances, as it has no Replicas=, Instances= or Global=true",
		record.LeftToTrigger:   "it would stay down until {unit} starts it",
		record.StoppedAsPart:   "systemd would stop it along with {unit}, unless its PartOf= goes too",

		record.StoppedWithUnlaunched: "systemd would stop it along with {unit}, which is no longer to be launched, unless its dependency on that goes too",
	})
}
