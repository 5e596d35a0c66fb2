package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.StaleView:  "stale: showing only this host, because {value}",
		record.StoreAlarm: "{value}",
		record.StoreFilling: "etcd uses {count}% of its quota of {value} MiB, and nothing can fail over once that is full; " +
			"compact it more often, or raise its --quota-backend-bytes",
		record.StoreUncompacted: "etcd has never been compacted and uses {count}% of its quota of {value} MiB, and nothing can fail over once that is full; " +
			"start it with --auto-compaction-retention=1h",
		record.NoAddress: "the ip of {names} is neither an address nor a host name, and Discover= passes it on as it is; " +
			"write it like 192.0.2.7; `stewardd machines NAME` shows where it is set",
		record.StoreRecovering:   "the store was wiped or restored; nothing stops or moves, and no one-copy unit starts, until `stewardd resume`",
		record.LeaderCannotFetch: "the leader {cause}",
		record.TipRejected:       "commit {commit} rejected; {cause}",
		record.TipHeld:           "commit {commit} held; {cause}",
		record.StillRunning:      "still running {commit}",
		record.NothingAccepted:   "nothing has been accepted yet",
		record.NoLeader:          "nothing is fetched or moved until a machine leads",
		record.DiffersFromGit:    "the cluster differs from Git: {cause}",
		record.RollingOut:        "rolling out {names}: {count} of {total} copies done",
		record.RollingOutUnseen:  "rolling out {names}; this host cannot tell how far that has got",
		record.RunsBecauseFailed: "{unit|it} runs {commit}, because {value} failed",
		record.MachinesAreLost:   "{count} machines are lost: {names}",
		record.HostLacksCommit:   "this host does not have the accepted commit{ commit}, so it cannot tell; ask another host",
		record.NotOnBranch:       "{commit} is not on the branch yet; has it been pushed?",
		record.CopyIs:            "{unit} on {machine} is {value}{: cause}",
		record.UnitIsUnplaced:    "{unit} is unplaced: {cause}",
		record.OnMachine:         "{machine}: {cause}",
		record.AndMore:           "and {count} more",

		record.AddressWithdrawn: "its address is being withdrawn",
		record.LoadingAddresses: "it is loading a new list of addresses",
		record.NotHealthyYet:    "not healthy for long enough yet",
		record.WentInGrace:      "{machine} went while other servers were stopped, and may be stopped too; it keeps its units for another {wait}",
		record.DaemonIsStopped:  "stewardd is stopped on {machine}, which keeps its units for another {wait}",
		record.MachineIsAbsent:  "{machine} is {value}",
		record.VanishedTogether: "{machine} vanished with most other machines, which is more likely the network; nothing moves for another {wait}",

		record.ContentChanged:    "it changed",
		record.OptionsChanged:    "only its options changed",
		record.ChangedIfRunning:  "it changed; this applies only while it is running",
		record.ChangedAtRest:     "it changed; steward does not start it",
		record.CiphertextChanged: "only if a secret's plaintext changed, which plan cannot see",
		record.ChangedForNextRun: "it changed; its next run takes the change",
		record.ChangedLeftAsIs:   "it changed, and has OnChange=none",
		record.NowLaunched:       "it is now to be launched",
		record.NoLongerLaunched:  "it stays installed, but is no longer to be launched",
		record.MachineGone:       "its machine is gone",
		record.UnitRemoved:       "it is no longer in the repository",
		record.UnitSwitchedOff:   "State=inactive",
		record.NoPlaceLeft:       "it fits nowhere",
		record.NowOneCopy:        "it has one copy now",
		record.StopsWithoutEtcd:  "Failover=fenced; it starts again here when etcd is back",
		record.AwaitsReturn:      "it waits for {machine} to return, because it or its group has Failover=manual",
		record.StillQuarantined:  "still quarantined: {cause}",
	})
}
