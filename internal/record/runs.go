package record

import (
	"strings"
	"time"
)

// Runs is what a machine has counted of a copy's runs since the copy was installed, or the machine booted.
// It is for people to read, and no decision depends on it.
type Runs struct {
	// Started is when the latest began, by the machine's clock.
	Started time.Time `json:"started,omitzero"`
	// Restarts counts those after the first, since the last update that needed a new run. A job's runs do not count.
	Restarts int `json:"restarts,omitempty"`
	// Failures counts failed starts, runs and reloads since the content changed or a restart was asked for.
	Failures int `json:"failures,omitempty"`
	// LastFailure says why the latest failed. It outlasts a quick restart by some seconds.
	LastFailure Reason `json:"lastFailure,omitzero"`
}

// Equal reports whether two counts say the same.
func (r Runs) Equal(other Runs) bool {
	return r.Started.Equal(other.Started) && r.Restarts == other.Restarts && r.Failures == other.Failures && r.LastFailure.Equal(other.LastFailure)
}

// HasRun reports whether a run of the copy has begun and not ended.
func (r CopyReport) HasRun() bool {
	return r.Active != "" && r.Active != "inactive" && r.Active != "failed" && !strings.HasPrefix(r.Sub, "auto-restart")
}
