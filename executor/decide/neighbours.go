package decide

import (
	"maps"
	"slices"

	"steward/executor/install"
	"steward/internal/record"
	"steward/manifest/unitfile"
)

// neighbours are steward's units on the machine, which globs can match.
// A unit that is leaving still matches, so that what requires it stops with it, and first.
type neighbours struct {
	names   []string // They are sorted.
	staying map[string]bool
	// matches caches the names by pattern, since all instances of a template have the same patterns.
	matches map[string][]string
}

func newNeighbours(wants map[string]*Want, records map[string]*install.Record) neighbours {
	staying := map[string]bool{}
	for name, r := range records {
		if r.HasFiles() {
			staying[name] = wants[name] != nil && !wants[name].IsDisplaced()
		}
	}
	for name, w := range wants {
		if w.Installable() {
			staying[name] = true
		}
	}
	return neighbours{names: slices.Sorted(maps.Keys(staying)), staying: staying, matches: map[string][]string{}}
}

// match lists the units other than self that a pattern matches.
func (n neighbours) match(pattern, self string) []string {
	matches, cached := n.matches[pattern]
	if !cached {
		for _, name := range n.names {
			if unitfile.Match(pattern, name) {
				matches = append(matches, name)
			}
		}
		n.matches[pattern] = matches
	}
	return slices.DeleteFunc(slices.Clone(matches), func(name string) bool { return name == self })
}

// boundTo lists the units that a copy's BoundTo stands for. A plain name counts even if the unit is not here.
func (n neighbours) boundTo(w *Want) []string {
	var names []string
	for _, pattern := range w.Content.BoundTo {
		if unitfile.CheckInstallable(pattern) != nil {
			names = append(names, n.match(pattern, w.Name)...)
		} else {
			names = append(names, pattern)
		}
	}
	return names
}

// expandGlobs returns the dependencies that w's globs stand for, and notes those that keep it from starting.
func (w *Want) expandGlobs(near neighbours) []unitfile.Setting {
	var lines []unitfile.Setting
	for _, glob := range w.Content.Globs {
		required := unitfile.IsHardDependency(glob.Key)
		met := false
		for _, name := range near.match(glob.Value, w.Name) {
			lines = append(lines, unitfile.Setting{Section: "Unit", Key: glob.Key, Value: name})
			if near.staying[name] {
				met = true
			} else if required {
				w.requiredLeaving = append(w.requiredLeaving, name)
			}
		}
		if required && !met {
			w.unmatched = w.unmatched.Or(record.Reason{Code: record.GlobUnmatched, Value: glob.Key, Unit: glob.Value})
		}
	}
	return lines
}

// installSections turns each WantedBy= and RequiredBy= into a line for the unit that it names.
func installSections(names []string, wants map[string]*Want) map[string][]unitfile.Setting {
	inverse := map[string]string{"WantedBy": "Wants", "RequiredBy": "Requires"}
	lines := map[string][]unitfile.Setting{}
	for _, name := range names {
		if !wants[name].Installable() {
			continue
		}
		for _, s := range wants[name].Content.Install {
			if key := inverse[s.Key]; key != "" {
				lines[s.Value] = append(lines[s.Value], unitfile.Setting{Section: "Unit", Key: key, Value: name})
			}
		}
	}
	return lines
}
