package outcome_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"steward/internal/outcome"
	"steward/internal/record"
	"steward/internal/record/codec"
)

var now = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func commitID(n int) string { return fmt.Sprintf("%040d", n) }

func seeing(sightings []outcome.Sighting, fate outcome.Fate) *outcome.Observation {
	return &outcome.Observation{
		Sightings: sightings,
		Fate:      func(record.TroubleID) outcome.Fate { return fate },
		Loss:      func(record.TroubleID) outcome.Loss { return outcome.NoLoss },
	}
}

func blameLatest(o record.Outcomes, _ outcome.Sighting) outcome.Blame {
	return outcome.Blame{Culprit: o.Latest().Commit, Author: o.Latest().Serial}
}

func TestTheRecordFitsInEtcdWhateverHappens(t *testing.T) {
	for _, length := range []int{4, 255} {
		var o record.Outcomes
		for n := range 260 {
			sightings := make([]outcome.Sighting, 4)
			if n == 259 {
				sightings = make([]outcome.Sighting, 20_000)
			}
			for i := range sightings {
				name := fmt.Sprintf("%0*d", length, n*10+i)
				id := record.TroubleID{Kind: record.TroubleRolledBack, Unit: name, Machine: name, Version: strings.Repeat("f", 12)}
				sightings[i] = outcome.Sighting{TroubleID: id, Confirmed: true}
			}
			busy := seeing(nil, outcome.Ended)
			busy.Busy = true
			o = outcome.Accept(o, commitID(n), now, busy, blameLatest)
			o = outcome.Advance(o, seeing(sightings, outcome.Ended), blameLatest)
		}
		// The head is written in the same transaction, and needs room too.
		if size := len(codec.Outcomes(o)); size > codec.MaxSize*2/3 {
			t.Errorf("with names of %d bytes, the record takes %d", length, size)
		}
		if len(o.Commits) != 200 || o.Latest().Serial != 260 || len(o.Commits[0].Faults) != 3 || len(o.Troubles) < 600 {
			t.Errorf("it keeps %d commits up to %d, the first with %d faults, and %d troubles", len(o.Commits), o.Latest().Serial, len(o.Commits[0].Faults), len(o.Troubles))
		}
	}
}

// TestAnyStoryKeepsTheRecordSound draws commits and observations. Seeing the same again must change nothing,
// or an idle cluster would write, and a wait would never find the record up to date.
func TestAnyStoryKeepsTheRecordSound(t *testing.T) {
	kinds := []record.TroubleKind{record.TroubleRolledBack, record.TroubleFailed, record.TroubleUnplaced, record.TroubleSkipped, record.TroubleWithheld}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		inquire := []outcome.Inquiry{blameLatest, outcome.TakeAtFaceValue}[seed%2]
		o := outcome.Adopt(record.Outcomes{}, commitID(0), now)
		for n := 1; n < 60; n++ {
			sightings := make([]outcome.Sighting, random.IntN(4))
			for i := range sightings {
				id := record.TroubleID{Kind: kinds[random.IntN(len(kinds))], Unit: fmt.Sprint("u", random.IntN(3))}
				sightings[i] = outcome.Sighting{TroubleID: id, Confirmed: random.IntN(2) == 0, Commit: commitID(random.IntN(n))}
			}
			seen := seeing(sightings, outcome.Fate(random.IntN(4)))
			seen.Busy = random.IntN(2) == 0

			before, stored := o, string(codec.Outcomes(o))
			if random.IntN(3) == 0 {
				o = outcome.Accept(o, commitID(n), now, seen, inquire)
				checkOlderTroubleDoesNotCount(t, seed, before, o)
			} else {
				o = outcome.Advance(o, seen, inquire)
			}
			if string(codec.Outcomes(before)) != stored {
				t.Fatalf("seed %d: the earlier record has been changed", seed)
			}
			if again := outcome.Advance(o, seen, inquire); !again.Equal(o) {
				t.Fatalf("seed %d: the same observation gave\n%+v\nand then\n%+v", seed, o, again)
			}
			for i, a := range before.Commits {
				if after := o.Commits[i]; len(after.Faults) < len(a.Faults) || a.Settled && !after.Settled {
					t.Fatalf("seed %d: %+v has become %+v", seed, a, after)
				}
			}
		}
	}
}

func checkOlderTroubleDoesNotCount(t *testing.T, seed uint64, before, after record.Outcomes) {
	t.Helper()
	for _, trouble := range after.Troubles {
		older := slices.ContainsFunc(before.Troubles, func(b record.Trouble) bool { return b.TroubleID == trouble.TroubleID })
		if older && trouble.CountsAgainst(after.Latest().Serial) {
			t.Fatalf("seed %d: %+v counts against a commit that came after it", seed, trouble)
		}
	}
}

// A copy that restarts with another unit is sighted twice, and only one of those sightings knows of its gate.
func TestChangeThatIsWithheldAfterAShorterWaitCountsAgainstItsCommit(t *testing.T) {
	busy := func(sightings ...outcome.Sighting) *outcome.Observation {
		seen := seeing(sightings, outcome.Ended)
		seen.Busy = true
		return seen
	}
	o := outcome.Accept(record.Outcomes{}, commitID(1), now, busy(), blameLatest)
	o = outcome.Accept(o, commitID(2), now, busy(), blameLatest)
	id := record.TroubleID{Kind: record.TroubleWithheld, Unit: "web.service"}
	o = outcome.Advance(o, busy(outcome.Sighting{TroubleID: id, ByAnotherUnit: true}, outcome.Sighting{TroubleID: id}), blameLatest)
	if withheld := o.Troubles[0]; !withheld.CountsAgainst(2) || withheld.CountsAgainst(1) {
		t.Errorf("only the second commit has asked for %+v", withheld)
	}
}
