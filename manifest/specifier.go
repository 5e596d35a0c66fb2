package manifest

import "strings"

// unknownInstance stands for the instance while a template is read, and stays in a global template.
const unknownInstance = "%i"

// publicName gives a template's name for its unknown instance.
func publicName(name string) string { return strings.ReplaceAll(name, unknownInstance, "") }

// withAnyInstance fills in an unknown instance, so that the text around it can be checked.
func withAnyInstance(text string) string { return strings.ReplaceAll(text, unknownInstance, "i") }

// expand replaces %n, %N, %p, %i and %%. It also returns the first other specifier, which it leaves.
func (n unitName) expand(text string) (expanded, other string) {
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
		} else if other == "" && after != "" && alphanumeric(after[0]) {
			other = "%" + after[:1]
		}
		b.WriteString(value)
		text = after
	}
}

func (n unitName) specifier(letter string) (string, bool) {
	switch letter {
	case "n":
		return n.String(), true
	case "N":
		return strings.TrimSuffix(n.String(), n.suffix), true
	case "p":
		return n.prefix, true
	case "i":
		return n.instance, true
	}
	return "%", letter == "%"
}
