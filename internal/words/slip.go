package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.NoInstancesLeft:   "{unit} would have no instances, as it has no Replicas=, Instances= or Global=true",
		record.LeftToTrigger:     "it would stay down until {unit} starts it",
		record.StoppedByConflict: "systemd would stop it to start {unit}, which has Conflicts= in [Unit] and not in [X-Steward]",
		record.StoppedAsPart:     "systemd would stop it along with {unit}, unless its PartOf= goes too",
	})
}
