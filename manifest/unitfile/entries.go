package unitfile

import (
	"cmp"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
)

// Setting is one assignment in a unit file. No field holds a line break.
type Setting struct {
	Section string `json:"section"`
	Key     string `json:"key"`
	Value   string `json:"value"`
}

// Entry is an assignment and where it is written.
type Entry struct {
	Setting
	diag.Position
}

// Entries are the assignments of a unit, in the order in which systemd reads them.
type Entries []Entry

// Last returns the assignment of a key that counts, or the zero Entry.
func (es Entries) Last(section, key string) Entry {
	for _, e := range slices.Backward(es) {
		if e.Key == key && e.Section == section {
			return e
		}
	}
	return Entry{}
}

var trueWords = strs.Set("true yes on 1 t y")

// IsTrue reports whether a key is set to one of systemd's words for true.
func (es Entries) IsTrue(section, key string) bool {
	return trueWords[strings.ToLower(es.Last(section, key).Value)]
}

// List returns the assignments to a list since its last reset. [ListOf] gives the names of lists.
func (es Entries) List(section, list string) Entries {
	var kept Entries
	for _, e := range es {
		switch {
		case e.Section != section || ListOf(e.Setting) != list:
		case e.Value == "":
			kept = nil
		default:
			kept = append(kept, e)
		}
	}
	return kept
}

// WithKey returns the assignments to any of the keys, in whatever section.
func (es Entries) WithKey(keys ...string) Entries {
	var kept Entries
	for _, e := range es {
		if slices.Contains(keys, e.Key) {
			kept = append(kept, e)
		}
	}
	return kept
}

// Starts returns the Unit= or Service= with which a trigger of the given kind names the unit that it starts.
// It returns the zero Entry if there is none.
func (es Entries) Starts(kind Kind) Entry {
	if key := kinds[kind].startsKey; key != "" {
		return es.Last(kind.Section(), key)
	}
	return Entry{}
}

// Canonical returns the settings in a form that is the same for files that differ only in what systemd cannot
// see: the order of unrelated keys and the blanks between words. Units' versions are hashes of this form, so
// a change to it, or to the tables of lists that it uses, would restart units on an upgrade.
func (es Entries) Canonical() []Setting {
	type grouped struct {
		*Setting
		group string
	}
	sorted := make([]grouped, len(es))
	for i := range es {
		sorted[i] = grouped{&es[i].Setting, orderGroup(es[i].Setting)}
	}
	slices.SortStableFunc(sorted, func(a, b grouped) int {
		return cmp.Or(strings.Compare(a.Section, b.Section), strings.Compare(a.group, b.group))
	})
	settings := make([]Setting, len(sorted))
	for i, s := range sorted {
		settings[i] = *s.Setting
		if isSplitIntoWords(s.Key) {
			words, _ := Words(s.Value)
			settings[i].Value = strings.Join(words, " ")
		}
	}
	return settings
}
