package manifest

import (
	"time"

	"steward/manifest/unitfile"
)

const (
	// defaultFence stands in for systemd's 90 s, which every failover would have to wait out.
	defaultFence = 10 * time.Second
)

// fenceAfter applies a setting to the time that a fenced unit gets to stop. A timeout that is
// unlimited, or that systemd would ignore, sets none.
func fenceAfter(fence time.Duration, s unitfile.Setting) time.Duration {
	if s.Key != "TimeoutStopSec" && s.Key != "TimeoutSec" {
		return fence
	}
	if span, _ := unitfile.ParseTimeSpan(s.Value); span > 0 {
		return span
	}
	return defaultFence
}
