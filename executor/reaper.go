package executor

import (
	"context"
	"syscall"

	sd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

// Reaper finds and kills units that are slow to stop. It needs no [Executor], so that it works
// when stewardd does not. The zero value is ready for use by one goroutine.
type Reaper struct{ systemd *systemd }

func (r *Reaper) connect(ctx context.Context) (err error) {
	if r.systemd == nil || !r.systemd.raw.Connected() {
		r.systemd, err = dial(ctx, nil)
	}
	return err
}

// Close ends the connection, if there is one.
func (r *Reaper) Close() {
	if r.systemd != nil {
		r.systemd.Close()
	}
}

// Lingering lists the units with BindsTo= on an anchor that are active, or have a process left.
func (r *Reaper) Lingering(ctx context.Context, anchor string) ([]string, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	defer r.systemd.deadline()()
	p := &properties{systemd: r.systemd, name: anchor}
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
	err := r.systemd.raw.Object(service, managerPath).CallWithContext(ctx, service+".Manager.GetUnitProcesses", dbus.FlagNoAutoStart, name).Store(&processes)
	return lost(err) != nil || len(processes) > 0
}

// Kill sends SIGKILL to every process in a unit's cgroup.
func (r *Reaper) Kill(ctx context.Context, name string) error {
	if err := r.connect(ctx); err != nil {
		return err
	}
	defer r.systemd.deadline()()
	return r.systemd.KillUnitWithTarget(ctx, name, sd.All, int32(syscall.SIGKILL))
}
