package unitfile

import (
	"strings"
	"unicode"

	"steward/manifest/diag"
)

const blanks = " \t\n\r"

// Trim removes the blanks that systemd removes around a key or a value.
func Trim(text string) string { return strings.Trim(text, blanks) }

// CheckValue says why a value would not stay within its line of a unit file.
func CheckValue(value string) error {
	if !isValidText(value) || strings.ContainsFunc(value, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		return diag.Errorf("write it on one line, or as a list", "value %q holds a line break or another control character", value)
	}
	if continues(value) {
		return diag.Errorf(`remove it, or write \\`, "value %q ends in a backslash, which would swallow the next line", value)
	}
	return nil
}

// Words splits a value at the blanks outside quotes, and keeps quotes and backslashes.
// closed is false if the value ends within a quote.
func Words(value string) (words []string, closed bool) {
	start, quote := -1, byte(0)
	for i := 0; i < len(value); i++ {
		c := value[i]
		if quote == 0 && (c == ' ' || c == '\t') {
			if start >= 0 {
				words = append(words, value[start:i])
				start = -1
			}
			continue
		}
		if start < 0 {
			start = i
		}
		switch {
		case c == '\\':
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		}
	}
	if start >= 0 {
		words = append(words, value[start:])
	}
	return words, quote == 0
}

// Unquote takes the quotes out of one of [Words]. A backslash escapes only quotes, blanks and itself,
// so that the \x2d of a unit name stays.
func Unquote(word string) string {
	if !strings.ContainsAny(word, `"'\`) {
		return word
	}
	var text []byte
	quote := byte(0)
	for i := 0; i < len(word); i++ {
		switch c := word[i]; {
		case c == '\\' && i+1 < len(word) && strings.IndexByte(`"'\ `, word[i+1]) >= 0:
			i++
			text = append(text, word[i])
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		default:
			text = append(text, c)
		}
	}
	return string(text)
}

var quoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// Quote returns text in a form that systemd reads as one word.
func Quote(text string) string {
	if strings.ContainsAny(text, " \t\"'\\") {
		return `"` + quoter.Replace(text) + `"`
	}
	return text
}
