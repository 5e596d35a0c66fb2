package words

import "steward/internal/record"

const howToApprove = "if that is meant, run `stewardd approve`, or end the commit's message with `Steward-Approve: removal`"

func init() {
	define(map[record.Code]string{
		record.SignerExpires: "the key that signed commit {commit} is valid only until {until}, and its new commits are then rejected; renew it in --allowed-signers on every machine",
		record.SignerRefused: "the key that signed commit {commit} has expired or is no longer allowed; that commit stays in force, but a new one needs another key",

		record.FetchFailed:    "cannot fetch {value|the tip}: {detail}",
		record.InvalidFile:    "{at}: {quote|it is invalid; `stewardd check` has the message}",
		record.MoreErrors:     "and {count} more; `stewardd check` prints them all",
		record.UnusableCommit: "{detail}",

		record.Paused:              "paused by {first} until {until|`stewardd resume`}: {value}",
		record.ClusterPaused:       "the cluster is {cause}",
		record.ServerTooOld:        "the server {machine} could not lead with it: {cause}",
		record.HistoryRewritten:    "it does not descend from {commit}; if the history was rewritten on purpose, run `stewardd approve`",
		record.MassRemoval:         "it would stop {count} of {total} running copies, and {cause}; " + howToApprove,
		record.UnitsRemoved:        "{count} of {total} units altogether ({names})",
		record.StrandsUnits:        "it would stop {count} of {total} running copies that Git still wants, with nowhere to go: {cause}; " + howToApprove,
		record.StartsHandler:       "it would start {sample}, which would be no handler any more: delete it too, or give it State=loaded, or State=launched to have it run",
		record.UnitsFitNowhere:     "{sample} ({cause})",
		record.MoreFitNowhere:      "and {count} more, which `stewardd plan --live` lists",
		record.RequirementLeaves:   "it requires {unit}, which would leave its machine",
		record.OnlyOnLostMachines:  "it suits only machines that are lost",
		record.StopsDuringRecovery: "it would stop {names}, and since the store was wiped or restored nothing stops until `stewardd resume`",
	})
}
