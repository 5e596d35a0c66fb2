package step

import (
	"maps"
	"slices"

	"steward/internal/record"
	"steward/manifest"
)

// startedHandlers describes the handlers that a commit would start as a side effect: no unit names them any more,
// which makes ordinary units of them. It is zero if there are none.
func (f *forecast) startedHandlers(baseline Baseline) record.Reason {
	started := map[string]bool{}
	for c, fate := range f.copies() {
		wasHandler := c.Use.Handler && baseline.of(c.Unit).State == manifest.Loaded
		if !wasHandler || fate.Stops() {
			continue
		}
		if spec := f.repo.Unit(c.Unit); spec.Launched() && !spec.IsLaunchedOnPurpose() {
			started[spec.Name] = true
		}
	}
	if len(started) == 0 {
		return record.Reason{}
	}
	names := slices.Sorted(maps.Keys(started))
	return record.Reason{Code: record.StartsHandler, Names: names[:min(len(names), maxStrandedNames)], Total: len(names)}
}
