package record

// The reasons why the executor keeps a copy from being installed or started. Paths are in Names.
const (
	// ContentNotHere says that the machine does not have the copy's content yet.
	ContentNotHere Code = "content-not-here"
	// InvalidContent refuses a name, path or setting that no valid repository gives. Detail says which.
	InvalidContent Code = "invalid-content"
	// HostHasUnit says that the host has its own file for the unit's name, at a path.
	HostHasUnit Code = "host-has-unit"
	// HostHasTransientUnit says that the host has a transient unit of the name, which cannot be taken over.
	HostHasTransientUnit Code = "host-has-transient-unit"
	// HostRunsUnit says that a unit of the name is active, although it has no file any more.
	HostRunsUnit Code = "host-runs-unit"
	// GlobUnmatched says that the required glob in Unit, of the setting in Value, matches nothing on the machine.
	GlobUnmatched Code = "glob-unmatched"
	// AwaitsUnitStop says that a required Unit is leaving the machine, and must be gone first.
	AwaitsUnitStop Code = "awaits-unit-stop"
	// ProcessesLeft says that a one-copy unit which is leaving has processes that its stop has not ended.
	// Value is its stop timeout, after which they are killed.
	ProcessesLeft Code = "processes-left"
	// AwaitsUnitActive says that a Unit which the copy is bound to is not active.
	AwaitsUnitActive Code = "awaits-unit-active"
)

// The reasons why a copy's files cannot be put in place. Paths are in Names, and the system's error is in Value.
const (
	// FileError is a failure on disk that has no code of its own. Value has the operation, the path and the error.
	FileError Code = "file-error"
	// CannotWrite and CannotMakeDir have a path.
	CannotWrite   Code = "cannot-write"
	CannotMakeDir Code = "cannot-make-dir"
	// CannotKeepOriginal and CannotRecordClaim have a shipped path, and then the state directory.
	CannotKeepOriginal Code = "cannot-keep-original"
	CannotRecordClaim  Code = "cannot-record-claim"
	// PathIsTheHosts says that the host has a file where one of the unit's belongs.
	PathIsTheHosts Code = "path-is-the-hosts"
	// PathIsStewards says that a shipped path is among steward's own files.
	PathIsStewards Code = "path-is-stewards"
	// PathIsNoFile says that a directory or a special file is at a shipped path.
	PathIsNoFile Code = "path-is-no-file"
	// OwnerMissing says that the host lacks the user or group in Value, to whom a shipped file is to belong.
	OwnerMissing Code = "owner-missing"
	// PathIsAlias says that a shipped path is another name for the second, which is shipped already.
	PathIsAlias Code = "path-is-alias"
	// PathIsShared says that Unit needs other content at a shipped path.
	PathIsShared Code = "path-is-shared"
	// FileDoesNotStay says that a shipped file differed right after it was written. Value is its mode.
	FileDoesNotStay Code = "file-does-not-stay"
)

// The reasons why a copy cannot have its secrets. None has any part of a key or a secret.
const (
	// CannotDecrypt has the secret's path in the repository in Names. Its cause says why.
	CannotDecrypt Code = "cannot-decrypt"
	// CannotReadIdentity has the identity file in Names, and the system's error in Value.
	CannotReadIdentity Code = "cannot-read-identity"
	// InvalidIdentity says that the identity file, in Names, has no key that steward can use.
	InvalidIdentity Code = "invalid-identity"
	// NoMatchingKey says that no key in the identity file, in Names, is among the secret's recipients.
	NoMatchingKey Code = "no-matching-key"
	// SecretDamaged says that the secret is not a whole age file.
	SecretDamaged Code = "secret-damaged"
	// SecretsOnDisk says that the directory for plaintext, in Names, is neither a tmpfs nor a ramfs.
	SecretsOnDisk Code = "secrets-on-disk"
	// SecretsTooLarge says that the unit's secrets pass systemd's limit.
	SecretsTooLarge Code = "secrets-too-large"
)

// The reasons that come from systemd. A result is systemd's name for it, such as "exit-code".
const (
	// UnitUnloadable says that systemd cannot load Unit. Value is its load state.
	UnitUnloadable Code = "unit-unloadable"
	// RunFailed has the run's result in Value. Its cause, if it has one, says what could not be executed, or how the program ended.
	RunFailed Code = "run-failed"
	// ExitedWith has the main process's exit status in Count.
	ExitedWith Code = "exited-with"
	// KilledBy has the name of the signal that ended the main process in Value.
	KilledBy Code = "killed-by"
	// RunExited says that a service which should stay active ended without an error.
	RunExited Code = "run-exited"
	// DependencyFailed says that a unit which it requires did not start.
	DependencyFailed Code = "dependency-failed"
	// StartJobFailed has the job's result in Value.
	StartJobFailed Code = "start-job-failed"
	// ReloadFailed has the result of the unit's own reload in Value.
	ReloadFailed Code = "reload-failed"
	// RestartIneffective says that the old run is still there after a restart.
	RestartIneffective Code = "restart-ineffective"
	// JobRefused has what steward asked for in Value, and systemd's answer in Detail.
	JobRefused Code = "job-refused"
	// DaemonReloadRefused has systemd's answer in Detail.
	DaemonReloadRefused Code = "daemon-reload-refused"
	// ConditionUnmet says that systemd skipped the unit. It is no failure.
	ConditionUnmet Code = "condition-unmet"
	// HostDropIns notes that the host's drop-ins, whose paths are Names, apply to the unit. It is no failure.
	HostDropIns Code = "host-drop-ins"
)

// Unfit reports whether the reason is that one machine cannot run some content, where another might.
func (r Reason) Unfit() bool {
	switch r.Code {
	case CannotDecrypt, CannotReadIdentity, InvalidIdentity, NoMatchingKey, SecretsOnDisk, TemplateFails,
		PathIsTheHosts, PathIsStewards, PathIsNoFile, PathIsAlias, PathIsShared, CannotStart,
		SecretsTooLarge, CannotWrite, SystemdTooOld, NoPodman, PodmanRefuses, CannotGenerate:
		return true
	}
	return r.LacksArtifact()
}
