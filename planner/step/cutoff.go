package step

import (
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// findCutOff finds the running copies that belong where they are, and that systemd would stop all the same,
// because a unit which they require by name, or the mount of one of their paths, leaves their machine.
// A glob is meant to come and go, and counts for nothing.
func (f *forecast) findCutOff() map[record.CopyID]record.Reason {
	cutOff := map[record.CopyID]record.Reason{}
	for _, m := range f.machines {
		var leaving map[string]bool
		for i := range m.Copies {
			c := model.Held{Copy: &m.Copies[i], On: m}
			if !m.Alive || !countsAsRunning(c) || f.placedFate(c) == Stays {
				continue
			}
			if leaving == nil {
				leaving = map[string]bool{}
			}
			leaving[c.Unit] = true
			if spec := f.repo.Unit(c.Unit); spec != nil {
				leaving[spec.Name] = true // A global template is needed by that name.
			}
		}
		if leaving == nil {
			continue
		}
		for i := range m.Copies {
			c := model.Held{Copy: &m.Copies[i], On: m}
			if leaving[c.Unit] || !countsAsRunning(c) {
				continue
			}
			if needed := firstNeeded(f.repo.Unit(c.Unit), c.Unit, leaving); needed != "" {
				cutOff[c.ID()] = record.Reason{Code: record.RequirementLeaves, Unit: needed}
			}
		}
	}
	return cutOff
}

// firstNeeded names one of some units that a long-running copy cannot run without, or is empty.
func firstNeeded(spec *manifest.Unit, copyName string, units map[string]bool) string {
	if !spec.LongRunning() {
		return ""
	}
	for _, name := range slices.Concat(spec.Required(), spec.Mounts(copyName)) {
		if units[name] {
			return name
		}
	}
	return ""
}
