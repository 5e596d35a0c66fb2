package systemd

import (
	"context"
	"errors"
	"time"

	sd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

// Barrier is a transient service that runs nothing until the host shuts down. systemd stops units in the
// reverse of their order, so those that come before the barrier run on until its stop command has ended.
type Barrier struct {
	Name, Description string
	// After names more units that are to outlast the stop command.
	After []string
	// Last puts the barrier before every ordinary service, so that it stops only when they all have.
	Last bool
	// StopCommand is killed after StopTimeout. Its failure is ignored.
	StopCommand []string
	StopTimeout time.Duration
}

// StartBarrier starts a barrier, unless it is there already. It does not wait for the units before it to start.
func (c *Conn) StartBarrier(ctx context.Context, b Barrier) error {
	defer c.startTimeout().Stop()
	type command struct {
		Path          string
		Arguments     []string
		IgnoreFailure bool
	}
	properties := []sd.Property{
		sd.PropDescription(b.Description), sd.PropType("oneshot"), sd.PropRemainAfterExit(true), sd.PropAfter(b.After...),
		{Name: "ExecStop", Value: dbus.MakeVariant([]command{{b.StopCommand[0], b.StopCommand, true}})},
		{Name: "TimeoutStopUSec", Value: dbus.MakeVariant(uint64(b.StopTimeout.Microseconds()))},
		{Name: "RefuseManualStop", Value: dbus.MakeVariant(true)},
		{Name: "IgnoreOnIsolate", Value: dbus.MakeVariant(true)},
	}
	if b.Last {
		properties = append(properties,
			sd.Property{Name: "DefaultDependencies", Value: dbus.MakeVariant(false)},
			sd.PropBefore("sysinit.target", "shutdown.target"), sd.PropConflicts("shutdown.target"))
	}
	_, err := c.manager.StartTransientUnitContext(ctx, b.Name, "ignore-dependencies", properties, nil)
	if refusal, ok := errors.AsType[dbus.Error](err); ok && refusal.Name == busName+".UnitExists" {
		return nil
	}
	return err
}
