package executor

import (
	"slices"
	"testing"
)

func TestWavesCutCycles(t *testing.T) {
	entries := []*entry{{name: "a"}, {name: "b"}, {name: "c"}}
	var order []string
	for _, wave := range waves(entries, map[string][]string{"a": {"b", "elsewhere"}, "b": {"a", "c"}}) {
		for _, e := range wave {
			order = append(order, e.name)
		}
	}
	if !slices.Equal(order, []string{"c", "b", "a"}) {
		t.Errorf("got %v", order)
	}
}
