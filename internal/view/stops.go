package view

import (
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
	"steward/planner/place"
	"steward/planner/step"
)

// WhyStopped says for each of some copies why a step's plan has no place for it. None of them may be one that moves.
func WhyStopped(repo *manifest.Repo, next step.Result, copies []record.CopyID) map[record.CopyID]record.Reason {
	unplaced := map[string]bool{}
	for _, u := range next.Plan.Unplaced {
		unplaced[u.Unit] = true
	}
	reasons := make(map[record.CopyID]record.Reason, len(copies))
	var globals []*manifest.Unit
	for _, c := range copies {
		var reason record.Reason
		switch u := repo.Unit(c.Unit); {
		case u == nil && repo.IsUnusedTemplate(unitfile.TemplateOf(c.Unit)):
			reason = record.Reason{Code: record.NoInstancesLeft, Unit: unitfile.TemplateOf(c.Unit)}
		case u == nil:
			reason.Code = record.UnitRemoved
		case u.State == manifest.Inactive:
			reason.Code = record.UnitSwitchedOff
		case !u.Global && unplaced[u.Name]:
			reason.Code = record.NoPlaceLeft
		case !u.Global:
			reason.Code = record.NowOneCopy
		case !slices.Contains(globals, u):
			globals = append(globals, u)
		}
		reasons[c] = reason
	}
	if len(globals) > 0 {
		refusals := place.Refusals(next.Input, globals)
		for c, reason := range reasons {
			reasons[c] = reason.Or(refusals[c])
		}
	}
	return reasons
}
