package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.AwaitsCheck: "waiting for its health check to pass{: value}{: detail}",

		record.NotRenamed:      `it keeps the name "{machine}", although its settings say "{value}": {cause}; then restart its stewardd`,
		record.NameOfAnother:   "another machine has that name; choose a different one, or run `stewardd forget {machine}` if that host is off for good",
		record.NameOfOtherBoot: "another boot had the name when stewardd started; let this one join or, if it is a clone, give it a new /etc/machine-id",
		record.NameInMoves:     "wait for the move of {names}",
		record.NameHasOverlay:  "it would lose its overlay; push a copy of machines/{machine}.yaml as machines/{value}.yaml",
		record.NameInPins:      "{names} would lose the machine in MachineID=; push MachineID={value} instead",
		record.NameInData:      "{names} would see the new name, as the instance or in a template, and might not find its data; take the name out of it, or switch it off",
		record.NameIsCertified: `it keeps the name "{machine}", although its settings say "{value}", since a host that joined by token cannot be renamed; set the name back, or let it join anew`,
		record.RenameFailed:    "{detail}; mend that",
	})
}
