package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.CannotStart:       "it could not start on this machine, as {cause}",
		record.NeverExecuted:     "its last start failed before any of its commands ran",
		record.AwaitsUnitInstall: "waiting for {unit} to be installed",
		record.AwaitsUnitStart:   "waiting for {unit} to start, as {cause}",

		record.ProgramMissing:       "its program was not found{: detail}",
		record.ProgramNotExecutable: "its program is not executable{: detail}",
		record.InterpreterMissing:   "the interpreter of its script was not found{: detail}",
		record.UserMissing:          "its user does not exist{: detail}",
		record.GroupMissing:         "its group does not exist{: detail}",
		record.PathMissing:          "a path in its {value}= does not exist{: detail}",

		record.SystemdTooOld:  "it needs systemd {count}, not {value}, for {names}",
		record.SystemdIgnores: "it runs without {names}: that needs systemd {count}, and the machine has {value}{; cause}",

		record.KeepsBeingStopped: "something stops it soon after each start, such as StopWhenUnneeded= or a unit that conflicts with it",

		record.NotStartedYet:  "nothing has started this version there yet",
		record.ChangedInPlace: "it changed, and its members run on",
	})
}
