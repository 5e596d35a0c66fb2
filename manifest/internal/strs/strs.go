// Package strs has the small helpers for strings that manifest's packages share.
package strs

import (
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Set returns the set of the words in a text.
func Set(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// SortedKeys returns the keys of m in order.
func SortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// SortedSet sorts list in place and drops its repeats.
func SortedSet(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}

// SplitList reads names that commas or blanks separate, as a sorted set.
func SplitList(value string) []string {
	return SortedSet(strings.FieldsFunc(value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }))
}

// PrefixAmong returns the first of the prefixes that text starts with, or "".
func PrefixAmong(text string, prefixes ...string) string {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return prefix
		}
	}
	return ""
}

// HasAnyPrefix reports whether text starts with one of the prefixes.
func HasAnyPrefix(text string, prefixes ...string) bool { return PrefixAmong(text, prefixes...) != "" }

// MadeOf reports whether text has only ASCII letters, digits and the given punctuation.
func MadeOf(text, punctuation string) bool {
	for i := range len(text) {
		if !IsAlphanumeric(text[i]) && strings.IndexByte(punctuation, text[i]) < 0 {
			return false
		}
	}
	return true
}

// IsAlphanumeric reports whether c is an ASCII letter or digit.
func IsAlphanumeric(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9'
}
