package place_test

import (
	"maps"
	"slices"
	"testing"

	"steward/internal/words"
	"steward/planner/place"
)

// inputOf builds an input from the lines of a script.
func inputOf(t testing.TB, lines ...string) place.Input {
	s := newScene()
	for _, line := range lines {
		known := s.edit(line)
		if !known {
			t.Fatalf("unknown line %q", line)
		}
	}
	in, err := s.input()
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func copiesByMachine(plan place.Plan) map[string]int {
	copies := map[string]int{}
	for _, p := range plan.Placements {
		copies[p.Machine]++
	}
	return copies
}

func unplacedSentences(plan place.Plan) []string {
	var sentences []string
	for _, outcome := range plan.Unplaced {
		sentences = append(sentences, outcome.Unit+": "+words.Sentence(outcome.Reason))
	}
	return sentences
}

func TestAMachineTakesAtMostMaxCopies(t *testing.T) {
	const full = "a: has 16000 copies already, the most that a machine takes"
	filling := []string{"machine a roles: big", "unit p@.service Replicas=10000; Role=big", "unit q@.service Replicas=6000; Role=big"}
	alreadyRunning := running(place.Solve(inputOf(t, filling...)))

	for name, c := range map[string]struct {
		lines    []string
		current  []place.Current
		copies   map[string]int
		unplaced []string
	}{
		"a global counts": {
			lines:    []string{"unit agent.service Global=true"},
			copies:   map[string]int{"a": place.MaxCopies},
			unplaced: []string{"q@999.service: " + full},
		},
		"new units do not displace running ones": {
			lines:    []string{"unit new@.service Replicas=2"},
			current:  alreadyRunning,
			copies:   map[string]int{"a": place.MaxCopies},
			unplaced: []string{"new@1.service: " + full, "new@2.service: " + full},
		},
		"a unit goes elsewhere, and a global is left out": {
			lines:    []string{"machine b", "unit new.service", "unit agent.service Global=true"},
			current:  alreadyRunning,
			copies:   map[string]int{"a": place.MaxCopies, "b": 2},
			unplaced: []string{"agent.service: " + full},
		},
		"a move to a full machine is dropped": {
			lines:   []string{"machine b", "unit old.service", "move old.service b a"},
			current: append([]place.Current{{Unit: "old.service", Machine: "b"}}, alreadyRunning...),
			copies:  map[string]int{"a": place.MaxCopies, "b": 1},
		},
		"a replacement frees its own place": {
			lines:    []string{"unit new.service Replaces=p@1.service"},
			current:  alreadyRunning,
			copies:   map[string]int{"a": place.MaxCopies},
			unplaced: []string{"p@1.service: a: is replaced by new.service"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := inputOf(t, slices.Concat(filling, c.lines)...)
			in.Current = c.current
			plan := place.Solve(in)
			if got := copiesByMachine(plan); !maps.Equal(got, c.copies) {
				t.Errorf("the machines have %v copies, want %v", got, c.copies)
			}
			if got := unplacedSentences(plan); !slices.Equal(got, c.unplaced) {
				t.Errorf("the unplaced are %q, want %q", got, c.unplaced)
			}
		})
	}
}
