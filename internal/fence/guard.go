package fence

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"steward/internal/idle"
	"steward/internal/wake"
)

const (
	// recheckInterval bounds how late the guard sees a deadline that was brought forward, or a resume from suspend.
	recheckInterval = 2 * time.Second
	// watchdogSlack lets the guard end by itself before systemd ends it.
	watchdogSlack = 300 * time.Millisecond
	reapInterval  = 100 * time.Millisecond
)

// Guard is the guard's process: it returns when the deadline has passed, and fails if it already had.
func (f Files) Guard(ctx context.Context, log *slog.Logger) error {
	left := f.Remaining()
	if left == 0 {
		return errors.New("this machine holds no lease in etcd, so fenced units may not run; `stewardd status` says why")
	}
	// Memory is trimmed a little later, so as not to delay the units that wait for the guard.
	trim := time.AfterFunc(recheckInterval/2, idle.Trim)
	defer trim.Stop()
	for left > 0 {
		ready := fmt.Sprintf("READY=1\nWATCHDOG_USEC=%d", (left + watchdogSlack).Microseconds())
		if _, err := daemon.SdNotify(false, ready); err != nil {
			log.Warn("cannot reach systemd's watchdog", "error", err)
		}
		if !wake.Pause(ctx, min(left, recheckInterval)) {
			return nil
		}
		left = f.Remaining()
	}
	log.Warn("stopping the fenced units", "reason", "this machine has not renewed its lease in etcd in time")
	return nil
}

// Systemd is what reaping needs of systemd.
type Systemd interface {
	// Lingering lists the units that are bound to a unit and are not yet stopped with no process left.
	Lingering(ctx context.Context, anchor string) ([]string, error)
	// Kill sends SIGKILL to every process in a unit's cgroup.
	Kill(ctx context.Context, unit string) error
}

// Reap runs after the guard has ended, until every bound unit is dead. A stop job can queue behind
// others or run several commands, so it kills what outlives its timeout.
func (f Files) Reap(ctx context.Context, systemd Systemd, log *slog.Logger) error {
	began := Now()
	timeouts, err := f.Timeouts()
	if err != nil {
		log.Error("killing the fenced units at once", "reason", err)
	}
	logged := map[string]bool{}
	for {
		units, err := systemd.Lingering(ctx, Unit)
		if err == nil && len(units) == 0 {
			return nil
		}
		for _, unit := range units {
			if time.Duration(Now()-began) < timeouts[unit] {
				continue
			}
			// The signal is sent on every pass, which retries a failure and reaches new processes.
			killErr := systemd.Kill(ctx, unit)
			if killErr == nil && !logged[unit] {
				logged[unit] = true
				log.Warn("killed", "unit", unit, "reason", "fenced, and not stopped after "+timeouts[unit].String())
			}
		}
		if !wake.Pause(ctx, reapInterval) {
			return errors.Join(ctx.Err(), err)
		}
	}
}
