package agent

import (
	"slices"

	"steward/executor"
	"steward/internal/record"
	"steward/manifest/unitfile"
)

// holdForRequirements keeps each copy of a goal from starting while one that it requires cannot be installed yet, as
// for want of its content or of the guard. systemd would fail the start or, for a mount, run the copy without it.
func (s *situation) holdForRequirements(goal []executor.Copy) {
	type absence struct{ unit, cause string }
	var absent []absence
	for _, c := range goal {
		if c.Content == nil && s.installed(c.Name).Load != "loaded" {
			absent = append(absent, absence{c.Name, c.Name})
		}
	}
	if len(absent) == 0 {
		return
	}
	dependents := s.dependentsIn(goal)
	// The start of a copy would pull in one that is held, so that counts as absent too.
	for ; len(absent) > 0; absent = absent[1:] {
		a := absent[0]
		for _, c := range slices.Concat(dependents[a.unit], dependents[unitfile.ParseName(a.unit).Template()]) {
			if c.HoldFor.IsZero() && (unitfile.KindOf(a.unit) == unitfile.Mount || c.Content.Requires(a.unit)) {
				c.HoldFor = record.Reason{Code: record.AwaitsUnitInstall, Unit: a.cause}
				absent = append(absent, absence{c.Name, a.cause})
			}
		}
	}
}

// dependentsIn lists a goal's copies that have their content, by each unit that they restart with.
func (s *situation) dependentsIn(goal []executor.Copy) map[string][]*executor.Copy {
	dependents := map[string][]*executor.Copy{}
	for i, c := range goal {
		if c.Content == nil {
			continue
		}
		granted, _ := s.assignment().Copy(c.Name)
		for _, unit := range granted.RestartsWith {
			dependents[unit] = append(dependents[unit], &goal[i])
		}
	}
	return dependents
}
