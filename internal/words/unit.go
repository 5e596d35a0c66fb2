package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.ContentNotHere:       "its content is not on this machine yet",
		record.InvalidContent:       "{detail}",
		record.HostHasUnit:          "the host has its own {first}: rename the unit, or set TakeOver=yes",
		record.HostHasTransientUnit: "the host has a transient unit of this name: stop it, or rename the unit",
		record.HostRunsUnit:         "the host is running a unit of this name: rename the unit, or set TakeOver=yes",
		record.GlobUnmatched:        "{value}={unit} matches no unit on this machine",
		record.AwaitsUnitStop:       "waiting for {unit} to stop",
		record.ProcessesLeft:        "its stop has left processes running; they are killed {value} after it began",
		record.AwaitsUnitActive:     "waiting for {unit} to be active",

		record.FileError:          "{value}",
		record.CannotWrite:        "cannot write {first}: {value}",
		record.CannotMakeDir:      "cannot make {first}: {value}",
		record.CannotKeepOriginal: "cannot keep in {second} what is at {first}: {value}",
		record.CannotRecordClaim:  "cannot record in {second} that steward ships {first}: {value}",
		record.PathIsTheHosts:     "{first} exists and is not steward's: remove or rename it",
		record.PathIsStewards:     "{first} is among steward's own files: ship it elsewhere",
		record.OwnerMissing:       "{first} cannot be given to the {value}, which the host lacks: create it, or write its number in Files=",
		record.PathIsNoFile:       "{first} is a directory or a special file, which steward never replaces: move it, or ship to another path",
		record.PathIsAlias:        "{first} is the same file as {second}, which is already shipped: use one of the two paths",
		record.PathIsShared:       "{unit} has other content at {first}: make them the same, or ship to another path",
		record.FileDoesNotStay:    "{first} does not keep its content and mode {value}: stop what changes it, or ship to another path",

		record.CannotDecrypt:      "cannot decrypt {first}: {cause}",
		record.CannotReadIdentity: "cannot read {first}: {value}: put this machine's key there, or set --age-identity",
		record.InvalidIdentity:    "{first} is neither age identities nor an Ed25519 or RSA private key without a passphrase: replace it, or set --age-identity",
		record.NoMatchingKey:      "it is not encrypted to a key in {first}: encrypt it to this machine too, or set --age-identity",
		record.SecretDamaged:      "it is damaged, or not an age file: encrypt it again",
		record.SecretsOnDisk:      "{first} is not in memory: mount a ramfs or tmpfs there",
		record.SecretsTooLarge:    "its secrets come to more than 1 MiB, which is all that systemd passes to a unit: make them smaller",

		record.UnitUnloadable:      "systemd cannot load it ({value}): see journalctl -u {unit}",
		record.RunFailed:           "it failed with result {value|unknown}{: cause}",
		record.ExitedWith:          "exit status {count}",
		record.KilledBy:            "killed by {value}",
		record.RunExited:           "it exited",
		record.DependencyFailed:    "a unit that it requires did not start",
		record.StartJobFailed:      "its start job ended with result {value}",
		record.ReloadFailed:        "its reload failed with result {value}",
		record.RestartIneffective:  "its restart did not go through",
		record.JobRefused:          "systemd refused to {value} it{: detail}",
		record.DaemonReloadRefused: "systemd refused to reload{: detail}",
		record.ConditionUnmet:      "systemd skipped it: a condition is not met",
		record.HostDropIns:         "the host's own drop-ins apply: {names}",
	})
}
