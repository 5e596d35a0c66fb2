package idle

import "testing"

func TestTrimsOnceAfterEachSpellOfWork(t *testing.T) {
	var history allocations
	var total uint64
	for _, step := range []struct {
		what      string
		allocated uint64
		trim      bool
	}{
		{"busy", 10 << 20, false},
		{"still busy", 1 << 20, false},
		{"gone quiet", 1 << 10, true},
		{"still quiet", 1 << 10, false},
		{"a little work", 3 << 20, false},
		{"quiet after too little to collect", 0, false},
		{"a little more", 2 << 20, false},
		{"quiet after enough in all", 0, true},
	} {
		total += step.allocated
		var trim bool
		history, trim = history.next(total)
		if trim != step.trim {
			t.Errorf("%s: trim is %v, want %v", step.what, trim, step.trim)
		}
	}
}
