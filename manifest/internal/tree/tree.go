// Package tree lists and reads a repository's files within the limits, and never follows a symlink out of it.
// It is the only part of manifest that touches the file system.
package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"steward/manifest/diag"
	"steward/manifest/internal/limit"
	"steward/manifest/unitfile"
)

// MaxDepth limits how deep folders are nested.
const MaxDepth = 32

const (
	maxTotalSize = 64 << 20
	maxEntries   = 100_000
	maxSymlinks  = 16
)

// Tree is a repository that is being read. It reports what goes wrong to its Collector.
type Tree struct {
	*diag.Collector
	Totals *limit.Counter
	// Ignore holds the globs of the paths to leave out. They must have passed [CleanIgnoreGlob].
	Ignore []string

	fsys fs.FS
	// listed counts the files and folders so far, and size the bytes that have been read.
	listed int
	size   int64
	// glances counts what [Tree.Glance] has read.
	glances *Tree
}

// New returns the tree in fsys, with a collector and totals of its own.
func New(fsys fs.FS) *Tree {
	problems := &diag.Collector{}
	return &Tree{Collector: problems, Totals: limit.NewCounter(problems), fsys: fsys}
}

// Scratch returns the same files with nothing ignored. Its problems and totals do not affect t.
func (t *Tree) Scratch() *Tree { return New(t.fsys) }

// CleanIgnoreGlob returns a glob of paths in the form that Ignore takes.
func CleanIgnoreGlob(glob string) (string, error) {
	clean := strings.TrimPrefix(path.Clean(glob), "/")
	// Each brace multiplies the time that a match takes, and so does each **.
	if !doublestar.ValidatePattern(clean) || strings.Count(clean, "{")+strings.Count(clean, "**") > 4 || len(clean) > unitfile.MaxNameLength {
		return "", diag.Errorf("write a path or a glob such as units/old/**, with at most four ** or {}", "invalid glob %q", glob)
	}
	return clean, nil
}

// Ignored reports whether a glob of Ignore matches the item. Once a cap is passed, every glob does.
func (t *Tree) Ignored(it Item) bool {
	for _, glob := range t.Ignore {
		if !t.Totals.Add(limit.Comparisons, it.At(), 1) || doublestar.MatchUnvalidated(glob, it.Path) {
			return true
		}
	}
	return false
}

// List returns a folder's entries, without hidden and ignored ones and editors' backups.
func (t *Tree) List(dir Item) []Item {
	visible, _ := t.ListWithHidden(dir)
	return visible
}

// ListWithHidden is [Tree.List], and also returns the hidden folders but for Git's own.
func (t *Tree) ListWithHidden(dir Item) (visible, hiddenFolders []Item) {
	for _, it := range t.listAll(dir) {
		if it.IsDir() && it.isHiddenOrBackup() && it.Name() != ".git" {
			hiddenFolders = append(hiddenFolders, it)
		} else if !it.isHiddenOrBackup() && !t.Ignored(it) {
			visible = append(visible, it)
		}
	}
	return visible, hiddenFolders
}

// IsWithin reports whether a path is a folder's, or lies beneath it.
func IsWithin(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }

// Walk visits all below dir that is neither ignored nor a folder, hidden files included. It follows no symlink.
func (t *Tree) Walk(dir Item, visit func(Item)) { t.walk(dir, 0, visit) }

func (t *Tree) walk(dir Item, depth int, visit func(Item)) {
	if !t.CheckDepth(dir, depth) {
		return
	}
	for _, it := range slices.DeleteFunc(t.listAll(dir), t.Ignored) {
		if it.IsDir() {
			t.walk(it, depth+1, visit)
		} else {
			visit(it)
		}
	}
}

// CheckDepth reports a folder that is nested too deep, and says whether it may be read.
func (t *Tree) CheckDepth(dir Item, depth int) bool {
	if depth > MaxDepth {
		t.Errorf(dir.At(), "", "folders are nested more than %d deep", MaxDepth)
	}
	return depth <= MaxDepth
}

func (t *Tree) listAll(dir Item) []Item {
	if t.listed > maxEntries {
		return nil
	}
	entries, err := fs.ReadDir(t.fsys, dir.Real)
	if err != nil {
		t.Errorf(dir.At(), "", "cannot read the folder: %v", withoutPath(err))
		return nil
	}
	t.listed += len(entries)
	if t.listed > maxEntries {
		t.Errorf(dir.At(), "list the folders that hold no units under ignore in steward.yaml", "the repository has more than %d files and folders", maxEntries)
		return nil
	}
	items := make([]Item, len(entries))
	for i, e := range entries {
		// A commit would not hold this folder's files, so a work tree must not pass with them.
		if e.Name() == ".git" && dir.Real != "." {
			t.Errorf(dir.At(), "commit the files themselves, or list the folder under ignore in steward.yaml", "it is a Git submodule, which steward does not fetch")
			return nil
		}
		items[i] = Item{path.Join(dir.Path, e.Name()), path.Join(dir.Real, e.Name()), e}
	}
	return items
}

// Folder follows an item that must be a folder, and reports whether it can be read.
// The zero Item stands for a folder that is missing, which is no error.
func (t *Tree) Folder(it Item) (Item, bool) {
	if it.Path == "" || t.Ignored(it) {
		return it, false
	}
	it, ok := t.Follow(it)
	if ok && !it.IsDir() {
		t.Errorf(it.At(), "", "it must be a folder")
		return it, false
	}
	return it, ok
}

// Follow is [Tree.Resolve], but reports the error.
func (t *Tree) Follow(it Item) (Item, bool) {
	target, err := t.Resolve(it)
	return target, t.Check(it.At(), err)
}

// Resolve replaces each symlink in the item's real path by its target.
func (t *Tree) Resolve(it Item) (Item, error) {
	if it.entry != nil && !it.isSymlink() {
		return it, nil
	}
	const hint = "point it at a file in the repository with a relative path, or list it under ignore in steward.yaml"
	resolved := "."
	remaining := strings.Split(it.Real, "/")
	target := it.Real
	for links := 0; len(remaining) > 0; {
		next := path.Join(resolved, remaining[0])
		remaining = remaining[1:]
		if next == ".." || path.IsAbs(target) {
			return it, diag.Errorf(hint, "the symlink to %q leads out of the repository", target)
		}
		if links > 0 && !t.Totals.Add(limit.Comparisons, it.At(), 1) {
			return it, errors.New("the symlink is not followed, since the repository is too large")
		}
		info, err := fs.Lstat(t.fsys, next)
		if err != nil {
			return it, diag.Errorf(hint, "the symlink to %q leads nowhere", target)
		}
		it.entry = fs.FileInfoToDirEntry(info)
		if !it.isSymlink() {
			resolved = next
			continue
		}
		links++
		if links > maxSymlinks {
			return it, diag.Errorf(hint, "the symlink loops, or passes through more than %d others", maxSymlinks)
		}
		target, err = fs.ReadLink(t.fsys, next)
		if err != nil {
			return it, fmt.Errorf("cannot read the symlink: %w", withoutPath(err))
		}
		remaining = append(strings.Split(target, "/"), remaining...)
	}
	it.Real = resolved
	return it, nil
}

// Exists reports whether a path is there, even if only as a broken symlink.
func (t *Tree) Exists(name string) bool {
	_, err := fs.Lstat(t.fsys, name)
	return err == nil
}

// Read returns the bytes of a file that has been followed, or reports why it cannot.
func (t *Tree) Read(it Item, maxSize int64) ([]byte, bool) {
	data, err := t.read(it, maxSize)
	return data, t.Check(it.At(), err) && t.size <= maxTotalSize
}

// Peek is [Tree.Read] for a file that may be of no concern. It returns nothing for one that cannot be read.
func (t *Tree) Peek(it Item, maxSize int64) []byte {
	data, _ := t.read(it, maxSize)
	return data
}

// Glance is like [Tree.Peek], but counts towards a total of its own, past which it returns nothing. It is for
// files that earlier releases did not read, and that must not take a repository over its limit.
func (t *Tree) Glance(it Item, maxSize int64) []byte { return t.glancing().Peek(it, maxSize) }

// GlanceBelow is to [Tree.Walk] what [Tree.Glance] is to Peek. It visits nothing of a folder that is ignored.
func (t *Tree) GlanceBelow(dir Item, visit func(Item)) {
	if g := t.glancing(); !g.Ignored(dir) {
		g.Walk(dir, visit)
	}
}

func (t *Tree) glancing() *Tree {
	if t.glances == nil {
		t.glances = t.Scratch()
		t.glances.Ignore = t.Ignore
	}
	return t.glances
}

func (t *Tree) read(it Item, maxSize int64) ([]byte, error) {
	if t.size > maxTotalSize {
		return nil, nil // This was reported at the file that passed the limit.
	}
	info, err := it.entry.Info()
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the file: %w", withoutPath(err))
	case !it.entry.Type().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxSize:
		return nil, fmt.Errorf("the file has %d bytes; the limit is %d KiB", info.Size(), maxSize>>10)
	}
	t.size += info.Size()
	if t.size > maxTotalSize {
		t.Errorf(it.At(), "", "with this file, the repository's units, overlays, files and secrets pass the limit of %d MiB", maxTotalSize>>20)
		return nil, nil
	}
	data, err := fs.ReadFile(t.fsys, it.Real)
	if err != nil {
		return nil, fmt.Errorf("cannot read the file: %w", withoutPath(err))
	}
	return data, nil
}

// withoutPath drops the path from an error, since a problem's position has it.
func withoutPath(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}
