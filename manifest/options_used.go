package manifest

import (
	"maps"
	"slices"
)

// OptionNames lists the keys of [X-Steward] that this release understands, sorted.
func OptionNames() []string { return slices.Clone(optionNames) }

// OptionsUsed lists the keys of [X-Steward] that the repository's units set, sorted. A release that
// does not understand one of them rejects the repository.
func (r *Repo) OptionsUsed() []string {
	used := map[string]bool{}
	seen := map[*definition]bool{}
	for _, u := range r.Units {
		if seen[u.definition] {
			continue // The instances of a template share one.
		}
		seen[u.definition] = true
		for _, option := range u.definition.options {
			used[option.Key] = true
		}
	}
	return slices.Sorted(maps.Keys(used))
}
