package record

// The reasons why a commit is not fetched, is rejected, or is held.
const (
	// FetchFailed has the remote in Value, and in Detail the cause, which may repeat the Git server's words.
	FetchFailed Code = "fetch-failed"

	// InvalidFile is an error At a place in the repository, with the message in Quote.
	InvalidFile Code = "invalid-file"
	// MoreErrors stands for Count errors that are not listed.
	MoreErrors Code = "more-errors"
	// UnusableCommit rejects a commit as a whole, for its signature or a missing folder. Detail says which.
	UnusableCommit Code = "unusable-commit"

	// Paused has who paused in Names, their reason in Value, and the end in Until if there is one.
	Paused Code = "paused"
	// ClusterPaused holds a commit. Its cause is Paused.
	ClusterPaused Code = "cluster-paused"
	// ServerTooOld holds a commit that a live server could not lead with. Its cause is TooOld.
	ServerTooOld Code = "server-too-old"
	// HistoryRewritten holds a signed commit that does not descend from the accepted Commit.
	HistoryRewritten Code = "history-rewritten"
	// MassRemoval holds a commit that would stop Count of Total running copies. Its cause is UnitsRemoved.
	MassRemoval Code = "mass-removal"
	// UnitsRemoved says that Count of Total units would have no copy left. Names are all that lose a copy.
	UnitsRemoved Code = "units-removed"
	// StrandsUnits holds a commit that would stop Count of Total running copies, whose units it wants and no
	// machine takes. Names has the first of those units. Its causes are UnitsFitNowhere and MoreFitNowhere.
	StrandsUnits Code = "strands-units"
	// UnitsFitNowhere says that its cause keeps Total units from being placed. Names has the first of them.
	UnitsFitNowhere Code = "units-fit-nowhere"
	// MoreFitNowhere stands for Count units whose reasons are not listed.
	MoreFitNowhere Code = "more-fit-nowhere"
	// OnlyOnLostMachines says that a global suits no machine that is present.
	OnlyOnLostMachines Code = "only-on-lost-machines"
	// RequirementLeaves says that Unit, without which systemd stops a copy, would leave the copy's machine.
	RequirementLeaves Code = "requirement-leaves"
	// StartsHandler holds a commit that would start Total units which were handlers. Names has the first of them.
	StartsHandler Code = "starts-handler"
	// StopsDuringRecovery holds a commit that would stop copies of the units in Names before `stewardd resume`.
	StopsDuringRecovery Code = "stops-during-recovery"
)

// The warnings about the key that signed the accepted Commit, which stays in force.
const (
	// SignerExpires says that the key can sign until Until.
	SignerExpires Code = "signer-expires"
	// SignerRefused says that it has expired, or is no longer among the allowed signers.
	SignerRefused Code = "signer-refused"
)
