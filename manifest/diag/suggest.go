package diag

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxCompared bounds the search for suggestions, in which each misspelling is compared with every name.
const maxCompared = 200_000

// Suggest is like the function [Suggest], but finds nothing once the collector has compared too many names.
func (c *Collector) Suggest(word string, candidates []string) string {
	c.compared += len(candidates)
	if !c.CanSuggest() {
		return ""
	}
	return Suggest(word, candidates)
}

// CanSuggest reports whether it is still worth gathering candidates for [Collector.Suggest].
func (c *Collector) CanSuggest() bool { return c.compared <= maxCompared }

// DidYouMean is like the function [DidYouMean], within the bound of [Collector.Suggest].
func (c *Collector) DidYouMean(word string, candidates []string, fallback string) string {
	return cmp.Or(Suggestion(c.Suggest(word, candidates)), fallback)
}

// DidYouMean returns a hint that names the candidate closest to word, or fallback if none is close.
func DidYouMean(word string, candidates []string, fallback string) string {
	return cmp.Or(Suggestion(Suggest(word, candidates)), fallback)
}

// Suggestion returns the hint that name was meant. It is empty if name is.
func Suggestion(name string) string {
	if name == "" {
		return ""
	}
	return `did you mean "` + name + `"?`
}

// OneOf returns the hint that lists the valid values.
func OneOf(values []string) string { return "use one of " + strings.Join(values, ", ") }

// Suggest returns the candidate that word is most likely a misspelling of, or "" if none is close.
func Suggest(word string, candidates []string) string {
	word = strings.ToLower(word)
	// The shared ending of two unit names does not make them alike.
	length := len(cmp.Or(strings.TrimSuffix(word, path.Ext(word)), word))
	allowed := min(length/2, (length+9)/7, 3)
	best, least := "", allowed+1
	for _, c := range candidates {
		if max(len(c)-len(word), len(word)-len(c)) > allowed {
			continue
		}
		if d := distance(word, strings.ToLower(c)); d < least || d == least && c < best {
			best, least = c, d
		}
	}
	return best
}

// distance counts edits, and two swapped letters as one.
func distance(a, b string) int {
	d := levenshtein.ComputeDistance(a, b)
	if d == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b)))) {
		return 1
	}
	return d
}
