// Package idle gives memory back to the host when a process has gone quiet.
//
// Left alone, Go's runtime keeps the heap of the last spell of work for minutes:
// an idle process allocates too little to start a collection.
package idle

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"steward/internal/wake"
)

const (
	sampleInterval = 2 * time.Second
	// A process is quiet if it allocates less than quietBytes between two samples.
	quietBytes = 512 << 10
	// A trim is worth its collection once minTrimBytes were allocated since the last.
	minTrimBytes = 4 << 20
)

// Trim collects garbage and returns the unused heap to the kernel.
func Trim() { debug.FreeOSMemory() }

// TrimWhenQuiet trims after each spell of work, until ctx ends.
func TrimWhenQuiet(ctx context.Context) {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var history allocations
	for wake.Pause(ctx, sampleInterval) {
		metrics.Read(sample)
		var trim bool
		history, trim = history.next(sample[0].Value.Uint64())
		if trim {
			Trim()
		}
	}
}

// allocations holds two earlier readings of the bytes that the process has ever allocated.
type allocations struct {
	atLastSample uint64
	atLastTrim   uint64
}

// next takes a new reading, and decides whether to trim now.
func (a allocations) next(total uint64) (_ allocations, trim bool) {
	quiet := total-a.atLastSample < quietBytes
	trim = quiet && total-a.atLastTrim > minTrimBytes
	a.atLastSample = total
	if trim {
		a.atLastTrim = total
	}
	return a, trim
}
