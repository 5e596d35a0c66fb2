package systemd

import (
	"context"
	"errors"

	"github.com/godbus/dbus/v5"
)

// Job is a kind of job, named after the method that queues it.
type Job string

// The jobs that steward queues.
const (
	Start              Job = "StartUnit"
	Stop               Job = "StopUnit"
	Restart            Job = "RestartUnit"
	TryRestart         Job = "TryRestartUnit" // It does nothing to an inactive unit.
	ReloadOrTryRestart Job = "ReloadOrTryRestartUnit"
)

// Mode says how a new job treats other jobs and units, as in systemctl's --job-mode.
type Mode string

// The modes that steward uses.
const (
	// Fail refuses the job if it would cancel another; see [IsConflict].
	Fail Mode = "fail"
	// Replace cancels the jobs that are in the way.
	Replace Mode = "replace"
	// IgnoreRequirements leaves alone the units that require this one, or that it requires.
	IgnoreRequirements Mode = "ignore-requirements"
	// IgnoreDependencies also runs the job without waiting for those that are ordered before it.
	IgnoreDependencies Mode = "ignore-dependencies"
)

// Queue returns once systemd has accepted a job, and does not wait for it to be done.
func (c *Conn) Queue(ctx context.Context, job Job, name string, mode Mode) error {
	defer c.startTimeout().Stop()
	return c.bus.Object(busName, managerPath).CallWithContext(ctx, busName+".Manager."+string(job), 0, name, string(mode)).Err
}

// IsConflict reports whether a job in mode Fail was refused because of one that is queued already.
func IsConflict(err error) bool {
	refusal, ok := errors.AsType[dbus.Error](err)
	return ok && refusal.Name == busName+".TransactionIsDestructive"
}

// ResetFailed clears a unit's failed state, and the count for its start limit.
func (c *Conn) ResetFailed(ctx context.Context, name string) error {
	defer c.startTimeout().Stop()
	return c.manager.ResetFailedUnitContext(ctx, name)
}

// DaemonReload has systemd read all unit files again, and waits until it has.
func (c *Conn) DaemonReload(ctx context.Context) error {
	defer c.startTimeout().Stop()
	return c.manager.ReloadContext(ctx)
}

// ShuttingDown reports whether systemd is shutting the machine down.
func (c *Conn) ShuttingDown(ctx context.Context) (bool, error) {
	defer c.startTimeout().Stop()
	state, err := c.manager.SystemStateContext(ctx)
	if err != nil {
		return false, err
	}
	return valueOf[string](state.Value) == "stopping", nil
}
