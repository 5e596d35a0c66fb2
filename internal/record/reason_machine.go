package record

// The reasons why a machine cannot do all that it should.
const (
	// UnreadableRecord has the record's key in Value. Its cause is one of the remedies that follow.
	UnreadableRecord Code = "unreadable-record"
	RestartToMend    Code = "restart-to-mend"
	ResetToMend      Code = "reset-to-mend"
	ResumeToMend     Code = "resume-to-mend"
	LeaderMends      Code = "leader-mends"
	// NewerRecord has the record's key in Value, and its format in Count.
	NewerRecord Code = "newer-record"
	// TooOld has the machine's release in Value, if it records one, and the features that it lacks in Names.
	TooOld Code = "too-old"
	// AssignmentTooLarge says that etcd would not take a machine's next assignment, which has Count copies.
	AssignmentTooLarge Code = "assignment-too-large"
	// ReportTooLarge says that etcd would not take a machine's report, which has Count copies.
	ReportTooLarge Code = "report-too-large"
	// InvalidHostFile is an error At a place in one of the host's own files. The message stays on the host.
	InvalidHostFile Code = "invalid-host-file"
	// RolesDisagree has the roles in Names, what they disagree on in Value, and their values in Quote.
	RolesDisagree Code = "roles-disagree"
	// TwoOverlays has in Names the paths of two overlays, of which one goes by the machine's ID and one by its name.
	TwoOverlays Code = "two-overlays"
	// OtherSource has the machine's source and then the cluster's in Names.
	OtherSource Code = "other-source"
	// CannotGetCommit has the Commit, and the fetch's error in Detail.
	CannotGetCommit Code = "cannot-get-commit"
	// RejectsCommit says that this machine rejects a Commit that the leader accepted. Its cause says why.
	RejectsCommit Code = "rejects-commit"
	// OtherContent says that a Commit gives this machine another hash than it gave the leader.
	OtherContent Code = "other-content"
)

// The reasons that an agent gives for a copy, besides those that come from systemd.
const (
	// TemplateFails is an error At a place in a template, with the message in Quote.
	TemplateFails Code = "template-fails"
	// AwaitsGuard says that a fenced copy waits for the guard, which is Unit, to start.
	AwaitsGuard Code = "awaits-guard"
	// NoLease says that a fenced copy may not run because its machine holds no lease.
	NoLease Code = "no-lease"
	// CheckFails has what the health check found in Value or, if that may repeat the service's answer, in Detail.
	CheckFails Code = "check-fails"
	// CheckTimedOut says that the health check gave no answer within Wait.
	CheckTimedOut Code = "check-timed-out"
	// KeepsFailing says that a copy has failed too often, and that systemd gave no reason.
	KeepsFailing Code = "keeps-failing"
	// DeadlinePassed says that a copy was not healthy within Wait. Its cause says why.
	DeadlinePassed Code = "deadline-passed"
	// NotWellLongEnough says that a copy has never stayed well for Wait.
	NotWellLongEnough Code = "not-well-long-enough"
)

// The reasons why a machine may not join, stops leading, or is forgotten.
const (
	// NameInUse says that a live host has the name Machine. Names has its address and then its machine ID.
	NameInUse Code = "name-in-use"
	// NameReserved says that an absent host, whose machine ID is Value, has the name Machine and may run Names.
	NameReserved Code = "name-reserved"
	// AwaitsEarlierBoot says that the lease and the fence of the boot Value of Machine are being waited out.
	AwaitsEarlierBoot Code = "awaits-earlier-boot"
	// EarlierBootMayRun says that the boot Value of Machine may still run Names, which no fence stops.
	EarlierBootMayRun Code = "earlier-boot-may-run"
	// LeaseLapsed says that the leader's lease or its claim on the leadership is gone.
	LeaseLapsed Code = "lease-lapsed"
	// CannotReadCommit says that the leader cannot read the accepted Commit. Its cause says why.
	CannotReadCommit Code = "cannot-read-commit"
	// AbsentTooLong says that a machine has been absent for Wait.
	AbsentTooLong Code = "absent-too-long"
	// NoNewAssignment says that etcd has given a starting machine no assignment.
	NoNewAssignment Code = "no-new-assignment"
	// OtherHardware says the same of a host whose assignment was saved on another computer or virtual machine.
	OtherHardware Code = "other-hardware"
)
