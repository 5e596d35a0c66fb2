package record

// The reasons that a view of the cluster gives for the cluster as a whole.
const (
	// StaleView says that only this host is shown. Value says why it cannot read the store.
	StaleView Code = "stale-view"
	// StoreAlarm has etcd's alarm in Value.
	StoreAlarm Code = "store-alarm"
	// StoreFilling says that an external etcd uses Count percent of its quota, which is Value MiB.
	StoreFilling Code = "store-filling"
	// StoreUncompacted is StoreFilling for an etcd that has never been compacted.
	StoreUncompacted Code = "store-uncompacted"
	// NoAddress names the machines whose metadata gives an ip that nothing could connect to.
	NoAddress Code = "no-address"
	// StoreRecovering says that the store was wiped or restored, and has not been resumed.
	StoreRecovering Code = "store-recovering"
	// LeaderCannotFetch has the failed fetch as its cause.
	LeaderCannotFetch Code = "leader-cannot-fetch"
	// TipRejected and TipHeld are about the announced Commit. Their cause is StillRunning or NothingAccepted.
	TipRejected Code = "tip-rejected"
	TipHeld     Code = "tip-held"
	// StillRunning has the accepted Commit.
	StillRunning    Code = "still-running"
	NothingAccepted Code = "nothing-accepted"
	NoLeader        Code = "no-leader"
	// DiffersFromGit has a failed rollout as its cause.
	DiffersFromGit Code = "differs-from-git"
	// RollingOut says that Count of the Total copies of the families in Names are done.
	RollingOut Code = "rolling-out"
	// RollingOutUnseen is RollingOut for a host that lacks the accepted commit.
	RollingOutUnseen Code = "rolling-out-unseen"
	// RunsBecauseFailed says that Unit, or a copy, runs the Commit's version because the commit in Value has failed.
	RunsBecauseFailed Code = "runs-because-failed"
	// MachinesAreLost says that the Count machines in Names are lost.
	MachinesAreLost Code = "machines-are-lost"
	// HostLacksCommit says that the host which answers does not have the accepted Commit.
	HostLacksCommit Code = "host-lacks-commit"
	// NotOnBranch says that the leader has not seen Commit.
	NotOnBranch Code = "not-on-branch"
	// CopyIs says that Unit on Machine is in the state that Value names. A cause says why.
	CopyIs Code = "copy-is"
	// UnitIsUnplaced says that Unit is nowhere. Its cause says why.
	UnitIsUnplaced Code = "unit-is-unplaced"
	// OnMachine puts its cause down to Machine.
	OnMachine Code = "on-machine"
	// AndMore stands for Count reasons that are not listed.
	AndMore Code = "and-more"
)

// The reasons that a view gives for a copy.
const (
	AddressWithdrawn Code = "address-withdrawn"
	LoadingAddresses Code = "loading-addresses"
	NotHealthyYet    Code = "not-healthy-yet"
	// DaemonIsStopped says that Machine keeps its units for another Wait.
	DaemonIsStopped Code = "daemon-is-stopped"
	// WentInGrace says that Machine, a server that went while others were stopped, keeps its units for another Wait.
	WentInGrace Code = "went-in-grace"
	// MachineIsAbsent says that Machine is absent, in the way that Value names.
	MachineIsAbsent Code = "machine-is-absent"
	// VanishedTogether says that nothing of Machine's moves for another Wait.
	VanishedTogether Code = "vanished-together"
)

// The reasons that a preview gives for a change, or in a note.
const (
	ContentChanged Code = "content-changed"
	OptionsChanged Code = "options-changed"
	// CiphertextChanged says that the change does nothing if the secrets have only been encrypted again.
	CiphertextChanged Code = "ciphertext-changed"
	// ChangedIfRunning says that the change acts only on a run that something else has started.
	ChangedIfRunning Code = "changed-if-running"
	// ChangedAtRest says that the copy does not run, and that steward does not start it.
	ChangedAtRest     Code = "changed-at-rest"
	ChangedForNextRun Code = "changed-for-next-run"
	ChangedLeftAsIs   Code = "changed-left-as-is"
	NowLaunched       Code = "now-launched"
	NoLongerLaunched  Code = "no-longer-launched"
	MachineGone       Code = "machine-gone"
	UnitRemoved       Code = "unit-removed"
	UnitSwitchedOff   Code = "unit-switched-off"
	NoPlaceLeft       Code = "no-place-left"
	NowOneCopy        Code = "now-one-copy"
	// StopsWithoutEtcd says that a fenced copy stops while etcd is away.
	StopsWithoutEtcd Code = "stops-without-etcd"
	// AwaitsReturn says that a manual unit waits for Machine.
	AwaitsReturn Code = "awaits-return"
	// StillQuarantined has a failed rollout as its cause.
	StillQuarantined Code = "still-quarantined"
)
