package place

import (
	"slices"
	"strings"

	"steward/manifest/unitfile"
)

// pattern is a unit's name or a glob that some option holds. There is one for each text.
type pattern struct {
	text string
	// matches are the active units that it matches, by name.
	matches []*unit
	// matchesHadTurn is set once its matches have had their turn in the present call of placeGroups.
	matchesHadTurn bool
}

// patternCount counts the copies on one machine that match a pattern, that exclude it, and that follow it.
type patternCount struct{ matches, excluders, followers int32 }

// pattern returns the pattern for a text. The first call finds its matches, and notes it in each of them.
func (s *state) pattern(text string) *pattern {
	if p := s.patterns[text]; p != nil {
		return p
	}
	p := &pattern{text: text, matches: s.findMatches(text)}
	for _, u := range p.matches {
		u.matchedBy = append(u.matchedBy, p)
	}
	s.patterns[text] = p
	return p
}

// findMatches tries a glob only on the names that share its beginning.
func (s *state) findMatches(text string) []*unit {
	wildcard := strings.IndexAny(text, "*?[")
	if wildcard < 0 {
		if u := s.unitNamed[text]; u != nil {
			return []*unit{u}
		}
		return nil
	}
	prefix := text[:wildcard]
	first, _ := slices.BinarySearchFunc(s.units, prefix, func(u *unit, prefix string) int { return strings.Compare(u.Name, prefix) })
	var matches []*unit
	for _, u := range s.units[first:] {
		if !strings.HasPrefix(u.Name, prefix) {
			break
		}
		if unitfile.Match(text, u.Name) {
			matches = append(matches, u)
		}
	}
	return matches
}

// only returns the one unit that a pattern can mean. It is nil if there are several, or if that one is global.
func (p *pattern) only() *unit {
	if len(p.matches) != 1 || p.matches[0].global {
		return nil
	}
	return p.matches[0]
}

func (p *pattern) matchesGlobal() bool { return slices.ContainsFunc(p.matches, (*unit).isGlobal) }

// isMatchedBy reports whether the unit's own name matches a pattern.
func (c *constraints) isMatchedBy(p *pattern) bool { return slices.Contains(c.matchedBy, p) }
