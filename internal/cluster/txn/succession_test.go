package txn_test

import (
	"strings"
	"testing"
	"time"

	"steward/internal/cluster/txn"
	"steward/internal/record"
)

func TestANewBootWaitsOutTheEarlierOne(t *testing.T) {
	const never = -1
	fenced := record.Copy{Unit: "lock.service", Phase: record.Run, Fencing: record.Fencing{Token: 1, KilledWithin: 10 * time.Second}}
	manual := record.Copy{Unit: "db.service", Phase: record.Run, Fencing: record.Fencing{Token: 1}}
	replica := record.Copy{Unit: "web@1.service", Phase: record.Run}
	buried := fenced
	buried.Phase = record.Gone
	ranOn := func(hardware string) func(*record.State, int) {
		return func(s *record.State, _ int) {
			earlier := s.Machines["a"]
			earlier.Hardware = hardware
			s.Machines["a"] = earlier
		}
	}

	// The new boot tries once a second. The earlier one's lease is fresh until freshFor, and lapses 3 s later.
	for _, c := range []struct {
		name       string
		departure  record.Departure
		held       record.Copy
		succession txn.Succession
		freshFor   int
		edit       func(*record.State, int)
		joinsAt    int
	}{
		{name: "the lease is always waited out", held: replica, joinsAt: 3},
		{name: "and then the fence", held: fenced, joinsAt: 20},
		{name: "unless the leader has done that", held: buried, joinsAt: 3},
		{name: "a host that lost power gets its manual unit back", held: manual, joinsAt: 3},
		{name: "even if an election has refreshed its lease", held: manual, freshFor: 5, joinsAt: 8},
		{name: "a boot that ran beside the other does not", held: manual, freshFor: 20, joinsAt: never},
		{name: "unless that has shut down", departure: record.ShutDown, held: manual, freshFor: 20, joinsAt: 23},
		{name: "nor does a boot in other hardware", held: manual, edit: ranOn("other"), joinsAt: never},
		{name: "unless the disk was shut down there", departure: record.ShutDown, held: manual, edit: ranOn("other"), joinsAt: 3},
		{name: "without a manual unit, it only waits out the fence", held: fenced, edit: ranOn("other"), joinsAt: 20},
		{name: "the same hardware is a reboot", held: manual, edit: ranOn("this"), joinsAt: 3},
		{name: "a shutdown has stopped the fenced unit", departure: record.ShutDown, held: fenced, joinsAt: 3},
		{name: "a stopped stewardd may have left a manual unit running", departure: record.DaemonStopped, held: manual, joinsAt: never},
		{name: "without one, its place is kept for five minutes", departure: record.DaemonStopped, held: replica, joinsAt: 303},
		{name: "a boot that is known to be over is not waited for", departure: record.DaemonStopped, held: manual, succession: txn.Succession{Ended: []string{"1"}}},
		{name: "the end of another proves nothing", departure: record.DaemonStopped, held: manual, succession: txn.Succession{Ended: []string{"0"}}, joinsAt: never},
		{name: "the only server does not wait", held: fenced, succession: txn.Succession{HoldsStore: true}},
		{name: "nor does a host for a boot in a snapshot", departure: record.DaemonStopped, held: manual, edit: func(s *record.State, _ int) { s.Store = 2 }},
		{name: "the wait begins again if the earlier boot has been back", held: fenced, joinsAt: 27, edit: func(s *record.State, second int) {
			if second == 10 {
				s.Modified[record.MachineKind.Of("a")]++
			}
		}},
		{name: "the report stands in for a lost assignment", joinsAt: 100, edit: func(s *record.State, _ int) {
			delete(s.Assignments, "a")
			s.Reports["a"] = record.Report{Copies: []record.CopyReport{{Unit: "lock.service"}}}
		}},
	} {
		state := record.NewState()
		state.Machines["a"] = record.Machine{ID: "1", Boot: "1", FenceDelay: 10 * time.Second, Departure: c.departure}
		state.Assignments["a"] = record.Assignment{Serial: 1, Copies: []record.Copy{c.held}}
		state.Reports["a"] = record.Report{Acted: true}
		state.Modified[record.MachineKind.Of("a")], state.Leases["a"] = 1, 7
		joinsAt := never
		for second := 0; second < 1000 && joinsAt == never; second++ {
			if second == c.freshFor+3 {
				delete(state.Leases, "a")
			}
			if c.edit != nil {
				c.edit(state, second)
			}
			if c.succession.Refusal(state, "a", record.Machine{ID: "1", Boot: "2", Hardware: "this"}, record.Report{}, second >= c.freshFor, time.Unix(int64(second), 0)).IsZero() {
				joinsAt = second
			}
		}
		if joinsAt != c.joinsAt {
			t.Errorf("%s: it joins after %d s, want %d", c.name, joinsAt, c.joinsAt)
		}
	}
}

func TestManualUnitsDoNotWaitOutALongFence(t *testing.T) {
	manual := record.Fencing{Token: 1}
	state := record.NewState()
	state.Machines["a"] = record.Machine{ID: "1", Boot: "1", FenceDelay: 5 * time.Minute}
	state.Modified[record.MachineKind.Of("a")] = 1
	state.Assignments["a"] = record.Assignment{Serial: 1, Copies: []record.Copy{
		{Unit: "db.service", Phase: record.Run, Fencing: manual},
		{Unit: "lock.service", Version: record.Version{Fence: time.Second}, Phase: record.Run, Fencing: manual},
		{Unit: "moved.service", Phase: record.Leave, Fencing: manual},
	}}
	var succession txn.Succession
	for second, want := range []string{0: "", 17: "", 18: "db.service"} {
		refusal := succession.Refusal(state, "a", record.Machine{ID: "1", Boot: "2"}, record.Report{}, true, time.Unix(int64(second), 0))
		if refusal.Code != record.AwaitsEarlierBoot || strings.Join(refusal.Names, " ") != want {
			t.Errorf("after %d s the refusal is %+v, want a wait that clears %q", second, refusal, want)
		}
	}
}
