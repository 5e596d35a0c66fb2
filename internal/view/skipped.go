package view

import (
	"steward/internal/record"
	"steward/manifest"
)

// skipped reports whether systemd has passed over a copy as it is assigned.
func (v *View) skipped(c Copy) bool {
	return c.State == record.Loaded && v.State.Reports[c.Machine].Copy(c.Unit).Skipped()
}

// markSkipped unsettles the copies of the long-running units that systemd skips on every machine that can be seen.
func (v *View) markSkipped(copies []Copy) {
	skipped := map[*manifest.Unit][]*Copy{}
	for i := range copies {
		if c := &copies[i]; v.skipped(*c) {
			if u := v.Repo.Unit(c.Unit); u != nil && u.LongRunning() {
				skipped[u] = append(skipped[u], c)
			}
		}
	}
	if len(skipped) == 0 {
		return
	}
	for _, c := range copies {
		if c.State != record.Unknown && !v.skipped(c) {
			delete(skipped, v.Repo.Unit(c.Unit))
		}
	}
	for _, unitsCopies := range skipped {
		for _, c := range unitsCopies {
			c.runsNowhere = c.Settled
			c.Settled = false
		}
	}
}

// skippedUnits has one finding for each unit whose copies [View.markSkipped] has marked.
func (v *View) skippedUnits(copies []Copy) []finding {
	var found []finding
	listed := map[string]bool{}
	for _, c := range copies {
		if !c.runsNowhere {
			continue
		}
		name := v.Repo.Unit(c.Unit).Name
		if listed[name] {
			continue
		}
		listed[name] = true
		found = append(found, finding{
			verdict: Skipped, bearing: failure, reason: record.Reason{Code: record.UnitIsSkipped, Unit: name}.Because(c.Cause),
			commit: c.Commit, copy: c.id(), trouble: record.TroubleID{Kind: record.TroubleSkipped, Unit: name},
		})
	}
	return found
}
