package fence_test

import (
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"steward/internal/fence"
	"steward/internal/record"
)

func TestLeavingUnitKeepsItsTimeForExecStopPost(t *testing.T) {
	timeouts := fence.Timeouts{"a": 10 * time.Second, "b": 10 * time.Second}
	var allowance fence.Allowance
	for _, step := range []struct {
		timeouts    fence.Timeouts
		hasStopPost map[string]bool
		want        record.StopPostTimes
	}{
		{timeouts, map[string]bool{"a": true, "b": false}, record.StopPostTimes{"a": 12 * time.Second}},
		{timeouts, nil, record.StopPostTimes{"a": 12 * time.Second}},
		{nil, nil, nil},
	} {
		allowance.Want(step.timeouts, step.hasStopPost)
		if got := allowance.Bound(); !maps.Equal(got, step.want) {
			t.Errorf("with %v and %v: got %v, want %v", step.timeouts, step.hasStopPost, got, step.want)
		}
	}
}

// Units change, writes to the file fail, publications are slow, and stewardd restarts.
func TestReaperNeverHasMoreTimeThanTheStoreHolds(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var allowance fence.Allowance
		var file, store, underWay record.StopPostTimes
		publishing := false
		write := func() {
			if times, due := allowance.Due(); due {
				file = times
				allowance.Written(times)
			}
		}
		for range 100 {
			switch action := random.IntN(8); {
			case action < 3:
				timeout := time.Duration(1+random.IntN(3)) * time.Second
				allowance.Want(fence.Timeouts{"a": timeout, "b": time.Second}, map[string]bool{"a": random.IntN(3) > 0, "b": random.IntN(2) > 0})
			case action == 3:
				allowance = fence.NewAllowance(file)
				publishing = false
			case publishing:
				store = underWay
				publishing = false
				allowance.Stored(store)
			default:
				underWay = allowance.Bound()
				publishing = true
			}
			if random.IntN(3) > 0 {
				write()
			}
			for unit, d := range file {
				if d > store[unit] || publishing && d > underWay[unit] {
					t.Fatalf("seed %d: the reaper has %v, the store %v, and %v is under way", seed, file, store, underWay)
				}
			}
		}
		allowance.Want(fence.Timeouts{"a": time.Second}, map[string]bool{"a": true})
		allowance.Stored(allowance.Bound())
		write()
		if want := (record.StopPostTimes{"a": 3 * time.Second}); !maps.Equal(file, want) || !maps.Equal(allowance.Bound(), want) {
			t.Fatalf("seed %d: at rest the reaper has %v and the record %v, want %v", seed, file, allowance.Bound(), want)
		}
	}
}
