package model

import "steward/internal/record"

// Condition says whether something is wrong with a copy.
type Condition int

// The conditions.
const (
	// Fine means that the copy works, or is on its way with no setback.
	Fine Condition = iota
	// Obstructed means that the copy goes on serving its old version, and cannot take its new one.
	Obstructed
	// Unavailable means that the machine cannot get the copy's content. A fetch may mend that.
	Unavailable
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

// OutOfService reports whether the copy is of no use as it is, so that replacing it costs nothing.
func (c Condition) OutOfService() bool { return c != Fine && c != Obstructed }

// Final reports whether the condition is a failure that will not pass by itself.
func (c Condition) Final() bool { return c == Obstructed || c == Broken }
