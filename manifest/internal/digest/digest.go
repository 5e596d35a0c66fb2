// Package digest computes the hashes and versions of units.
// They are stored, so its encoding must never change.
package digest

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"

	"steward/manifest/unitfile"
)

// Fields gathers what is hashed. Each field has its length, so that no two lists of fields give the same bytes.
type Fields []byte

// Text adds a string.
func (f Fields) Text(text string) Fields {
	return append(binary.AppendUvarint(f, uint64(len(text))), text...)
}

// Flag adds a truth value.
func (f Fields) Flag(set bool) Fields { return strconv.AppendBool(f, set) }

// Number adds an integer.
func (f Fields) Number(n int64) Fields { return binary.AppendVarint(f, n) }

// Texts adds a list of strings.
func (f Fields) Texts(list []string) Fields {
	f = f.Number(int64(len(list)))
	for _, text := range list {
		f = f.Text(text)
	}
	return f
}

// Setting adds one assignment.
func (f Fields) Setting(s unitfile.Setting) Fields {
	return f.Text(s.Section).Text(s.Key).Text(s.Value)
}

// Settings adds a list of assignments.
func (f Fields) Settings(list []unitfile.Setting) Fields {
	f = binary.AppendUvarint(f, uint64(len(list)))
	for _, s := range list {
		f = f.Setting(s)
	}
	return f
}

// Sum returns the hash of the fields.
func (f Fields) Sum() string { return Of(f) }

// Of returns the hash of data in 40 hex digits, which is what fleet's clients expect.
func Of(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:20])
}
