package step

import (
	"maps"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// These keep a hold small enough for the head, which every machine watches.
const (
	maxStrandedNames  = 100
	maxStrandedCauses = 3
)

// stranding describes the units that a commit would stop although it wants them, because they would then
// fit nowhere, or by one of the [slips]. It is zero if there are none.
//
// Those for which the commit is held already count for as long as they would fit nowhere. The loss of their
// machine would otherwise let the commit through, and they could not start when it returned.
func (f *forecast) stranding(baseline Baseline, r removal, heldFor []string) record.Reason {
	stranded := map[string]record.Reason{}
	slips, copies := f.slips(baseline), r.stranded
	for c, fate := range f.copies() {
		if fate == Stranded && f.losesService(c, baseline) {
			stranded[f.repo.Unit(c.Unit).Name] = f.whyStranded(c)
		} else if slip := slips.of(c, fate); !slip.IsZero() {
			stranded[c.Unit] = slip
			copies++
		}
	}
	for _, name := range heldFor {
		if reason, still := f.unplaced[name]; still {
			stranded[name] = reason
		}
	}
	if len(stranded) == 0 {
		return record.Reason{}
	}
	names := slices.Sorted(maps.Keys(stranded))
	// A unit may have no running copy just now, and counts as one all the same.
	copies = max(copies, len(names))
	return record.Reason{
		Code: record.StrandsUnits, Count: copies, Total: max(r.running, copies),
		Names: names[:min(len(names), maxStrandedNames)], Causes: groupByReason(names, stranded),
	}
}

// losesService reports whether a stranded copy would have gone on under the accepted commit, and the
// new one does not ask for its stop.
func (f *forecast) losesService(c model.Held, baseline Baseline) bool {
	was, known := baseline[c.Unit]
	launched := f.repo.Unit(c.Unit).State == manifest.Launched
	switch {
	case baseline.stopsAnyway(c):
		return false
	case !known:
		return launched && countsAsRunning(c) && c.On.Present()
	case was.State != manifest.Launched:
		return countsAsRunning(c) && c.On.Report.Copy(c.Unit).Active == "active"
	}
	// A unit in the middle of a hand-over has no running copy for a moment.
	handedOver := c.Phase.Withdrawn() && !was.Global
	return launched && (countsAsRunning(c) || handedOver)
}

// groupByReason gives the first few reasons of some units, each once, with the units that share it.
func groupByReason(names []string, reasons map[string]record.Reason) []record.Reason {
	var groups []record.Reason
	others := 0
	for _, name := range names {
		i := slices.IndexFunc(groups, func(g record.Reason) bool { return g.Causes[0].Equal(reasons[name]) })
		if i < 0 && len(groups) == maxStrandedCauses {
			others++
			continue
		}
		if i < 0 {
			i = len(groups)
			groups = append(groups, record.Reason{Code: record.UnitsFitNowhere}.Because(reasons[name]))
		}
		groups[i].Total++
		if len(groups[i].Names) < maxStrandedNames {
			groups[i].Names = append(groups[i].Names, name)
		}
	}
	if others > 0 {
		groups = append(groups, record.Reason{Code: record.MoreFitNowhere, Count: others})
	}
	return groups
}
