package record

import (
	"steward/manifest/metadata"
)

// RolloutPhase is where a rollout stands. Package rollout has the table of transitions.
type RolloutPhase string

// The phases of a rollout.
const (
	// Canary means that no copy shows the version to work, so one copy at a time tries it.
	Canary RolloutPhase = "canary"
	// AwaitingPromotion means that the version is proven, and that Promote=manual keeps it from the other copies.
	AwaitingPromotion RolloutPhase = "awaiting-promotion"
	// Rolling means that the version is proven, so MaxUnavailable= copies at a time take it.
	Rolling RolloutPhase = "rolling"
	// Halted means that the version has failed, and that every copy stays as it is.
	Halted RolloutPhase = "halted"
	// RolledBack means that the version has failed, and that the copies return to their last good one.
	RolledBack RolloutPhase = "rolled-back"
)

// Failed reports whether the rollout's version is quarantined.
func (p RolloutPhase) Failed() bool { return p == Halted || p == RolledBack }

// Rollout is an update that is under way, or that has failed. It is deleted when it ends.
type Rollout struct {
	Phase RolloutPhase `json:"phase"`
	// Families are the templates and plain units that it changes together.
	Families []string `json:"families"`
	// Good is a commit that has their last good version.
	Good string `json:"good"`
	// Restarts has the restarts that an operator asked for, by family or unit.
	Restarts map[string]int64 `json:"restarts,omitempty"`
	// Promoted is set once an operator has promoted the version that is on trial.
	Promoted bool `json:"promoted,omitempty"`
	// LostMachines are those that were lost while they tried the unproven version.
	LostMachines []string `json:"casualties,omitempty"`
	// Skipped has the hash of each copy that was put back because its machine skips a global's unproven version.
	Skipped map[string]string `json:"skipped,omitempty"`
	// FailedAlone is set once it has failed with a change that no other unit can have. It then says nothing of shared ones.
	FailedAlone bool `json:"failedAlone,omitempty"`
	// Failure is set in the failed phases, and in no other.
	Failure *Failure `json:"failure,omitempty"`
}

// Reason says why a failed rollout has stopped. It is zero for any other.
func (r Rollout) Reason() Reason {
	if !r.Phase.Failed() {
		return Reason{}
	}
	reason := Reason{Code: UpdateHalted, Unit: r.Failure.Unit, Machine: r.Failure.Machine, Commit: r.Failure.Commit}
	if r.Phase == RolledBack {
		reason.Code = UpdateRolledBack
	}
	return reason.Because(r.Failure.Reason)
}

// Failure is the copy whose failure stopped a rollout. Its content is quarantined for as long as the
// repository would give the same content to the machine that it failed on.
type Failure struct {
	Unit    string `json:"unit"`
	Machine string `json:"machine"`
	Commit  string `json:"commit"`
	Reason  Reason `json:"cause,omitzero"`

	// MachineID and Metadata are what the machine was then, so that the content can be rendered again.
	MachineID string            `json:"machineID,omitempty"`
	Metadata  metadata.Metadata `json:"metadata"`
	// Hashes has the content of the unit, and of those that changed with it.
	Hashes map[string]string `json:"hashes"`
	// Reads has the metadata that the templates of those units got, for each whose templates read any.
	Reads map[string]metadata.Metadata `json:"reads,omitempty"`
	// Late is set if the version failed after its rollout had ended.
	Late bool `json:"late,omitempty"`
}
