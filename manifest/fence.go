package manifest

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	// defaultFence stands in for systemd's 90 s, which every failover would have to wait out.
	defaultFence = 10 * time.Second
	maxSpan      = 24 * time.Hour
)

// fenceAfter applies a setting to the time that a fenced unit gets to stop. A timeout that is
// unlimited, or that systemd would ignore, sets none.
func fenceAfter(fence time.Duration, s Setting) time.Duration {
	if s.Key != "TimeoutStopSec" && s.Key != "TimeoutSec" {
		return fence
	}
	if span, _ := parseTimeSpan(s.Value); span > 0 {
		return span
	}
	return defaultFence
}

var timeSpanPart = regexp.MustCompile(`^\s*(\d*\.?\d+)\s*([a-zµ]*)`)

var timeUnits = map[string]time.Duration{
	"us": time.Microsecond, "usec": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond, "msec": time.Millisecond,
	"": time.Second, "s": time.Second, "sec": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": maxSpan, "day": maxSpan, "days": maxSpan, "w": maxSpan, "week": maxSpan, "weeks": maxSpan,
}

// parseTimeSpan reads systemd's "1min 30s", up to a day.
func parseTimeSpan(text string) (time.Duration, bool) {
	total := 0.0
	for strings.TrimSpace(text) != "" {
		part := timeSpanPart.FindStringSubmatch(text)
		if part == nil || timeUnits[part[2]] == 0 {
			return 0, false
		}
		number, _ := strconv.ParseFloat(part[1], 64) // the pattern admits only numbers
		total, text = total+number*float64(timeUnits[part[2]]), text[len(part[0]):]
	}
	return time.Duration(min(total, float64(maxSpan))), true
}
