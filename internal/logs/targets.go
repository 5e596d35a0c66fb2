package logs

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
)

// MaxMachines is how many machines one request asks.
const MaxMachines = 100

// OwnUnits are steward's own, which every machine has.
var OwnUnits = []string{"stewardd.service", "steward-guard.service"}

// Matches reports whether one of the globs matches a unit. Only its very name matches one of [OwnUnits].
func Matches(globs []string, unit string) bool {
	if slices.Contains(OwnUnits, unit) {
		return slices.Contains(globs, unit)
	}
	return slices.ContainsFunc(globs, func(glob string) bool { return unitfile.Match(glob, unit) })
}

// unitsOn lists the units that a machine has or has had, as far as the store knows.
func unitsOn(state *record.State, machine string) []string {
	report := state.Reports[machine]
	units := slices.Concat(OwnUnits, report.Former)
	for _, c := range report.Copies {
		units = append(units, c.Unit)
	}
	return units
}

// Known lists the units that there may be lines of. repo may be nil.
func Known(state *record.State, repo *manifest.Repo) []string {
	known := map[string]bool{}
	for name := range state.Machines {
		for _, unit := range unitsOn(state, name) {
			known[unit] = true
		}
	}
	if repo != nil {
		for _, u := range repo.Units {
			known[u.Name] = true
		}
	}
	return slices.Sorted(maps.Keys(known))
}

// ShortNames gives units as operators mostly type them: a service without its ending, and instances as their template.
func ShortNames(units []string) []string {
	names := make([]string, len(units))
	for i, unit := range units {
		names[i], _, _ = strings.Cut(strings.TrimSuffix(unit, ".service"), "@")
	}
	return slices.Compact(names)
}

// Resolve returns the globs for what an operator has typed: a unit with or without ".service", a template, or a glob.
// A trigger comes with the service that it starts. There are none if no known unit is meant.
func Resolve(given string, known []string, repo *manifest.Repo) []string {
	template := strings.TrimSuffix(given, "@") + "@*.service"
	for _, glob := range []string{strings.Replace(given, "@.", "@*.", 1), given + ".service", template} {
		globs := []string{glob}
		matched := slices.DeleteFunc(slices.Clone(known), func(unit string) bool { return !Matches(globs, unit) })
		if len(matched) > 0 {
			return withStarted(globs, matched, repo)
		}
	}
	return nil
}

func withStarted(globs, units []string, repo *manifest.Repo) []string {
	if repo == nil {
		return globs
	}
	for _, unit := range units {
		if u := repo.Unit(unit); u != nil && u.Starts != "" && !Matches(globs, u.Starts) {
			globs = append(globs, u.Starts)
		}
	}
	return globs
}

// A Target is a machine that may have lines.
type Target struct {
	Machine string
	// Obstacle says why it cannot be asked, if that is known beforehand.
	Obstacle string
}

// Targets lists the machines that match a glob and have had one of the units. An empty glob matches all.
// Those with a copy that is not well come first, and those with only an earlier copy last.
func Targets(state *record.State, units []string, machines string) []Target {
	var targets []Target
	ranks := map[string]int{}
	for _, name := range state.Names() {
		hasHad := slices.ContainsFunc(unitsOn(state, name), func(unit string) bool { return Matches(units, unit) })
		if hasHad && (machines == "" || unitfile.Match(machines, name)) {
			targets = append(targets, Target{name, obstacle(state, name)})
			ranks[name] = rank(state.Reports[name], units)
		}
	}
	slices.SortStableFunc(targets, func(a, b Target) int { return cmp.Compare(ranks[a.Machine], ranks[b.Machine]) })
	return targets
}

func rank(report record.Report, units []string) int {
	const unwell, well, former = 0, 1, 2
	best := former
	for _, c := range report.Copies {
		switch {
		case !Matches(units, c.Unit):
		case !c.State.Well() || c.Health == record.Unhealthy:
			return unwell
		default:
			best = well
		}
	}
	return best
}

func obstacle(state *record.State, machine string) string {
	switch {
	case !state.Alive(machine):
		return "it is not in the cluster now"
	case !state.Machines[machine].Features.Has(record.AnswersLogs):
		return "its stewardd is too old to send logs"
	}
	return ""
}
