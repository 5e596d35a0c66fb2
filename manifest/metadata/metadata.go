// Package metadata has what describes a machine to placement: its keys and values, the layers that they come
// from, the selectors that test them, and amounts of resources. It does no I/O.
package metadata

import (
	"fmt"
	"maps"
	"strings"
	"unicode"
	"unicode/utf8"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
)

// The limits of metadata. MaxKeys holds for what one source sets for a machine.
const (
	MaxKeys              = 256
	MaxKeyLength         = 128
	MaxValueLength       = 1024
	MaxMachineNameLength = 128
)

// RoleKey holds a machine's roles, sorted and joined by commas.
const RoleKey = "role"

// SystemdKey holds the release of a machine's systemd, such as "252".
const SystemdKey = "systemd"

// PodmanKey holds the release of a machine's Podman, such as "5.4". It is not set without one that has Quadlet.
const PodmanKey = "podman"

// Metadata is a machine's merged metadata.
type Metadata map[string]string

// Roles lists the machine's roles, sorted.
func (m Metadata) Roles() []string { return SplitRoles(m[RoleKey]) }

// SplitRoles reads a list of roles that commas or blanks separate, as a sorted set.
func SplitRoles(value string) []string { return strs.SplitList(value) }

// NormalizeRoles turns a typed list such as "web, cache" into the value of [RoleKey]: "cache,web".
func NormalizeRoles(value string) string { return strings.Join(SplitRoles(value), ",") }

var sampleFacts = Metadata{"hostname": "machine", "ip": "192.0.2.1", "arch": "amd64", "os": "linux", "cpus": "2", "memory": "4294967296", SystemdKey: "252", PodmanKey: "5.4"}

// SampleFacts returns each fact, with a value such as a host could report.
func SampleFacts() Metadata { return maps.Clone(sampleFacts) }

// IsFact reports whether a key is one that hosts report of themselves.
func IsFact(key string) bool { return sampleFacts[key] != "" }

// IsMachineID reports whether name has the form of systemd's machine ID.
func IsMachineID(name string) bool {
	return len(name) == 32 && strings.Trim(name, "0123456789abcdefABCDEF") == ""
}

// CheckMachineName says why name cannot be a machine's.
func CheckMachineName(name string) error {
	return diag.CheckName("machine name", name, "._-", MaxMachineNameLength)
}

// CheckKey says why key cannot name metadata, a label or a resource.
func CheckKey(key string) error { return diag.CheckName("key", key, "._-/", MaxKeyLength) }

// CheckRole says why role cannot name a role.
func CheckRole(role string) error { return diag.CheckName("role", role, "._-", MaxKeyLength) }

// Check says why a key and its value cannot be metadata. The error quotes them.
func Check(key, value string) error {
	if err := CheckKey(key); err != nil {
		return err
	}
	if len(value) > MaxValueLength {
		return diag.Errorf("shorten it", "the value of %q has %d bytes; the limit is %d", key, len(value), MaxValueLength)
	}
	if !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
		return diag.Errorf("write one line of UTF-8 text", "the value %q of %q holds a control character", value, key)
	}
	if key == RoleKey {
		for _, role := range SplitRoles(value) {
			if err := CheckRole(role); err != nil {
				return err
			}
		}
	}
	return nil
}

// CheckConfidential is [Check] for text that may be a misplaced secret. The error quotes nothing.
func CheckConfidential(key, value string) error {
	switch {
	case Check(key, value) == nil:
		return nil
	case CheckKey(key) != nil:
		return diag.Errorf(fmt.Sprintf(`use up to %d letters, digits and any of "._-/"`, MaxKeyLength), "invalid metadata key")
	case key == RoleKey:
		return diag.Errorf(fmt.Sprintf(`use up to %d letters, digits and any of "._-"`, MaxKeyLength), "invalid role")
	}
	return diag.Errorf(fmt.Sprintf("write one line of UTF-8 text, of up to %d bytes", MaxValueLength), "invalid metadata value")
}
