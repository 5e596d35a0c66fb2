package systemd

import (
	"context"
	"math"
	"time"

	"github.com/godbus/dbus/v5"

	"steward/manifest/unitfile"
)

// Leftovers are processes that outlive a stop, as KillMode= and SendSIGKILL= can allow.
type Leftovers struct {
	// Units are those in whose cgroups they are.
	Units []string
	// StopTimeout is the longest TimeoutStopSec= of those units. It is 0 if none has a limit.
	StopTimeout time.Duration
}

// Exist reports whether there are any.
func (l Leftovers) Exist() bool { return len(l.Units) > 0 }

// HasGivenUp reports whether systemd has run all the commands of a stop, and has waited for the unit's processes.
func (u Unit) HasGivenUp() bool { return u.Idle() || u.Job == "stop" && u.Sub == "final-sigterm" }

// ReadLeftovers looks for those of a unit, and of the instances of some templates that are down.
func (c *Conn) ReadLeftovers(ctx context.Context, name string, templates []string) (Leftovers, error) {
	var left Leftovers
	names, err := c.downInstances(ctx, templates)
	if err != nil {
		return left, err
	}
	for _, name := range append(names, name) {
		has, err := c.hasProcesses(ctx, name)
		if err != nil {
			return left, err
		}
		if !has {
			continue
		}
		left.Units = append(left.Units, name)
		p := c.properties(name)
		if timeout := getOr(ctx, p, "Service", "TimeoutStopUSec", uint64(math.MaxUint64)); timeout < math.MaxInt64/1000 {
			left.StopTimeout = max(left.StopTimeout, time.Duration(timeout)*time.Microsecond)
		}
		if p.err != nil {
			return left, p.err
		}
	}
	return left, nil
}

// downInstances lists those that systemd still has loaded, as it does any whose cgroup is not empty.
func (c *Conn) downInstances(ctx context.Context, templates []string) ([]string, error) {
	defer c.startTimeout().Stop()
	var names []string
	for _, template := range templates {
		units, err := c.manager.ListUnitsByPatternsContext(ctx, []string{"inactive", "failed"}, []string{unitfile.ParseName(template).WithInstance("*")})
		if err != nil {
			return nil, err
		}
		for _, u := range units {
			names = append(names, u.Name)
		}
	}
	return names, nil
}

func (c *Conn) hasProcesses(ctx context.Context, name string) (bool, error) {
	defer c.startTimeout().Stop()
	var processes []struct {
		Cgroup  string
		PID     uint32
		Command string
	}
	err := c.bus.Object(busName, managerPath).CallWithContext(ctx, busName+".Manager.GetUnitProcesses", dbus.FlagNoAutoStart, name).Store(&processes)
	if IsLost(err) {
		return false, err
	}
	return len(processes) > 0, nil // systemd refuses to tell of a unit that it has unloaded, which has none.
}

// KillLeftovers sends them SIGKILL.
func (c *Conn) KillLeftovers(ctx context.Context, left Leftovers) error {
	for _, name := range left.Units {
		if err := c.Kill(ctx, name, AllProcesses); err != nil {
			return err
		}
	}
	return nil
}
