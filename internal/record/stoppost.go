package record

import "time"

// StopPostTimes says, for each fenced unit with ExecStopPost=, how long that may run after the unit's stop timeout.
type StopPostTimes map[string]time.Duration

// Longest is 0 if there is no unit.
func (t StopPostTimes) Longest() time.Duration {
	var longest time.Duration
	for _, d := range t {
		longest = max(longest, d)
	}
	return longest
}
