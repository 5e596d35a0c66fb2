package unitfile

import "cmp"

// The sections that hold steward's options. They mean the same.
const (
	StewardSection = "X-Steward"
	FleetSection   = "X-Fleet"
)

// IsOptionSection reports whether a section holds steward's options.
func IsOptionSection(section string) bool {
	return section == StewardSection || section == FleetSection
}

// fleetKeys maps fleet's older spellings of options to today's.
var fleetKeys = map[string]string{
	"X-ConditionMachineID": "MachineID", "X-ConditionMachineBootID": "MachineID", "X-ConditionMachineOf": "MachineOf",
	"X-ConditionMachineMetadata": "MachineMetadata", "X-Conflicts": "Conflicts",
}

// OptionName returns today's name for a key in a section of options.
func OptionName(key string) string { return cmp.Or(fleetKeys[key], key) }
