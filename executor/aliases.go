package executor

import (
	"context"

	"steward/executor/systemd"
	"steward/internal/record"
)

// This file has names that belong to other packages. It goes once no caller uses them.

// State is [record.CopyState].
type State = record.CopyState

// The states of a copy.
const (
	Pending  = record.Pending
	Running  = record.Running
	Loaded   = record.Loaded
	Done     = record.Done
	Failed   = record.Failed
	Blocked  = record.Blocked
	Stopping = record.Stopping
)

// These are package systemd's.
type (
	Usage   = systemd.Usage
	Reading = systemd.Reading
	Reaper  = systemd.Reaper
)

// ReadUsage is [systemd.ReadUsage].
func ReadUsage(ctx context.Context, names []string) ([]Usage, error) {
	return systemd.ReadUsage(ctx, names)
}

// holdFor returns a copy's HoldFor, or else its Hold as a reason.
func holdFor(c Copy) record.Reason {
	if c.Hold == "" {
		return c.HoldFor
	}
	return c.HoldFor.Or(record.Reason{Code: record.Sentence, Detail: c.Hold})
}
