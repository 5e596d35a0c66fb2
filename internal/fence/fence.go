// Package fence stops a machine's fenced units when the machine loses etcd, whether or not
// stewardd is there to do it.
//
// Each such unit is bound to the guard, a unit of its own that runs only until a deadline.
// stewardd moves the deadline ahead after each renewal of its lease. When the guard ends, systemd
// stops the bound units, and the guard's last act is to kill those that take too long.
//
// That act is the reaper's. It counts from the deadline, and neither journald nor a busy systemd can make
// it late. If the machine gets its lease back meanwhile, the reaper makes way for a new guard, which finishes
// its work, so that a unit which is slow to stop keeps no other down.
package fence

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// Dir holds the guard's files. It is under /run so that no deadline survives a reboot. A guard
// outlives upgrades of stewardd, so the files' formats never change.
const Dir = "/run/steward-guard"

// Instant is a time since boot. Unlike Go's monotonic clock, it includes time spent suspended.
type Instant time.Duration

// Now reads the clock.
func Now() Instant {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // It fails only for an unknown clock.
	return Instant(now.Nano())
}

// Files is the guard's folder.
type Files string

func (f Files) deadlinePath() string { return filepath.Join(string(f), "deadline") }
func (f Files) timeoutsPath() string { return filepath.Join(string(f), "stop-timeouts.json") }

func (f Files) write(path string, data []byte) error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(string(f)))
}

// Feed lets the guard run until a deadline.
func (f Files) Feed(deadline Instant) error {
	return f.write(f.deadlinePath(), strconv.AppendInt(nil, int64(deadline), 10))
}

// Remaining is how long the guard may still run. A deadline that cannot be read has passed.
func (f Files) Remaining() time.Duration { return max(0, time.Duration(f.deadline()-Now())) }

// deadline is 0 if it cannot be read.
func (f Files) deadline() Instant {
	data, _ := os.ReadFile(f.deadlinePath())
	deadline, _ := strconv.ParseInt(string(data), 10, 64)
	return Instant(deadline)
}

// Timeouts says how long each fenced unit may take to stop once the guard has ended.
type Timeouts map[string]time.Duration

// SetTimeouts records the timeouts. It must be called before the units are bound to the guard.
func (f Files) SetTimeouts(timeouts Timeouts) error {
	data, _ := json.Marshal(timeouts) // A map of numbers always encodes.
	return f.write(f.timeoutsPath(), data)
}

// Timeouts returns what was last recorded, or nil if this boot has had no fenced unit.
func (f Files) Timeouts() (Timeouts, error) {
	data, err := os.ReadFile(f.timeoutsPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	timeouts := Timeouts{}
	if err == nil {
		err = json.Unmarshal(data, &timeouts)
	}
	if err != nil {
		return timeouts, fmt.Errorf("reading %s: %w", f.timeoutsPath(), err)
	}
	return timeouts, nil
}
