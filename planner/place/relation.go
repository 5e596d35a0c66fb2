package place

import (
	"slices"

	"steward/manifest"
	"steward/manifest/unitfile"
)

// Conflicts reports whether either unit has a Conflicts= that matches the other. No unit conflicts with itself.
func Conflicts(a, b *manifest.Unit) bool {
	return a.Name != b.Name && (MatchesAny(a.Conflicts, b.Name) || MatchesAny(b.Conflicts, a.Name))
}

// keptApart reports whether two units may not be on one machine: they conflict, or one replaces the other.
func keptApart(a, b *unit) bool {
	if len(a.excludes) == 0 && len(b.excludes) == 0 {
		return false
	}
	return Conflicts(a.Unit, b.Unit) || slices.Contains(a.Replaces, b.Name) || slices.Contains(b.Replaces, a.Name)
}

// excludedPatterns lists the patterns by which a unit is kept apart from others. Machines count the
// matches of each, so that a check need not ask keptApart about every unit that is there.
func excludedPatterns(u *manifest.Unit) []string {
	if len(u.Replaces) == 0 {
		return u.Conflicts
	}
	return slices.Concat(u.Conflicts, u.Replaces)
}

// followedPatterns lists the patterns that a unit follows. It needs one match of each in anyOf beside
// it, and every match of each in allOf.
func followedPatterns(u *manifest.Unit) (anyOf, allOf []string) {
	return u.MachineOf, u.MachineOfAll
}

// Follows reports whether follower has a MachineOf= or MachineOfAll= that matches another unit's name.
func Follows(follower *manifest.Unit, name string) bool {
	anyOf, allOf := followedPatterns(follower)
	return follower.Name != name && (MatchesAny(anyOf, name) || MatchesAny(allOf, name))
}

// MatchesAny reports whether a unit's name matches one of some names or globs.
func MatchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return unitfile.Match(glob, name) })
}
