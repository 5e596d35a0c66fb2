package place

import (
	"slices"

	"steward/manifest"
	"steward/manifest/unitfile"
)

// Conflicts reports whether either unit has a Conflicts= that matches the other, be it steward's or systemd's.
// No unit conflicts with itself.
func Conflicts(a, b *manifest.Unit) bool {
	_, areRivals := findLink(a.Rivals, b.Name)
	return a.Name != b.Name && (areRivals || MatchesAny(a.Conflicts, b.Name) || MatchesAny(b.Conflicts, a.Name))
}

// keptApart reports whether two units may not be on one machine: they conflict, or one replaces the other.
func keptApart(a, b *unit) bool {
	if len(a.excludes) == 0 && len(b.excludes) == 0 && len(a.rivals) == 0 {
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

// Follows reports whether follower must be beside another unit: it is tied to it, or has a MachineOf= or
// MachineOfAll= that matches its name.
func Follows(follower *manifest.Unit, name string) bool {
	return follower.Name != name && (MatchesAny(follower.MachineOf, name) || MatchesAny(follower.MachineOfAll, name) || IsTied(follower, name))
}

// IsTied reports whether a line of systemd's keeps a unit beside another.
func IsTied(follower *manifest.Unit, name string) bool {
	_, is := findLink(follower.Ties, name)
	return is
}

// MatchesAny reports whether a unit's name matches one of some names or globs.
func MatchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return unitfile.Match(glob, name) })
}
