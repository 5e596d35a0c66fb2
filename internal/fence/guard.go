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
)

// Guard is the guard's process: it returns when the deadline has passed, and fails if it already had.
// Meanwhile it finishes what the last reaper has left to it.
func (f Files) Guard(ctx context.Context, manager Systemd, log *slog.Logger) error {
	left := f.Remaining()
	if left == 0 {
		return errors.New("this machine holds no lease in etcd, so fenced units may not run; `stewardd status` says why")
	}
	// The guard must end on time, so it does not wait for this goroutine, which ends with the process.
	go f.finishReaping(ctx, manager, log)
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
