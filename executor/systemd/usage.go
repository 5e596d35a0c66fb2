package systemd

import (
	"context"
	"math"
	"slices"
	"time"

	"steward/manifest/unitfile"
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

// kindsWithProcesses have a cgroup. The D-Bus interface of a kind is named as its section is.
var kindsWithProcesses = []unitfile.Kind{unitfile.Service, unitfile.Socket, unitfile.Mount, unitfile.Swap, unitfile.Slice}

const (
	// These many make a second.
	microseconds = float64(time.Second / time.Microsecond)
	nanoseconds  = float64(time.Second)
	// codeExited is ExecMainCode for a process that was not killed.
	codeExited = 1
)

// ReadUsage asks systemd about units, and answers in their order. It has a connection of its own,
// for the length of the call, so that it costs nothing in between and never holds up another connection.
func ReadUsage(ctx context.Context, names []string) ([]Usage, error) {
	conn, err := Dial(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	usage := make([]Usage, len(names))
	err = InParallel(len(names), func(i int) error {
		p := conn.properties(names[i])
		usage[i] = p.readUsage(ctx)
		return p.err
	})
	if err != nil {
		return nil, err
	}
	return usage, nil
}

func (p *properties) readUsage(ctx context.Context) (u Usage) {
	kind := unitfile.KindOf(p.name)
	if !slices.Contains(kindsWithProcesses, kind) {
		return u
	}
	iface := kind.Section()
	u.CPUSeconds = p.number(ctx, iface, "CPUUsageNSec", nanoseconds)
	u.CPULimitCores = p.number(ctx, iface, "CPUQuotaPerSecUSec", microseconds)
	u.MemoryBytes = p.number(ctx, iface, "MemoryCurrent", 1)
	u.MemoryLimitBytes = p.number(ctx, iface, "MemoryMax", 1)
	if kind != unitfile.Service {
		return u
	}
	u.Restarts = p.number(ctx, iface, "NRestarts", 1)
	u.Started = p.timestamp(ctx, iface, "ExecMainStartTimestamp")
	if hasTimer(get[[]string](ctx, p, "Unit", "TriggeredBy")) {
		u.Succeeded = p.lastSuccess(ctx)
	}
	return u
}

// lastSuccess returns when a timer's service ended, if it did so well.
// It relies on the timer, whose reference keeps systemd from unloading a finished service.
//
// Result alone would mislead: it also says "success" before the first run, during any, and after
// reset-failed. So the end of the run must be the unit's last change of state, which is read last.
func (p *properties) lastSuccess(ctx context.Context) Reading {
	ended := p.timestamp(ctx, "Unit", "InactiveEnterTimestamp")
	if get[string](ctx, p, "Service", "Result") != "success" || p.number(ctx, "Service", "ExecMainCode", 1).Value != codeExited ||
		p.timestamp(ctx, "Unit", "StateChangeTimestamp") != ended {
		return Reading{}
	}
	return ended
}

// number reads a number and divides it by a scale. systemd gives the highest number for none.
func (p *properties) number(ctx context.Context, iface, key string, scale float64) Reading {
	value := getOr(ctx, p, iface, key, uint64(math.MaxUint64))
	if value == math.MaxUint64 {
		return Reading{}
	}
	return Reading{float64(value) / scale, true}
}

// timestamp reads a time in seconds since 1970. systemd gives 0 for never.
func (p *properties) timestamp(ctx context.Context, iface, key string) Reading {
	r := p.number(ctx, iface, key, microseconds)
	return Reading{r.Value, r.Value != 0}
}
