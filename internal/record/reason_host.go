package record

// AwaitsCheck says that a run's health check has yet to pass for the first time, and that its deadline is ahead.
// What the check has found is in Value or Detail, as in [CheckFails].
const AwaitsCheck Code = "awaits-check"

// The reasons why a machine keeps its name, although its settings give it another.
const (
	// NotRenamed says that Machine is to be called Value. Its cause is the obstacle.
	NotRenamed Code = "not-renamed"
	// NameOfAnother says that the cluster knows another machine as Machine.
	NameOfAnother Code = "name-of-another"
	// NameOfOtherBoot says that the name is held by a boot that the host does not know to be over.
	NameOfOtherBoot Code = "name-of-other-boot"
	// NameInMoves has in Names the units that are moving to or from the machine.
	NameInMoves Code = "name-in-moves"
	// NameHasOverlay says that there is an overlay for Machine, and none for Value.
	NameHasOverlay Code = "name-has-overlay"
	// NameInPins has in Names the units whose MachineID= is the old name, and the machine's ID in Value.
	NameInPins Code = "name-in-pins"
	// NameInData has in Names the copies with a state directory that are given the machine's name.
	NameInData Code = "name-in-data"
	// NameIsCertified has the Machine that joined by token, and in Value the name in its settings.
	NameIsCertified Code = "name-is-certified"
	// RenameFailed has the error of the store, or of the host's disk, in Detail.
	RenameFailed Code = "rename-failed"
)
