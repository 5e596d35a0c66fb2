package manifest

import (
	"cmp"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/limit"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// lookupCache keeps what has been found out about names, which all instances of a template tend to share.
type lookupCache struct {
	matches map[string][]*unitBuilder
	// similar gives the file that a name without its instance may be a misspelling of.
	similar   map[string]string
	fileNames []string
	// warned holds the lines that have been reported for naming no unit.
	warned map[diag.Position]bool
}

func newLookupCache() lookupCache {
	return lookupCache{matches: map[string][]*unitBuilder{}, similar: map[string]string{}, warned: map[diag.Position]bool{}}
}

// find returns the unit that a copy of the given name would come from, or nil.
func (l *loader) find(name string) *unitBuilder {
	if b := l.byName[withoutUnknownInstance(name)]; b != nil {
		return b
	}
	return l.byName[unitfile.ParseName(name).Template()]
}

// matches returns the units that a name or glob matches, by name. The result must not be changed.
func (l *loader) matches(at diag.Position, pattern string) []*unitBuilder {
	if !unitfile.IsGlob(pattern) {
		if b := l.byName[pattern]; b != nil {
			return []*unitBuilder{b}
		}
		return nil
	}
	found, known := l.lookups.matches[pattern]
	if known {
		return found
	}
	candidates := l.withPrefix(pattern[:strings.IndexAny(pattern, "*?[")])
	if !l.totals.Add(limit.Comparisons, at, len(candidates)) {
		return nil
	}
	for _, b := range candidates {
		if unitfile.Match(pattern, b.Name) {
			found = append(found, b)
		}
	}
	l.lookups.matches[pattern] = found
	return found
}

func (l *loader) withPrefix(prefix string) []*unitBuilder {
	byName := func(b *unitBuilder, name string) int { return strings.Compare(b.Name, name) }
	from, _ := slices.BinarySearchFunc(l.units, prefix, byName)
	to, _ := slices.BinarySearchFunc(l.units, prefix+"\xff", byName)
	return l.units[from:to]
}

// matchesAny reports whether one of the patterns matches a unit's name. Once a cap is passed, the first does.
func (l *loader) matchesAny(at diag.Position, patterns []string, name string) bool {
	for _, pattern := range patterns {
		if !l.totals.Add(limit.Comparisons, at, 1) || unitfile.Match(pattern, name) {
			return true
		}
	}
	return false
}

// hintForUnknownUnit returns the hint for a name that is no unit's, or "" if nothing is close.
func (l *loader) hintForUnknownUnit(name string) string {
	if t := l.templates[unitfile.ParseName(name).Template()]; t != nil {
		return "add the instance to " + t.Name + " with Replicas= or Instances="
	}
	return diag.Suggestion(l.correctSpelling(name))
}

// correctSpelling returns the name or glob that was probably meant by one that matches no unit. It returns ""
// if none is close, and for an instance that a template of the repository merely lacks.
func (l *loader) correctSpelling(name string) string {
	n := unitfile.ParseName(name)
	asService := name + string(unitfile.Service)
	switch file := cmp.Or(l.catalog.Quadlets[name], l.catalog.Quadlets[n.Template()]); {
	case file != nil:
		return strings.Replace(file.Service, "@.", "@"+cmp.Or(n.Instance, "*")+".", 1)
	case l.templates[n.Template()] != nil:
		return ""
	case !n.Kind.Known() && l.find(asService) != nil:
		return asService
	case !n.Templated && l.templates[n.WithInstance("")] != nil:
		return n.WithInstance("*")
	}
	if l.lookups.fileNames == nil {
		l.lookups.fileNames = strs.SortedKeys(l.catalog.Units)
	}
	file := unitfile.TemplateOf(name)
	meant, known := l.lookups.similar[file]
	if !known {
		meant = l.Suggest(file, l.lookups.fileNames)
		l.lookups.similar[file] = meant
	}
	return strings.Replace(meant, "@.", "@"+n.Instance+".", 1)
}

// warnOfUnknownUnit warns once for each line, however many instances it serves. format takes the name.
func (l *loader) warnOfUnknownUnit(at diag.Position, name, format string) {
	if !l.lookups.warned[at] && !l.totals.Exceeded() {
		l.lookups.warned[at] = true
		l.Warnf(at, diag.UnknownUnit, cmp.Or(l.hintForUnknownUnit(name), "add that unit, or correct the name"), format, name)
	}
}
