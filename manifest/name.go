package manifest

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
)

// CheckMachineName says why name cannot be a machine's.
func CheckMachineName(name string) error {
	return diag.CheckName("machine name", name, "._-", maxMachineName)
}

// CheckMetadata says why a key and its value cannot be metadata.
func CheckMetadata(key, value string) error {
	if err := checkKey(key); err != nil {
		return err
	}
	if len(value) > maxValue {
		return diag.Errorf("shorten it", "the value of %q has %d bytes; the limit is %d", key, len(value), maxValue)
	}
	if !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
		return diag.Errorf("write one line of UTF-8 text", "the value %q of %q holds a control character", value, key)
	}
	if key == roleKey {
		for _, role := range strs.SplitList(value) {
			if err := checkRole(role); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkKey(key string) error   { return diag.CheckName("key", key, "._-/", maxKey) }
func checkRole(role string) error { return diag.CheckName("role", role, "._-", maxKey) }

// NormalizeRoles turns a typed list such as "web, cache" into the value of the key role: "cache,web".
func NormalizeRoles(value string) string { return strings.Join(strs.SplitList(value), ",") }
