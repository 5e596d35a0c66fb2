package manifest

import (
	"maps"
	"slices"
)

// Syntax is something other than a unit's option that a repository can use, and that the first release would
// reject or misread. Its text is stored as a feature's name, and never changes.
type Syntax string

// The syntaxes.
const (
	FolderInFiles Syntax = "folders in Files="
	OwnerInFiles  Syntax = "owners in Files="
	TemplateRoles Syntax = "roles in templates"
	TemplateEnv   Syntax = ".Env in templates"
	OverlayEnv    Syntax = "env in overlays"
)

// Syntaxes lists all that this release reads.
func Syntaxes() []Syntax {
	return []Syntax{FolderInFiles, OwnerInFiles, TemplateRoles, TemplateEnv, OverlayEnv}
}

// SyntaxUsed lists the syntaxes that the repository uses, sorted.
func (r *Repo) SyntaxUsed() []Syntax { return slices.Sorted(maps.Keys(r.syntaxUsed)) }

// noteFilesSyntax notes what shows in the text of Files=, which counts even where no unit comes to use it.
func (l *loader) noteFilesSyntax(entries []shippedEntry) {
	for _, e := range entries {
		if e.owner != "" {
			l.syntaxUsed[OwnerInFiles] = true
		}
		if e.toFolder {
			l.syntaxUsed[FolderInFiles] = true
		}
	}
}
