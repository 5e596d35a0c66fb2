package record

// The ways in which a commit stops a running copy as a side effect. They are causes of [UnitsFitNowhere].
const (
	// NoInstancesLeft says that the template Unit is still in the repository, and nothing makes an instance of it.
	NoInstancesLeft Code = "no-instances-left"
	// LeftToTrigger says that a running service would be started only by the timer or path Unit.
	LeftToTrigger Code = "left-to-trigger"
	// StoppedAsPart says that a copy is PartOf= Unit, which is removed.
	StoppedAsPart Code = "stopped-as-part"
	// StoppedWithUnlaunched says that systemd stops a copy along with Unit, which steward is no longer to launch.
	StoppedWithUnlaunched Code = "stopped-with-unlaunched"
)
