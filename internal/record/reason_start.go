package record

// The reasons why a unit's commands cannot be executed on a machine. Detail has the path or name that the unit gives.
const (
	// CannotStart refuses content that no start would try at once. Its cause is one of the others.
	CannotStart Code = "cannot-start"
	// NeverExecuted says that the last start failed before any command ran, when systemd no longer tells why.
	NeverExecuted Code = "never-executed"
	// AwaitsUnitInstall says that the Unit which a trigger starts has been refused.
	AwaitsUnitInstall Code = "awaits-unit-install"
	// AwaitsUnitStart says that the copy lacks something which Unit, as it is still starting, may yet provide.
	AwaitsUnitStart Code = "awaits-unit-start"

	// ProgramMissing, ProgramNotExecutable and InterpreterMissing are about the program of an Exec…= line.
	ProgramMissing       Code = "program-missing"
	ProgramNotExecutable Code = "program-not-executable"
	InterpreterMissing   Code = "interpreter-missing"
	// UserMissing and GroupMissing say that none of the host's databases has the name.
	UserMissing  Code = "user-missing"
	GroupMissing Code = "group-missing"
	// PathMissing is about a path that systemd needs before it executes anything. Value is the setting.
	PathMissing Code = "path-missing"
)

// The reasons about an old systemd. Value is its release, Names are what it lacks, and Count is the first release with them all.
const (
	// SystemdTooOld refuses content that would not work as it is written.
	SystemdTooOld Code = "systemd-too-old"
	// SystemdIgnores notes what has no effect in a copy that is installed. It is no failure. Its cause is another note.
	SystemdIgnores Code = "systemd-ignores"
)

// KeepsBeingStopped says that something other than steward stops a unit soon after each start.
const KeepsBeingStopped Code = "keeps-being-stopped"

// NotStartedYet says what it means that a copy is untried.
const NotStartedYet Code = "not-started-yet"

// ChangedInPlace says in a plan that a slice takes its change with no restart.
const ChangedInPlace Code = "changed-in-place"
