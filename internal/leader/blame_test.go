package leader

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"steward/internal/commits"
)

// TestTheSearchFindsTheCommitThatBroughtAChange draws histories with merges, in which one commit brings a
// change and all that descend from it have it.
func TestTheSearchFindsTheCommitThatBroughtAChange(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		log := drawHistory(random, 1+random.IntN(400))
		culprit := log[random.IntN(len(log))].ID
		has := map[string]bool{}
		for _, e := range log {
			has[e.ID] = e.ID == culprit || slices.ContainsFunc(e.Parents, func(id string) bool { return has[id] })
		}

		span := Span{Base: "base", Tip: log[len(log)-1].ID}
		s := search{Snapshot: Snapshot{Answers: Answers{Logs: map[Span]commits.Log{span: log}}}}
		read := map[string]bool{}
		found := s.firstThatHas(func(id string) bool { read[id] = true; return has[id] }, span)
		if found != culprit || len(read) > maxSearched {
			t.Errorf("seed %d: found %s after reading %d of %d commits, want %s", seed, found, len(read), len(log), culprit)
		}
	}
}

// drawHistory gives a main line into which short branches are merged.
func drawHistory(random *rand.Rand, length int) commits.Log {
	var log commits.Log
	add := func(parents ...string) string {
		log = append(log, commits.Entry{ID: fmt.Sprint("c", len(log)), Parents: parents})
		return log[len(log)-1].ID
	}
	for line := []string{"base"}; len(log) < length; {
		parents := []string{line[len(line)-1]}
		if random.IntN(3) == 0 {
			branch := line[random.IntN(len(line))]
			for range 1 + random.IntN(8) {
				branch = add(branch)
			}
			parents = append(parents, branch)
		}
		line = append(line, add(parents...))
	}
	return log
}
