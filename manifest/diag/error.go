package diag

import (
	"fmt"
	"slices"

	"steward/manifest/internal/strs"
)

// Error is an error together with the way to fix it. Hint may be empty.
type Error struct{ Message, Hint string }

// Errorf returns an [Error] with the given hint and a formatted message.
func Errorf(hint, format string, args ...any) error {
	return Error{Message: fmt.Sprintf(format, args...), Hint: hint}
}

func (e Error) Error() string {
	if e.Hint == "" {
		return e.Message
	}
	return e.Message + "; " + e.Hint
}

// CheckChoice returns an error unless value is one of the choices. what names the setting in the message.
func CheckChoice(what, value string, choices ...string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return Errorf(DidYouMean(value, choices, OneOf(choices)), "invalid value %q of %s", value, what)
}

// CheckName returns an error unless name is made of letters, digits and the given punctuation, starts with
// a letter, a digit or "_", and has at most limit characters. what names the kind of name in the message.
func CheckName(what, name, punctuation string, limit int) error {
	if len(name) > limit {
		return Errorf("shorten it", "%s %q has %d characters; the limit is %d", what, name, len(name), limit)
	}
	startsWell := name != "" && (strs.IsAlphanumeric(name[0]) || name[0] == '_')
	if !startsWell || !strs.MadeOf(name, punctuation) {
		return Errorf(`use letters, digits and any of "`+punctuation+`", starting with a letter or digit`, "invalid %s %q", what, name)
	}
	return nil
}
