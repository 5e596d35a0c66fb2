package e2e

import (
	"testing"
	"time"
)

func at(second int) time.Time { return time.Unix(int64(second), 0) }

// soundHistory has a power cut on d, from which a one-copy unit fails over to e. A replica goes to a, and returns.
func soundHistory() history {
	return history{
		runs: []run{
			{unit: "one-fenced.service", host: "d", version: "v1", token: 1, first: at(1), last: at(10), ended: true},
			{unit: "one-fenced.service", host: "e", version: "v1", token: 2, first: at(35), last: at(60)},
			{unit: "global.service", host: "e", version: "v1", first: at(1), last: at(60)},
			{unit: foreignUnit, host: "e", version: foreignVersion, first: at(0), last: at(60)},
			{unit: "web@1.service", host: "a", version: "v1", first: at(1), last: at(60)},
			{unit: "web@2.service", host: "a", version: "v1", first: at(16), last: at(48), ended: true},
			{unit: "web@2.service", host: "d", version: "v1", first: at(45), last: at(60)},
		},
		rounds: []round{{
			faults: []fault{
				{kind: powerCut, hosts: []string{"d"}, began: at(10), end: at(40)},
				{kind: cutOff, hosts: []string{"e"}, began: at(12), end: at(20)},
			},
			ended: at(50), want: map[string]string{"one-fenced.service": "v1 ?"}, got: map[string]string{"one-fenced.service": "v1 e"},
		}},
		bad: map[string]bool{"v2": true}, grants: []map[string][]string{{"one-fenced.service": {"d"}}}, store: "records",
	}
}

func TestEachCheckerCatchesItsViolation(t *testing.T) {
	spoilers := map[string][]func(*history){
		"1: etcd holds no unit text": {func(h *history) { h.store += unitTextMarker }},
		"2: there is one plan":       {func(h *history) { h.grants[0]["one-fenced.service"] = []string{"d", "e"} }},
		"3: the cluster converges": {
			func(h *history) { h.rounds[0].got = nil },
			func(h *history) { h.rounds[0].got["one-fenced.service"] = "v0 e" },
			func(h *history) { h.rounds[0].got["one-fenced.service"] = "v1 d e" },
		},
		"4: a bad commit changes nothing": {func(h *history) { h.runs[2].version = "v2" }},
		"5: nothing stops without a cause": {
			func(h *history) { h.runs[2].ended, h.runs[2].last = true, at(15) }, // a global outlasts a partition
			func(h *history) { h.runs[0].last = at(5) },                         // before the fault
			func(h *history) { h.runs[6].first = at(55) },                       // a replica returns new before old
			func(h *history) { h.runs[6].host = "b" },                           // to a host that was away
			func(h *history) { h.runs[4].host = "b" },                           // and only from beside another
		},
		"6: no one-copy unit runs twice": {
			func(h *history) { h.runs[1].first = at(9) },
			func(h *history) { h.runs[1].token = 1 },
		},
		"7: foreign units are left alone": {
			func(h *history) { h.runs[3].version = "v1" },
			func(h *history) { h.runs[3].ended, h.runs[3].last = true, at(15) },
		},
	}
	for promise, check := range promises {
		if violations := check(soundHistory()); len(violations) > 0 || len(spoilers[promise]) == 0 {
			t.Errorf("%s: a sound history gives %q, and it has %d spoilt ones", promise, violations, len(spoilers[promise]))
		}
		for i, spoil := range spoilers[promise] {
			h := soundHistory()
			if spoil(&h); len(check(h)) == 0 {
				t.Errorf("%s: spoilt history %d passes", promise, i+1)
			}
		}
	}
}
