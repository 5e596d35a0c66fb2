package fence

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"time"

	"steward/internal/record"
)

// stopPostSlack is what ExecStopPost= gets beyond a stop timeout of its own. With it, the default leaves
// room for `docker stop`, which waits 10 s before it kills.
const stopPostSlack = 2 * time.Second

// Allowance decides how long the reaper lets each unit's ExecStopPost= run. It does no I/O: after each
// call, its owner writes what [Allowance.Due] gives, and then calls [Allowance.Written].
//
// The reaper never has more than the leader's wait counts. A time is raised only once the store holds it
// in the machine's record, and is lowered in that record only once the reaper has the lower one.
type Allowance struct {
	// wanted is what the units need, permitted what the reaper may have, and written what it has.
	wanted, permitted, written record.StopPostTimes
}

// NewAllowance returns that of a process which finds what an earlier one has written.
func NewAllowance(written record.StopPostTimes) Allowance {
	return Allowance{wanted: written, permitted: written, written: written}
}

// Want notes the units that may be bound to the guard, and which of them have ExecStopPost=.
// A unit that hasStopPost leaves out, such as one that is leaving, keeps its time.
func (a *Allowance) Want(timeouts Timeouts, hasStopPost map[string]bool) {
	wanted := record.StopPostTimes{}
	for unit, timeout := range timeouts {
		switch has, known := hasStopPost[unit]; {
		case has:
			wanted[unit] = timeout + stopPostSlack
		case !known && a.wanted[unit] > 0:
			wanted[unit] = a.wanted[unit]
		}
	}
	a.wanted = wanted
	a.permitted = lesser(a.permitted, wanted)
}

// Bound is what the machine's record must have. It is nil if no unit needs any time.
func (a *Allowance) Bound() record.StopPostTimes {
	if len(a.wanted)+len(a.written) == 0 {
		return nil
	}
	bound := record.StopPostTimes{}
	maps.Copy(bound, a.wanted)
	for unit, d := range a.written {
		bound[unit] = max(bound[unit], d)
	}
	return bound
}

// Stored notes what the store holds. No write of the machine's record may be under way.
func (a *Allowance) Stored(times record.StopPostTimes) { a.permitted = lesser(times, a.wanted) }

// Due returns the times that are to be written, if they are new.
func (a *Allowance) Due() (record.StopPostTimes, bool) {
	return a.permitted, !maps.Equal(a.permitted, a.written)
}

// Written notes that the reaper has some times.
func (a *Allowance) Written(times record.StopPostTimes) { a.written = times }

// lesser has the units that are in both, each with the shorter time.
func lesser(a, b record.StopPostTimes) record.StopPostTimes {
	both := record.StopPostTimes{}
	for unit, d := range a {
		if b[unit] > 0 {
			both[unit] = min(d, b[unit])
		}
	}
	return both
}

func (f Files) stopPostPath() string { return filepath.Join(string(f), "stop-post.json") }

// SetStopPost records the times that an [Allowance] has decided on.
func (f Files) SetStopPost(times record.StopPostTimes) error {
	data, _ := json.Marshal(times) // A map of numbers always encodes.
	return f.write(f.stopPostPath(), data)
}

// StopPost returns what was last recorded. If that cannot be read, no unit has any time.
func (f Files) StopPost() record.StopPostTimes {
	data, _ := os.ReadFile(f.stopPostPath())
	var times record.StopPostTimes
	if json.Unmarshal(data, &times) != nil {
		return nil
	}
	return times
}
