package planner

import (
	"slices"

	"steward/manifest"
)

// clash says whether either unit has a Conflicts= that matches the other. No unit clashes with itself.
func clash(a, b *manifest.Unit) bool {
	return a.Name != b.Name && (matchesAny(a.Conflicts, b.Name) || matchesAny(b.Conflicts, a.Name))
}

// follows says whether follower has a MachineOf= or MachineOfAll= that matches another unit's name.
func follows(follower *manifest.Unit, name string) bool {
	return follower.Name != name && (matchesAny(follower.MachineOf, name) || matchesAny(follower.MachineOfAll, name))
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return manifest.Match(glob, name) })
}
