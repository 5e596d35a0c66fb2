package manifest

import (
	"maps"
	"slices"

	"steward/manifest/internal/overlay"
	"steward/manifest/unitfile"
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
	QuadletFiles  Syntax = "Quadlet files"
)

// Syntaxes lists all that this release reads.
func Syntaxes() []Syntax {
	return []Syntax{FolderInFiles, OwnerInFiles, TemplateRoles, TemplateEnv, OverlayEnv, QuadletFiles}
}

// SyntaxUsed lists the syntaxes that the repository uses, sorted.
func (r *Repo) SyntaxUsed() []Syntax { return slices.Sorted(maps.Keys(r.syntaxUsed)) }

// noteSectionOf notes a section for Podman in a preset or an overlay, which counts even where no unit takes it.
func (l *loader) noteSectionOf(changes []overlay.Change) {
	if slices.ContainsFunc(changes, func(c overlay.Change) bool { return unitfile.IsQuadletSection(c.Section) }) {
		l.syntaxUsed[QuadletFiles] = true
	}
}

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
