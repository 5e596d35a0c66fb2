package sim

import (
	"fmt"
	"strings"
	"testing"
)

// fixedSeeds is how many seeds every test run plays. `make sim` plays others.
const fixedSeeds = 24

func TestFixedSeedsKeepEveryPromise(t *testing.T) {
	for seed := uint64(1); seed <= fixedSeeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			result := Run(seed, nil)
			if result.Violation != nil {
				t.Fatalf("%v\nto see all that happens, run: make sim ARGS='-replay %d'", result.Violation, seed)
			}
			if result.Faults+result.Commands < rounds {
				t.Errorf("only %d faults and %d commands were dealt", result.Faults, result.Commands)
			}
		})
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	t.Parallel()
	for seed := uint64(101); seed <= 104; seed++ {
		var first, second strings.Builder
		Run(seed, &first)
		Run(seed, &second)
		again := strings.Split(second.String(), "\n")
		for i, line := range strings.Split(first.String(), "\n") {
			if line != again[i] {
				t.Fatalf("seed %d went two ways:\n%s\n%s", seed, line, again[i])
			}
		}
	}
}
