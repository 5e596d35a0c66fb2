package daemon

import (
	"context"

	sd "github.com/coreos/go-systemd/v22/daemon"

	"steward/internal/wake"
)

// notifySystemd speaks sd_notify until ctx ends. Readiness waits for neither Git nor etcd, and the
// watchdog is fed only while the agent's loop answers. Outside systemd all of it does nothing.
func notifySystemd(ctx context.Context, ping func(context.Context) bool) {
	_, _ = sd.SdNotify(false, sd.SdNotifyReady)
	if period, _ := sd.SdWatchdogEnabled(false); period > 0 {
		for wake.Pause(ctx, period/3) {
			answered := ping(ctx)
			if !answered {
				break
			}
			_, _ = sd.SdNotify(false, sd.SdNotifyWatchdog)
		}
	}
	<-ctx.Done()
	_, _ = sd.SdNotify(false, sd.SdNotifyStopping)
}
