package logs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"steward/internal/record"
)

func lineAt(second int, unit string) Entry {
	return Entry{Time: time.Unix(int64(second), 0).UTC(), Unit: unit, Text: fmt.Sprint("at ", second)}
}

func sourceOf(end error, entries ...Entry) Source {
	return func(ctx context.Context, into chan<- Entry) error {
		for _, e := range entries {
			if err := Send(ctx, into, e); err != nil {
				return err
			}
		}
		return end
	}
}

// stay is an answer that goes silent after some entries, and never ends.
func stay(entries ...Entry) Source {
	return func(ctx context.Context, into chan<- Entry) error {
		_ = sourceOf(nil, entries...)(ctx, into)
		<-ctx.Done()
		return ctx.Err()
	}
}

func collect(t *testing.T, source Source) (entries []Entry) {
	t.Helper()
	if err := Pipe(t.Context(), source, func(e Entry, _ bool) error { entries = append(entries, e); return nil }); err != nil {
		t.Fatal(err)
	}
	return entries
}

func gatheringOf(query record.LogQuery, sources map[string]Source) Gathering {
	var targets []Target
	for machine := range sources {
		targets = append(targets, Target{Machine: machine})
	}
	return Gathering{Query: query, Targets: func() []Target { return targets }, Ask: func(machine string, _ record.LogQuery) Source { return sources[machine] }}
}

func TestLinesAreMergedInTime(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		machines, query := 1+random.IntN(5), record.LogQuery{Last: random.IntN(2) * random.IntN(400)}
		var want []Entry
		journals := map[string][]Entry{}
		for second := range random.IntN(300) {
			e := lineAt(second, "web.service")
			e.Machine = fmt.Sprint("m", random.IntN(machines))
			want = append(want, e)
			journals[e.Machine] = append(journals[e.Machine], e)
		}
		sources := map[string]Source{}
		for machine, lines := range journals {
			sources[machine] = sourceOf(nil, append(lines, Entry{CaughtUp: true})...)
		}
		if query.Last > 0 {
			want = want[max(0, len(want)-query.Last):]
		}
		if got := collect(t, gatheringOf(query, sources).Run); !slices.Equal(got, append(want, Entry{CaughtUp: true})) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func TestEveryGapIsToldOf(t *testing.T) {
	forged := lineAt(2, "web.service")
	forged.Machine = "whole"
	got := collect(t, gatheringOf(record.LogQuery{}, map[string]Source{
		"whole":   sourceOf(nil, lineAt(1, "web.service"), Entry{CaughtUp: true}),
		"cut":     sourceOf(nil, forged),
		"refuses": sourceOf(nil, Entry{Problem: "it is busy"}),
		"silent":  sourceOf(errors.New("it has not connected")),
	}).Run)
	var said []string
	for _, e := range got[:len(got)-1] {
		said = append(said, e.Machine+": "+e.Text+e.Problem)
	}
	slices.Sort(said)
	if want := []string{"cut: at 2", "cut: its answer broke off", "refuses: it is busy", "silent: it has not connected", "whole: at 1"}; !slices.Equal(said, want) {
		t.Errorf("got %q", said)
	}

	many := map[string]Source{}
	for i := range MaxMachines + 7 {
		many[fmt.Sprint(i)] = sourceOf(nil, lineAt(i, "web.service"), Entry{CaughtUp: true})
	}
	if got := collect(t, gatheringOf(record.LogQuery{}, many).Run); len(got) != MaxMachines+2 || !strings.HasPrefix(got[0].Problem, "7 more machines") {
		t.Errorf("got %d entries, the first of which is %+v", len(got), got[0])
	}
}

func TestFollowingGoesOnAfterABreakAndOnNewMachines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		targets := []Target{{Machine: "a"}}
		var again record.LogQuery
		answers := map[string][]Source{
			"a": {sourceOf(nil, lineAt(1, "db.service"), Entry{CaughtUp: true}, lineAt(2, "db.service")), stay(lineAt(3, "db.service"), Entry{CaughtUp: true})},
			"b": {stay(lineAt(4, "db.service"), Entry{CaughtUp: true})},
		}
		g := Gathering{Query: record.LogQuery{Last: 10, Follow: true}}
		g.Targets = func() []Target { mu.Lock(); defer mu.Unlock(); return targets }
		g.Ask = func(machine string, query record.LogQuery) (next Source) {
			if machine == "a" {
				again = query
			}
			next, answers[machine] = answers[machine][0], answers[machine][1:]
			return next
		}
		time.AfterFunc(time.Minute, func() { mu.Lock(); defer mu.Unlock(); targets = []Target{{Machine: "a"}, {Machine: "b"}} })

		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		var said []string
		_ = Pipe(ctx, g.Run, func(e Entry, _ bool) error { said = append(said, e.Machine+":"+e.Text+e.Problem); return nil })
		if want := []string{"a:at 1", ":", "a:its answer broke off", "a:at 2", "a:at 3", "b:at 4"}; !slices.Equal(said, want) {
			t.Errorf("got %q", said)
		}
		if again.Last != 0 || !again.After.Equal(lineAt(2, "").Time) {
			t.Errorf("the second query is %+v", again)
		}
	})
}

func TestSilentMachineDoesNotHoldUpTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := collect(t, gatheringOf(record.LogQuery{}, map[string]Source{
			"frozen": stay(lineAt(1, "web.service")), "well": sourceOf(nil, lineAt(2, "web.service"), Entry{CaughtUp: true}),
		}).Run)
		if len(got) != 4 || got[1].Machine != "frozen" || got[1].Problem != "it has sent nothing for 30s" || got[2].Text != "at 2" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestFollowerIsToldOfALostMachineAndMissesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var asked []string
		g := Gathering{Query: record.LogQuery{Within: time.Hour, Follow: true}, After: map[string]time.Time{"a": lineAt(1, "").Time, "b": lineAt(9, "").Time}}
		g.Targets = func() []Target {
			if time.Since(began).Truncate(time.Minute) == time.Minute {
				return []Target{{"a", "it is lost"}}
			}
			return []Target{{Machine: "a"}}
		}
		g.Ask = func(_ string, query record.LogQuery) Source {
			asked = append(asked, fmt.Sprint(query.Within, " after ", query.After.Unix()))
			return stay(lineAt(1+len(asked), "db.service"), Entry{CaughtUp: true})
		}
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		defer cancel()
		var said []string
		_ = Pipe(ctx, g.Run, func(e Entry, _ bool) error { said = append(said, e.Text+e.Problem); return nil })
		if !slices.Equal(said, []string{"at 2", "", "it is lost", "at 3"}) || !slices.Equal(asked, []string{"1h0m0s after 1", "1h2m0s after 2"}) {
			t.Errorf("it has asked %q, and said %q", asked, said)
		}
	})
}

func TestLastLinesAreBoundedInBytes(t *testing.T) {
	const fitting = MaxHeld / MaxText
	lines := append(slices.Repeat([]Entry{{Unit: "web.service", Text: strings.Repeat("x", MaxText)}}, fitting), Entry{CaughtUp: true})
	got := collect(t, gatheringOf(record.LogQuery{Last: MaxLast}, map[string]Source{"a": sourceOf(nil, lines...), "b": sourceOf(nil, lines...)}).Run)
	if len(got) != fitting+2 || !strings.HasPrefix(got[fitting].Problem, "only the last 512 lines") {
		t.Errorf("got %d entries", len(got))
	}
}

func TestSlowReaderHoldsTheMachinesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent atomic.Int64
		endless := func(ctx context.Context, into chan<- Entry) error {
			for Send(ctx, into, lineAt(int(sent.Load()), "web.service")) == nil {
				sent.Add(1)
			}
			return ctx.Err()
		}
		gone := errors.New("the reader has gone")
		err := Pipe(t.Context(), gatheringOf(record.LogQuery{}, map[string]Source{"a": endless}).Run, func(Entry, bool) error {
			time.Sleep(time.Hour)
			if held := sent.Load(); held > 4*backlog {
				t.Errorf("%d lines are held in memory", held)
			}
			return gone
		})
		if !errors.Is(err, gone) {
			t.Error(err)
		}
	})
}

func TestEntriesSurviveTheWire(t *testing.T) {
	want := []Entry{{Time: time.Unix(1, 1000).UTC(), Unit: "a.service", Text: strings.Repeat("\x1b", MaxText) + "…"}, {Problem: "two\nlines"}, {CaughtUp: true}}
	var wire bytes.Buffer
	if err := Write(t.Context(), sourceOf(nil, want...), &wire, func() error { return nil }); err != nil {
		t.Fatal(err)
	}
	if got := collect(t, From(&wire)); !slices.Equal(got, want) {
		t.Errorf("got %d entries", len(got))
	}
}

func TestResolve(t *testing.T) {
	known := append([]string{"web@1.service", "web@2.service", "db.service", `srv-a\x2db.mount`}, OwnUnits...)
	for given, want := range map[string]string{
		"db": "db.service", "db.service": "db.service", "web": "web@*.service", "web@": "web@*.service", "web@.service": "web@*.service",
		"web@2": "web@2.service", "w*": "w*", "web@[12]": "web@[12].service", `srv-a\x2db.mount`: `srv-a\x2db.mount`, "stewardd": "stewardd.service",
		"ssh": "", "steward*": "", "": "", "[": "",
	} {
		if got := strings.Join(Resolve(given, known, nil), " "); got != want {
			t.Errorf("%q is taken for %q, want %q", given, got, want)
		}
	}
}

func TestTargets(t *testing.T) {
	state := record.NewState()
	copyIn := func(s record.CopyState) []record.CopyReport {
		return []record.CopyReport{{Unit: "db.service", State: s}}
	}
	state.Reports = map[string]record.Report{
		"had": {Former: []string{"db.service"}}, "has": {Copies: copyIn(record.Running)}, "lost": {Copies: copyIn(record.Running)},
		"never": {}, "old": {Copies: copyIn(record.Running)}, "sick": {Copies: copyIn(record.Failed)},
	}
	for name := range state.Reports {
		state.Machines[name], state.Leases[name] = record.Machine{Features: record.Features{record.AnswersLogs}}, 1
	}
	state.Machines["old"], state.Leases["lost"] = record.Machine{}, 0
	want := []Target{{"sick", ""}, {"has", ""}, {"lost", "it is not in the cluster now"}, {"old", "its stewardd is too old to send logs"}, {"had", ""}}
	if got := Targets(state, []string{"db.service"}, ""); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := Targets(state, []string{"stewardd.service"}, "n*"); !slices.Equal(got, []Target{{"never", ""}}) {
		t.Errorf("got %q", got)
	}
}
