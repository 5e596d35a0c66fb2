package cli

import (
	"slices"
	"strings"

	"steward/internal/view"
	"steward/manifest/unitfile"
)

// screenful is how many rows a list shows before it leaves the rest to --all and the filters.
const screenful = 40

// filter narrows a listing.
type filter struct {
	unit, machine string
	all           bool
}

func (f filter) narrowed() bool { return f.unit != "" || f.machine != "" }

func (f filter) apply(s view.Status) view.Status {
	s.Machines = slices.DeleteFunc(slices.Clone(s.Machines), func(m view.Machine) bool { return !matches(f.machine, m.Name) })
	s.Units = slices.DeleteFunc(slices.Clone(s.Units), func(c view.Copy) bool { return !matches(f.machine, c.Machine) || !matches(f.unit, c.Unit) })
	s.Unplaced = slices.DeleteFunc(slices.Clone(s.Unplaced), func(u view.UnitNote) bool { return f.machine != "" || !matches(f.unit, u.Unit) })
	return s
}

// matches takes an empty pattern for any name, and a unit's name with or without its suffix.
func matches(pattern, name string) bool {
	return pattern == "" || unitfile.Match(pattern, name) || unitfile.Match(pattern+".*", name) && strings.Contains(name, ".")
}

// limit cuts a list to a screenful, and says how many it left out.
func limit[T any](f filter, rows []T) (shown []T, more int) {
	if f.all || len(rows) <= screenful {
		return rows, 0
	}
	return rows[:screenful], len(rows) - screenful
}
