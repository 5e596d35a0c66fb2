package decide

import (
	"maps"
	"slices"
)

// holdForDownloads keeps each copy from starting while one that it requires is not installed for want of an artifact.
// systemd would fail the start.
func holdForDownloads(wants map[string]*Want) {
	type absence struct{ unit, cause string }
	var absent []absence
	for _, name := range slices.Sorted(maps.Keys(wants)) {
		if w := wants[name]; w.Content == nil && w.refused.IsFetching() {
			absent = append(absent, absence{name, name})
		}
	}
	// The start of a copy would pull in one that is held, so that counts as absent too.
	for ; len(absent) > 0; absent = absent[1:] {
		for name, w := range wants {
			if w.Installable() && w.refusedTarget == "" && w.Content.Requires(absent[0].unit) {
				w.refusedTarget = absent[0].cause
				absent = append(absent, absence{name, absent[0].cause})
			}
		}
	}
}
