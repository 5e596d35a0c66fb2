package manifest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// suggest gives a "did you mean" hint, or else the fallback.
func (r *report) suggest(word string, candidates []string, fallback string) string {
	if r.suggestions += len(candidates); r.suggestions > maxSuggestionWork {
		return fallback
	}
	return didYouMean(word, candidates, fallback)
}

func didYouMean(word string, candidates []string, fallback string) string {
	if best := Suggest(word, candidates); best != "" {
		return suggestion(best)
	}
	return fallback
}

func suggestion(name string) string { return `did you mean "` + name + `"?` }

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

func oneOf(values []string) string { return "use one of " + strings.Join(values, ", ") }
