package systemd

import (
	"context"
	"syscall"

	sd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

// Reaper finds and kills units that are slow to stop. It has a connection of its own, so that it works
// when the rest of stewardd does not. The zero value is ready for use by one goroutine.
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

// Lingering lists the units with BindsTo= on an anchor that are active, or have a process left.
func (r *Reaper) Lingering(ctx context.Context, anchor string) ([]string, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	defer r.conn.startTimeout().Stop()
	p := r.conn.properties(anchor)
	var lingering []string
	for _, name := range get[[]string](ctx, p, "Unit", "BoundBy") {
		p.name = name
		if !isDown(get[string](ctx, p, "Unit", "ActiveState")) || r.hasProcesses(ctx, name) {
			lingering = append(lingering, name)
		}
	}
	return lingering, p.err
}

func (r *Reaper) hasProcesses(ctx context.Context, name string) bool {
	var processes []struct {
		Cgroup  string
		PID     uint32
		Command string
	}
	err := r.conn.bus.Object(busName, managerPath).CallWithContext(ctx, busName+".Manager.GetUnitProcesses", dbus.FlagNoAutoStart, name).Store(&processes)
	return IsLost(err) || len(processes) > 0
}

// Kill sends SIGKILL to every process in a unit's cgroup.
func (r *Reaper) Kill(ctx context.Context, name string) error {
	if err := r.connect(ctx); err != nil {
		return err
	}
	defer r.conn.startTimeout().Stop()
	return r.conn.manager.KillUnitWithTarget(ctx, name, sd.All, int32(syscall.SIGKILL))
}
