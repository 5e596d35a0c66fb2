package systemd

import (
	"context"
	"encoding/hex"
	"syscall"

	sd "github.com/coreos/go-systemd/v22/dbus"
)

// Reaper asks after units that are slow to stop. It has a connection of its own, so that it works when the
// rest of stewardd does not. The zero value is ready for use by one goroutine.
type Reaper struct{ conn *Conn }

func (r *Reaper) connect(ctx context.Context) (err error) {
	if r.conn == nil || !r.conn.bus.Connected() {
		r.conn, err = Dial(ctx, nil)
	}
	return err
}

// Close ends the connection, if there is one.
func (r *Reaper) Close() {
	if r.conn != nil {
		r.conn.Close()
	}
}

// BoundBy lists the units with BindsTo= on an anchor.
func (r *Reaper) BoundBy(ctx context.Context, anchor string) ([]string, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	return r.conn.ReadDependencies(ctx, anchor, "BoundBy")
}

// List is [Conn.List].
func (r *Reaper) List(ctx context.Context, names []string) ([]Unit, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	return r.conn.List(ctx, names)
}

// Runs returns the ID of each unit's latest run. It is empty for a unit that systemd has unloaded since.
func (r *Reaper) Runs(ctx context.Context, names []string) ([]string, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	runs := make([]string, len(names))
	return runs, InParallel(len(names), func(i int) error {
		p := r.conn.properties(names[i])
		runs[i] = hex.EncodeToString(get[[]byte](ctx, p, "Unit", "InvocationID"))
		return p.err
	})
}

// Target chooses some of a unit's processes.
type Target = sd.Who

// The targets. Both reach a main process that has left the unit's cgroup.
const (
	MainProcess  = sd.Main
	AllProcesses = sd.All
)

// Kill has systemd send SIGKILL to each of some units. It fails only if the connection is lost.
func (r *Reaper) Kill(ctx context.Context, names []string, target Target) error {
	if err := r.connect(ctx); err != nil {
		return err
	}
	return InParallel(len(names), func(i int) error {
		if err := r.conn.Kill(ctx, names[i], target); IsLost(err) {
			return err
		}
		return nil
	})
}

// Kill sends SIGKILL to a unit's processes.
func (c *Conn) Kill(ctx context.Context, name string, target Target) error {
	defer c.startTimeout().Stop()
	return c.manager.KillUnitWithTarget(ctx, name, target, int32(syscall.SIGKILL))
}

// StartAgain queues a start of an anchor that is ending, and reports whether it has. That start waits for none of
// the stops of the bound units, as an ordinary one would. It is not queued if the anchor or the host is meant to stop.
func (r *Reaper) StartAgain(ctx context.Context, anchor string) (queued bool, err error) {
	units, err := r.List(ctx, []string{anchor})
	if err != nil || units[0].Job == "stop" {
		return false, err
	}
	shuttingDown, err := r.conn.ShuttingDown(ctx)
	if err != nil || shuttingDown {
		return false, err
	}
	err = r.conn.Queue(ctx, Start, anchor, IgnoreDependencies)
	return err == nil, err
}
