package planner

import (
	"fmt"

	"steward/manifest"
)

// Rollout is an update that is under way, or that has failed.
type Rollout struct {
	// Families are the templates and plain units that it changes together.
	Families []string `json:"families"`
	// Good is a commit that has their last good version.
	Good string `json:"good"`
	// Restarts has the restarts that an operator asked for, by family or unit.
	Restarts map[string]int64 `json:"restarts,omitempty"`
	// Casualties are the machines that were lost while they tried the unproven version.
	Casualties []string `json:"casualties,omitempty"`
	Failure    *Failure `json:"failure,omitempty"`
}

// Failure is why a rollout has halted. Its content is quarantined for as long as the repository
// would give the same to the machine that it failed on.
type Failure struct {
	Unit       string `json:"unit"`
	Machine    string `json:"machine"`
	Commit     string `json:"commit"`
	Reason     string `json:"reason"`
	RolledBack bool   `json:"rolledBack,omitempty"`

	MachineID string            `json:"machineID,omitempty"`
	Metadata  manifest.Metadata `json:"metadata"`
	Hashes    map[string]string `json:"hashes"` // of the unit and those that changed with it
}

func (f *Failure) String() string {
	outcome := "the update is halted"
	if f.RolledBack {
		outcome = "the update is rolled back"
	}
	return fmt.Sprintf("%s failed on %s at commit %.7s (%s), so %s; change the unit, or retry with `stewardd restart %[1]s`",
		f.Unit, f.Machine, f.Commit, f.Reason, outcome)
}
