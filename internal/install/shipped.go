package install

import (
	"bytes"
	"slices"

	"steward/manifest"
)

// SameFile reports whether two shipped files come to the same on a machine.
func SameFile(a, b manifest.Shipped) bool {
	return a.Path == b.Path && a.Mode == b.Mode && bytes.Equal(a.Data, b.Data)
}

// SameFiles is [SameFile] for lists.
func SameFiles(a, b []manifest.Shipped) bool { return slices.EqualFunc(a, b, SameFile) }
