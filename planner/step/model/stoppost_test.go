package model

import (
	"testing"
	"time"

	"steward/internal/record"
)

func TestOnlyAUnitWithExecStopPostWaitsForIt(t *testing.T) {
	lost := Member{FenceDelay: 10 * time.Second, StopPost: record.StopPostTimes{"box.service": 12 * time.Second}}
	for unit, want := range map[string]time.Duration{"plain.service": 17 * time.Second, "box.service": 29 * time.Second} {
		wait, certain := lost.FenceWait(record.Copy{Unit: unit, Fencing: record.Fencing{KilledWithin: 10 * time.Second}})
		if wait != want || !certain {
			t.Errorf("%s waits %s (certain: %t), want %s", unit, wait, certain, want)
		}
	}
}
