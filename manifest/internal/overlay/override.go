package overlay

import (
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// Latest keeps the last change of each ID. It sorts them, so that their order in a file is no part of a version.
func Latest(changes []Change) []Change {
	var kept []Change
	seen := map[string]bool{}
	for _, c := range slices.Backward(changes) {
		// A reset of all variables also drops those that weaker layers set.
		if !seen[c.ID()] && !seen[c.KeyID()] {
			kept = append(kept, c)
		}
		seen[c.ID()] = true
	}
	slices.SortFunc(kept, func(a, b Change) int { return strings.Compare(a.ID(), b.ID()) })
	return kept
}

// Override returns the assignments that make changes, given weakest first, win over a unit's own entries.
// A list is reset first, and the other keys that its reset drops are assigned again.
func Override(own unitfile.Entries, changes []Change) []unitfile.Setting {
	if len(changes) == 0 {
		return nil
	}
	changes = slices.DeleteFunc(Latest(changes), func(c Change) bool { return c.isRedundant(own) })
	changed := map[string]bool{}
	for _, c := range changes {
		changed[c.ID()] = true
	}
	var settings []unitfile.Setting
	reset := map[string]bool{}
	for _, c := range changes {
		empty := c.setting("")
		list := unitfile.ListOf(empty)
		if list == "" && len(c.Values) == 0 {
			settings = append(settings, empty)
		}
		if list != "" && c.Variable == "" && !reset[c.Section+list] {
			reset[c.Section+list] = true
			settings = append(settings, empty)
			for _, e := range own.List(c.Section, list) {
				if !changed[e.Section+"."+e.Key] {
					settings = append(settings, e.Setting)
				}
			}
		}
		for _, value := range c.Values {
			settings = append(settings, c.setting(value))
		}
	}
	return settings
}

// Apply returns the entries of a unit of the given kind, followed by what the rule alone adds to them.
func (r *Rule) Apply(own unitfile.Entries, kind unitfile.Kind) unitfile.Entries {
	changes := slices.DeleteFunc(slices.Clone(r.Changes), func(c Change) bool { return !c.AppliesTo(kind) })
	positions := map[string]diag.Position{}
	for _, c := range changes {
		positions[c.KeyID()] = c.Position
	}
	entries := slices.Clip(own)
	for _, s := range Override(own, changes) {
		entries = append(entries, unitfile.Entry{Setting: s, Position: positions[s.Section+"."+s.Key]})
	}
	return entries
}

// isRedundant reports whether the unit already gives a plain setting the same value, so that nothing need restart.
func (c Change) isRedundant(own unitfile.Entries) bool {
	last := own.Last(c.Section, c.Key).Setting
	return len(c.Values) == 1 && last.Value == c.Values[0] && unitfile.StandsAlone(last)
}
