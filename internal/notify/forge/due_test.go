package forge

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"steward/internal/record"
)

var today = time.Date(2027, 1, 5, 0, 0, 0, 0, time.UTC)

// historyOf reads entries such as "c b a: live", which has the tip first.
func historyOf(entries ...string) []record.Deployment {
	var history []record.Deployment
	for i, entry := range entries {
		names, outcome, _ := strings.Cut(entry, ": ")
		commits := strings.Fields(names)
		d := record.Deployment{Number: int64(i + 1), CommitNote: record.CommitNote{Commit: commits[0]}, At: today, Outcome: record.CommitOutcome(outcome)}
		for _, commit := range commits[1:] {
			d.Earlier = append(d.Earlier, record.CommitNote{Commit: commit})
		}
		history = append(history, d)
	}
	return history
}

func TestWhatIsDue(t *testing.T) {
	type moment struct {
		history []record.Deployment
		context string
		later   time.Duration
		want    string
	}
	for name, story := range map[string][]moment{
		"the past is left alone, until its outcome changes": {
			{historyOf("a: live", "b: under way", "c: live", "d: rejected"), "x", 0, "d rejected, c live, b under way"},
			{historyOf("a: rolled back", "b: live", "c: live", "d: rejected"), "x", 0, "b live, a rolled back"},
		},
		"tips come first": {
			{historyOf("a: live"), "x", 0, "a live"},
			{historyOf("a: live", "c b: failed", "e d: live"), "x", 0, "e live, c failed, d live, b failed"},
		},
		"a held commit shares the outcome of the one that approves it": {
			{historyOf("a: live", "b: held"), "x", 0, "b held, a live"},
			{historyOf("a: live", "b: held", "c b: live"), "x", 0, "c live, b live"},
		},
		"a rejected tip stays so": {
			{historyOf("c b: rejected"), "x", 0, "c rejected, b rejected"},
			{historyOf("c b: rejected", "d c b: live"), "x", 0, "d live, b live"},
		},
		"a commit that is the tip again has its latest outcome": {
			{historyOf("a: live"), "x", 0, "a live"},
			{historyOf("a: rolled back", "b: replaced", "a: live"), "x", 0, "a live, b replaced"},
		},
		"a new name ends what is pending under the old": {
			{historyOf("a: live", "b: under way"), "old", 0, "b under way as old"},
			{historyOf("a: live", "b: under way"), "x", 0, "b under way"},
			{historyOf("a: live", "b: live"), "x", 0, "b live, b live as old"},
		},
		"what the history loses does not stay pending": {
			{historyOf("a: under way"), "x", 0, "a under way"},
			{historyOf("b: live"), "x", 0, "b live, a"},
		},
		"after a long silence only the present is told": {
			{historyOf("a: under way"), "x", 0, "a under way"},
			{historyOf("a: live", "b: live", "c: live"), "x", 2 * maxAge, "c live, a live"},
		},
	} {
		var told record.Statuses
		for i, m := range story {
			var got []string
			for {
				var status *Status
				if told, status = Due(m.history, told, m.context, today.Add(m.later)); status == nil {
					break
				}
				got = append(got, strings.TrimSpace(strings.TrimSuffix(fmt.Sprintf("%s %s as %s", status.Commit, status.Deployment.Outcome, status.Context), " as x")))
				told = status.After(told, 0)
			}
			if strings.Join(got, ", ") != m.want {
				t.Errorf("%s, step %d: got %q, want %q", name, i+1, got, m.want)
			}
		}
	}
}

// Tellers die before and after their posts, while outcomes change and the history drops its oldest.
func TestTheForgeEndsUpWithTheHistorysOutcomes(t *testing.T) {
	outcomes := []record.CommitOutcome{record.OutcomeUnderWay, record.OutcomeLive, record.OutcomeRolledBack, record.OutcomeHeld}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		history := historyOf("c0: live")
		stored, _ := Due(history, record.Statuses{}, "x", today)
		shown := map[string]record.CommitOutcome{}
		post := func(arrives, isNoted bool) (wasDue bool) {
			var status *Status
			if stored, status = Due(history, stored, "x", today); status == nil {
				return false
			}
			if arrives {
				shown[status.Commit] = status.Deployment.Outcome
			}
			if arrives && isNoted {
				stored = status.After(stored, 0)
			}
			return true
		}
		for n := 1; n < 60; n++ {
			switch random.IntN(4) {
			case 0:
				last := history[len(history)-1]
				d := historyOf(fmt.Sprintf("c%d e%[1]d: under way", n))[0]
				d.Number = last.Number + 1
				if last.Outcome.Refused() {
					d.Earlier = append(d.Earlier, last.CommitNote)
				}
				history = append(history[max(0, len(history)-5):], d)
			case 1:
				history[random.IntN(len(history))].Outcome = outcomes[random.IntN(len(outcomes))]
			default:
				post(random.IntN(4) > 0, random.IntN(4) > 0)
			}
		}
		for n := 0; post(true, true); n++ {
			if n > 100 {
				t.Fatalf("seed %d: the posts never end", seed)
			}
		}
		for _, d := range slices.Backward(history) {
			for _, commit := range commitsOf(d) {
				if got := shown[commit]; got != "checked" && got != d.Outcome {
					t.Fatalf("seed %d: %s shows %q, and is %s", seed, commit, got, d.Outcome)
				}
				shown[commit] = "checked"
			}
		}
		for commit, outcome := range shown {
			if outcome.Open() {
				t.Fatalf("seed %d: %s stays pending", seed, commit)
			}
		}
	}
}
