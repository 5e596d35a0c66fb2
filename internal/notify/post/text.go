package post

import (
	"strings"

	"steward/manifest/diag"
)

// Line makes some text one printable line of at most so many characters.
func Line(text string, limit int) string {
	characters := []rune(diag.Printable(strings.Join(strings.Fields(text), " ")))
	if len(characters) <= limit {
		return string(characters)
	}
	return string(characters[:limit-1]) + "…"
}
