package manifest

import (
	"path"
	"strings"
	"unicode"
	"unicode/utf8"
)

const unitPunctuation = `:_.-\@`

// IsGlob says whether a unit name holds a wildcard.
func IsGlob(name string) bool { return strings.ContainsAny(name, "*?[") }

// Match says whether name is pattern or matches it as a glob. A backslash is no escape,
// since unit names such as mnt-a\x2db.mount hold it.
func Match(pattern, name string) bool {
	if !IsGlob(pattern) {
		return pattern == name
	}
	ok, _ := path.Match(strings.ReplaceAll(pattern, `\`, `\\`), name)
	return ok
}

// CheckMachineName says why name cannot be a machine's.
func CheckMachineName(name string) error {
	return checkName("machine name", name, "._-", maxMachineName)
}

// CheckMetadata says why a key and its value cannot be metadata.
func CheckMetadata(key, value string) error {
	if err := checkKey(key); err != nil {
		return err
	}
	if len(value) > maxValue {
		return mistake("shorten it", "the value of %q has %d bytes; the limit is %d", key, len(value), maxValue)
	}
	if !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
		return mistake("write one line of UTF-8 text", "the value %q of %q holds a control character", value, key)
	}
	if key == roleKey {
		for _, role := range splitList(value) {
			if err := checkRole(role); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkKey(key string) error   { return checkName("key", key, "._-/", maxKey) }
func checkRole(role string) error { return checkName("role", role, "._-", maxKey) }

func checkName(what, name, punctuation string, limit int) error {
	if len(name) > limit {
		return mistake("shorten it", "%s %q has %d characters; the limit is %d", what, name, len(name), limit)
	}
	if name == "" || !alphanumeric(name[0]) && name[0] != '_' || !madeOf(name, punctuation) {
		return mistake("use letters, digits and any of \""+punctuation+"\", starting with a letter or digit", "invalid %s %q", what, name)
	}
	return nil
}

func madeOf(text, punctuation string) bool {
	for i := range len(text) {
		if !alphanumeric(text[i]) && strings.IndexByte(punctuation, text[i]) < 0 {
			return false
		}
	}
	return true
}

func alphanumeric(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9'
}

// NormalizeRoles turns a typed list such as "web, cache" into the value of the key role: "cache,web".
func NormalizeRoles(value string) string { return strings.Join(splitList(value), ",") }

// splitList reads names that commas or blanks separate, as a sorted set.
func splitList(value string) []string {
	return sortedSet(strings.FieldsFunc(value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }))
}

// unitName is a unit's name in its parts: prefix@instance.suffix.
type unitName struct {
	prefix, instance string
	suffix           string // with its dot
	templated        bool   // it has an @
}

func splitName(name string) unitName {
	n := unitName{suffix: path.Ext(name)}
	n.prefix, n.instance, n.templated = strings.Cut(strings.TrimSuffix(name, n.suffix), "@")
	return n
}

func (n unitName) String() string {
	if n.templated {
		return n.with(n.instance)
	}
	return n.prefix + n.suffix
}

func (n unitName) with(instance string) string { return n.prefix + "@" + instance + n.suffix }
func (n unitName) isTemplate() bool            { return n.templated && n.instance == "" }
func (n unitName) template() string {
	if !n.templated {
		return ""
	}
	return n.with("")
}

// checkPattern says why text is neither a unit's name nor a glob of names.
func checkPattern(text string) error {
	_, err := path.Match(strings.ReplaceAll(text, `\`, `\\`), "")
	if err != nil || text == "" || len(text) > maxUnitName || !madeOf(text, unitPunctuation+"*?[]^") {
		return mistake("write names or globs such as web@*.service, separated by spaces", "invalid unit name or glob %q", text)
	}
	return nil
}

func checkUnitName(name string) error {
	n := splitName(name)
	switch {
	case len(name) > maxUnitName:
		return mistake("shorten it", "unit name %q has %d characters; the limit is %d", name, len(name), maxUnitName)
	case n.prefix == "" || !madeOf(name, unitPunctuation):
		return mistake(`use letters, digits and any of ":_.-\", and @ before an instance`, "invalid unit name %q", name)
	case n.suffix == ".device":
		return mistake("remove it, and describe the device in a udev rule", "steward cannot start or stop the device unit %q", name)
	case name == "stewardd.service" || strings.HasPrefix(name, "steward-") && n.suffix == ".service":
		return mistake("rename it; stewardd.service and steward-*.service are reserved", "unit name %q is steward's own", name)
	}
	return nil
}
