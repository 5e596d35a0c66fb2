package tree

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// Item is a file or folder.
type Item struct {
	// Path is as listed, which is what the globs under ignore match.
	Path string
	// Real has no symlinks among its folders. After [Tree.Follow] it has none at all.
	Real string
	// entry is nil until the item has been listed or followed.
	entry fs.DirEntry
}

// Root is the top of the repository.
var Root = ItemAt(".")

// ItemAt returns the item with a path from the top. It must be followed before it is used.
func ItemAt(path string) Item { return Item{Path: path, Real: path} }

// At returns the position of the item as a whole.
func (it Item) At() diag.Position { return diag.Position{Path: it.Path} }

// Name returns the last part of Path.
func (it Item) Name() string { return path.Base(it.Path) }

// Ext returns the ending of the name, with its dot.
func (it Item) Ext() string { return path.Ext(it.Path) }

// Stem returns the name without its ending.
func (it Item) Stem() string { return strings.TrimSuffix(it.Name(), it.Ext()) }

// Kind returns the ending as a kind of unit, which may be unknown.
func (it Item) Kind() unitfile.Kind { return unitfile.KindOf(it.Path) }

// IsDir reports whether the item is a folder.
func (it Item) IsDir() bool { return it.entry.IsDir() }

func (it Item) isSymlink() bool { return it.entry.Type()&fs.ModeSymlink != 0 }

// IsDocOrScript reports whether a file is documentation or a script, which may lie anywhere.
func (it Item) IsDocOrScript() bool {
	return slices.Contains([]string{".md", ".rst", ".adoc", ".sh", ".py"}, it.Ext()) ||
		strs.HasAnyPrefix(strings.ToUpper(it.Name()), "README", "LICENSE", "OWNERS", "CODEOWNERS", "MAKEFILE")
}

var backupEndings = strs.Set(".bak .orig .rej .swp .swo .tmp .old .save .disabled .example .sample")

func (it Item) isHiddenOrBackup() bool {
	return strs.HasAnyPrefix(it.Name(), ".", "#") || strings.HasSuffix(it.Path, "~") || !it.IsDir() && backupEndings[it.Ext()]
}

// IsExecutable reports whether a file that has been followed has the bit that Git keeps for that.
func (it Item) IsExecutable() bool {
	info, err := it.entry.Info()
	return err == nil && info.Mode()&0o100 != 0
}
