package main

import (
	"slices"
	"testing"
)

func TestMeasuresStartsOnRealHosts(t *testing.T) {
	r := &run{options: options{samples: 2, perHost: 2}, t: t, results: results{}}
	r.inLab(floorStarts)
	r.inLab(func(l *lab) {
		c := l.emptyCluster(threeHosts...)
		c.measureStarts()
		for _, h := range c.Hosts {
			cpu := l.cpu(h, stewardUnits...)
			held := l.anonymousMemory(h, stewardUnits...)
			if cpu <= 0 || held < mebibyte {
				t.Errorf("%s has used %v s and holds %v bytes", h.Name, cpu, held)
			}
		}
	})
	for _, who := range []subject{steward, floor} {
		for what, n := range map[string]int{allNew: 1, oneMore: r.samples} {
			if got := r.results[key{who, what}]; len(got) != n || slices.Min(got) <= 0 {
				t.Errorf("%s: %s: got %v, want %d positive samples", who, what, got, n)
			}
		}
	}
}
