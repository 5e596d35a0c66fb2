package unitfile

import (
	"strings"

	"steward/manifest/internal/strs"
)

// Expand replaces the specifiers that follow from the name alone: %n, %N, %p, %i and %%.
// It leaves all others in place, and returns the first of them as other.
func (n Name) Expand(text string) (expanded, other string) {
	if !strings.Contains(text, "%") {
		return text, ""
	}
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, "%")
		b.WriteString(before)
		if !found {
			return b.String(), other
		}
		value, known := n.specifier(after[:min(1, len(after))])
		if known {
			after = after[1:]
		} else if other == "" && after != "" && strs.IsAlphanumeric(after[0]) {
			other = "%" + after[:1]
		}
		b.WriteString(value)
		text = after
	}
}

// ExpandInPath is [Name.Expand] for a directory's name, which may also use the forms that undo the escaping of
// a name: %I, %P and %J, beside %j. Of the escapes, it undoes only the dash that stands for a slash.
func (n Name) ExpandInPath(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	unescape := func(part string) string { return strings.ReplaceAll(part, "-", "/") }
	last := n.Prefix[strings.LastIndexByte(n.Prefix, '-')+1:]
	text = strings.NewReplacer("%%", "%%", "%I", unescape(n.Instance), "%P", unescape(n.Prefix), "%j", last, "%J", last).Replace(text)
	expanded, _ := n.Expand(text)
	return expanded
}

func (n Name) specifier(letter string) (value string, known bool) {
	switch letter {
	case "n":
		return n.String(), true
	case "N":
		return strings.TrimSuffix(n.String(), string(n.Kind)), true
	case "p":
		return n.Prefix, true
	case "i":
		return n.Instance, true
	}
	return "%", letter == "%"
}

// UsesInstance reports whether text may expand differently for two instances of one template.
func UsesInstance(text string) bool {
	return strings.Contains(text, "%i") || strings.Contains(text, "%n") || strings.Contains(text, "%N")
}
