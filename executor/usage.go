package executor

import (
	"context"
	"math"
	"path"
	"time"
)

// Reading is a figure of systemd's, which may have none: a controller is off, or no limit is set.
type Reading struct {
	Value float64
	Known bool
}

// Usage is what a unit uses and may use.
type Usage struct {
	CPUSeconds, CPULimitCores     Reading
	MemoryBytes, MemoryLimitBytes Reading
	// Restarts counts those by the unit's own Restart=, since it was last started in another way.
	Restarts Reading
	// Started is when a service's main process last began, in seconds since 1970.
	Started Reading
	// Succeeded is when the latest run of a timer's service ended, if it has ended and did so well.
	Succeeded Reading
}

// cgroupInterfaces names the D-Bus interface of each type of unit that has processes.
var cgroupInterfaces = map[string]string{".service": "Service", ".socket": "Socket", ".mount": "Mount", ".swap": "Swap", ".slice": "Slice"}

const (
	// These many make a second.
	microseconds = float64(time.Second / time.Microsecond)
	nanoseconds  = float64(time.Second)
	// codeExited is ExecMainCode for a process that was not killed.
	codeExited = 1
)

// ReadUsage asks systemd about units, and answers in their order. It has a connection of its own,
// for the length of the call, so that it costs nothing in between and never holds up an [Executor].
func ReadUsage(ctx context.Context, names []string) ([]Usage, error) {
	s, err := dial(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	usage := make([]Usage, len(names))
	err = s.inParallel(len(names), func(i int) error {
		p := &properties{systemd: s, name: names[i]}
		usage[i] = p.readUsage(ctx)
		return p.err
	})
	if err != nil {
		return nil, err
	}
	return usage, nil
}

func (p *properties) readUsage(ctx context.Context) (u Usage) {
	iface := cgroupInterfaces[path.Ext(p.name)]
	if iface == "" {
		return u
	}
	u.CPUSeconds = p.figure(ctx, iface, "CPUUsageNSec", nanoseconds)
	u.CPULimitCores = p.figure(ctx, iface, "CPUQuotaPerSecUSec", microseconds)
	u.MemoryBytes = p.figure(ctx, iface, "MemoryCurrent", 1)
	u.MemoryLimitBytes = p.figure(ctx, iface, "MemoryMax", 1)
	if iface != "Service" {
		return u
	}
	u.Restarts = p.figure(ctx, iface, "NRestarts", 1)
	u.Started = p.moment(ctx, iface, "ExecMainStartTimestamp")
	if hasTimer(get[[]string](ctx, p, "Unit", "TriggeredBy")) {
		u.Succeeded = p.success(ctx)
	}
	return u
}

// success relies on the timer, whose reference keeps systemd from unloading a finished service.
//
// Result alone would mislead: it also says "success" before the first run, during any, and after
// reset-failed. So the end of the run must be the unit's last change of state, which is read last.
func (p *properties) success(ctx context.Context) Reading {
	ended := p.moment(ctx, "Unit", "InactiveEnterTimestamp")
	if get[string](ctx, p, "Service", "Result") != "success" || p.figure(ctx, "Service", "ExecMainCode", 1).Value != codeExited ||
		p.moment(ctx, "Unit", "StateChangeTimestamp") != ended {
		return Reading{}
	}
	return ended
}

// figure reads a number and divides it by a scale. systemd gives the highest number for none.
func (p *properties) figure(ctx context.Context, iface, key string, scale float64) Reading {
	value := getOr(ctx, p, iface, key, uint64(math.MaxUint64))
	if value == math.MaxUint64 {
		return Reading{}
	}
	return Reading{float64(value) / scale, true}
}

// moment reads a timestamp, which is 0 for never.
func (p *properties) moment(ctx context.Context, iface, key string) Reading {
	r := p.figure(ctx, iface, key, microseconds)
	return Reading{r.Value, r.Value != 0}
}
