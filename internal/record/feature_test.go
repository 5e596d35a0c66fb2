package record

import (
	"slices"
	"testing"

	"steward/manifest"
)

// A new option goes into later. It must never go into firstOptions, or old machines would be given
// commits that they reject.
func TestEveryOptionIsOfTheFirstReleaseOrAFeature(t *testing.T) {
	later := Features{"Artifact=", "Promote=", "RunOnce=", "WaitFor="}
	known := manifest.OptionNames()
	if got := OptionFeatures(known); !slices.Equal(got, later) {
		t.Errorf("the options since the first release are %v, want %v", got, later)
	}
	for _, option := range firstOptions {
		if !slices.Contains(known, option) {
			t.Errorf("manifest no longer knows %s=", option)
		}
	}
	if len(firstOptions) != 27 {
		t.Errorf("the first release had 27 options, not %d", len(firstOptions))
	}
}

func TestAFurtherOptionIsAFeatureThatOldMachinesLack(t *testing.T) {
	needs := OptionFeatures([]string{"Zebra", "Replicas", "Future", "Zebra"})
	if want := (Features{"Future=", "Zebra="}); !slices.Equal(needs, want) {
		t.Fatalf("the features are %v, want %v", needs, want)
	}
	old := Machine{Version: "1.1", Features: Features{"Future=", Compression}}
	if got, want := old.Lacks(needs), (Reason{Code: TooOld, Value: "1.1", Names: []string{"Zebra="}}); !got.Equal(want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := (Machine{Features: needs}).Lacks(needs); !got.IsZero() {
		t.Errorf("a machine with every feature lacks %+v", got)
	}
}
