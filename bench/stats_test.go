package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSummary(t *testing.T) {
	for want, samples := range map[string][]float64{
		"":                   nil,
		"12.3 ms":            {0.012345},
		"2 ms (1–12300)":     {12.345, 0.001, 0.002},
		"2.5 ms (1–4)":       {0.004, 0.001, 0.003, 0.002},
		"1000 ms":            {0.9999, 1},
		"0.001 ms (0–0.002)": {0, 0.000002},
	} {
		if got := milliseconds.summary(samples); got != want {
			t.Errorf("%v: got %q, want %q", samples, got, want)
		}
	}
}

func TestBusiest(t *testing.T) {
	if got := busiest([]float64{0, 0.8, 1.1, 1.1, 1.7, 1.8, 9}, 1); got != 4 {
		t.Errorf("got %d, want 4", got)
	}
}

func TestTableJudgesMediansAndDropsEmptyColumns(t *testing.T) {
	got := table{title: "Title", method: "Method.", rows: []row{
		{what: "near", scale: seconds, target: target{1.25, floor}},
		{what: "slow", scale: seconds, target: target{most: 8}},
		{what: "no peer", scale: seconds, target: target{0.5, nomad}},
		{what: "no target", scale: count},
	}}.markdown(results{
		{steward, "near"}: {2, 2.5, 9}, {floor, "near"}: {2},
		{steward, "slow"}: {1, 8.1, 9}, {steward, "no peer"}: {1}, {steward, "no target"}: {3},
	})
	const want = `## Title

| Measure | steward | Floor | To floor | Target | Met |
| --- | --- | --- | --- | --- | --- |
| near | 2.5 s (2–9) | 2 s | 1.25× | 1.25× Floor | yes |
| slow | 8.1 s (1–9) |  |  | 8 s | **no** |
| no peer | 1 s |  |  | 0.5× Nomad | not measured |
| no target | 3 |  |  |  |  |

Method.
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
