package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"steward/manifest/unitfile"
)

// TokenVariable has the fencing token in the environment of a service that must never run twice.
const TokenVariable = "STEWARD_FENCING_TOKEN"

// IsOneCopy reports whether the copy was installed as one that must never run twice. Every release has left
// these marks: a fence, or a token among the goal's extra lines.
func (r *Record) IsOneCopy() bool {
	isToken := func(s unitfile.Setting) bool { return strings.HasPrefix(s.Value, TokenVariable+"=") }
	return r.Content.Fence > 0 || slices.ContainsFunc(r.Extra, isToken)
}

// HasGenerated reports whether a setting is in the generated drop-in that is on disk for a unit or, if it is the
// connection of a socket, for its template. It needs neither a [Store] nor systemd.
func HasGenerated(name string, s unitfile.Setting) bool {
	for _, owner := range []string{name, unitfile.TemplateOf(name)} {
		for _, dir := range []string{unitDir, takeOverDir} {
			if data, err := os.ReadFile(filepath.Join(dir, dropInPath(owner))); err == nil {
				return strings.Contains(string(data), "\n"+s.Key+"="+s.Value+"\n")
			}
		}
	}
	return false
}
