package place

import (
	"slices"

	"steward/manifest"
)

// Conflicts reports whether either unit has a Conflicts= that matches the other. No unit clashes with itself.
func Conflicts(a, b *manifest.Unit) bool {
	return a.Name != b.Name && (MatchesAny(a.Conflicts, b.Name) || MatchesAny(b.Conflicts, a.Name))
}

// Follows reports whether follower has a MachineOf= or MachineOfAll= that matches another unit's name.
func Follows(follower *manifest.Unit, name string) bool {
	return follower.Name != name && (MatchesAny(follower.MachineOf, name) || MatchesAny(follower.MachineOfAll, name))
}

// MatchesAny reports whether a unit's name matches one of some names or globs.
func MatchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return manifest.Match(glob, name) })
}
