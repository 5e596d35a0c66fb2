package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.NowSkipped:         "it was running, and now a condition of it is not met",
		record.SkippedEverywhere:  "it was running, and now a condition of it is met on no machine",
		record.KeepsCrashing:      "it keeps crashing{: cause}",
		record.FailedWithMetadata: "its templates got other metadata for {names}, and {cause}",
		record.DependentFailed:    "{unit}, which restarts with it, is unhealthy since{: cause}",

		record.AwaitsPilot:            "waiting for {unit} to try a change that they share",
		record.PilotFailed:            "it is kept as it is, because {unit} failed with a change that they share",
		record.HeldBack:               "not updating {names}: {cause}",
		record.PutBack:                "its machine skips the new version, so it keeps the old one until another machine runs the new",
		record.AwaitsTurnForAddresses: "waiting for its turn to restart with other addresses",
		record.AddressesStalled:       "it keeps its addresses, because a copy that restarted with the new ones is unhealthy",
		record.RestartsForAddresses:   "it is restarting, because addresses have changed",

		record.SuccessorLost: "it was about to move, and stays until some machine can take it again",
		record.StillRequired: "it stays until {unit} has stopped requiring it{: cause}",

		record.StopsWithSocket:  "{unit} changes; the next connection starts it again",
		record.TemplatesChanged: "its templates give another result",
		record.AddressesChange:  "it discovers {unit}",
		record.RestartsWithUnit: "systemd restarts it with {unit}",
		record.StopsWithUnit:    "systemd stops it with {unit}, and it cannot start without that",
		record.StartsAfterUnit:  "systemd stops it with {unit}, and steward starts it again",
		record.PulledIn:         "systemd starts it for {unit}",
		record.PulledBack:       "it is no longer to be launched, but systemd starts it again for {unit}",
	})
}
