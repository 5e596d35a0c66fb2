// Package idle gives memory back to the host when a process has gone quiet.
package idle

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"steward/internal/wake"
)

const (
	lookEvery = 2 * time.Second
	// A process is quiet while it allocates less than quietBytes between two looks. A trim is worth
	// its collection after worthBytes.
	quietBytes = 512 << 10
	worthBytes = 4 << 20
)

// Trim frees the unused heap, and unmaps the program's own pages. Most of those were touched once,
// at start, and the few that are needed come back from the page cache.
func Trim() {
	debug.FreeOSMemory()
	program, _ := os.Executable()
	smaps, _ := os.ReadFile("/proc/self/smaps") // without either, only the heap is trimmed
	for _, m := range cleanMappings(string(smaps), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// cleanMappings lists a file's read-only mappings that hold nothing but the file. Those that a
// dynamic linker has relocated are read-only too, and would lose that.
func cleanMappings(smaps, path string) (clean []mapping) {
	var m mapping
	for line := range strings.Lines(smaps) {
		var mode string
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "Anonymous:" {
			if m.end != 0 && fields[1] == "0" {
				clean = append(clean, m)
			}
			m = mapping{}
		} else if path != "" && strings.Contains(line, " "+path) {
			if _, err := fmt.Sscanf(line, "%x-%x %s", &m.start, &m.end, &mode); err != nil || strings.Contains(mode, "w") {
				m = mapping{}
			}
		}
	}
	return clean
}

// TrimWhenQuiet trims after each spell of work, until ctx ends.
func TrimWhenQuiet(ctx context.Context) {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	for last, trimmed := uint64(0), uint64(0); wake.Pause(ctx, lookEvery); {
		metrics.Read(sample)
		allocated := sample[0].Value.Uint64()
		if allocated-last < quietBytes && allocated-trimmed > worthBytes {
			Trim()
			trimmed = allocated
		}
		last = allocated
	}
}
