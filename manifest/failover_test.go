package manifest

import (
	"testing"
	"time"
)

func TestFenceIsTheStopTimeoutOfAFencedUnit(t *testing.T) {
	for lines, want := range map[string]time.Duration{
		"":                                   10 * time.Second,
		"TimeoutStopSec=45":                  45 * time.Second,
		"TimeoutStopSec=1min 30s":            90 * time.Second,
		"TimeoutStopSec=1m500ms":             60500 * time.Millisecond,
		"TimeoutStopSec=3\nTimeoutSec=0.5h":  30 * time.Minute,
		"TimeoutStopSec=infinity":            10 * time.Second,
		"TimeoutStopSec=0":                   10 * time.Second,
		"TimeoutStopSec=99999999999999weeks": 24 * time.Hour,
		"StateDirectory=a":                   0,
		"[X-Steward]\nFailover=immediate":    0,
		"[X-Steward]\nGlobal=true":           0,
		"\n-- steward.yaml --\npolicy: {overridable: [Service.Timeout*]}\n-- machines/m.yaml --\nunits: {a.service: {Service: {TimeoutStopSec: 7}}}": 7 * time.Second,
	} {
		if got := render(t, files("-- units/a.service --\n[Service]\nExecStart=/bin/a\n"+lines+"\n"), "a.service").Fence; got != want {
			t.Errorf("%q: got %s, want %s", lines, got, want)
		}
	}
}
