package model

import "steward/internal/record"

// Condition says whether something is wrong with a copy. The worse a condition, the greater it is.
type Condition int

// The conditions. The planner takes a copy that is Failing or Broken for out of service: replacing it
// costs nothing. Only one that is Broken or Obstructed is a failure to report.
const (
	// Fine means that the copy works, or is on its way with no setback.
	Fine Condition = iota
	// Unavailable means that the machine cannot get the copy's content. A fetch may mend that.
	Unavailable
	// Obstructed means that the copy goes on serving its old version, and cannot take its new one.
	Obstructed
	// Failing means that the copy is down and is being retried. It is too early for a verdict.
	Failing
	// Broken means that the copy is unhealthy, or that it is kept from running.
	Broken
)

// ConditionOf judges a copy by its machine's report. It is the only definition of "broken": the
// planner, status, wait, the page and the metrics all use it.
func ConditionOf(r record.CopyReport) Condition {
	switch {
	case r.Health == record.Unhealthy:
		return Broken
	case r.State == record.Blocked && r.Health == record.Healthy:
		return Obstructed
	case r.State == record.Blocked:
		return Broken
	case r.State == record.Failed:
		return Failing
	case r.State == record.Missing:
		return Unavailable
	}
	return Fine
}

// Final reports whether the condition is a failure that will not pass by itself.
func (c Condition) Final() bool { return c == Obstructed || c == Broken }
