package manifest

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
)

// tree reads a repository's files within the limits, and never follows a symlink out of it.
type tree struct {
	*diag.Collector
	fsys    fs.FS
	ignore  []string
	entries int
	size    int64
	work    int
}

// item is a file or folder.
type item struct {
	path string // as listed, which is what ignore matches
	real string // without symlinks in its folders; after follow, without any
	fs.DirEntry
}

func (it item) name() string     { return path.Base(it.path) }
func (it item) at() Position     { return diag.Position{Path: it.path} }
func (it item) isSymlink() bool  { return it.Type()&fs.ModeSymlink != 0 }
func (it item) isFile() bool     { return it.Type().IsRegular() }
func (it item) suffix() string   { return path.Ext(it.path) }
func (it item) stem() string     { return strings.TrimSuffix(it.name(), it.suffix()) }
func (it item) isYAMLName() bool { return it.suffix() == ".yaml" || it.suffix() == ".yml" }

var root = item{path: ".", real: "."}

// spend accounts for work that grows as a product, such as globs times units, and says whether it may go on.
func (t *tree) spend(at diag.Position, steps int) bool {
	if t.work > maxWork {
		return false
	}
	if t.work += steps; t.work > maxWork {
		t.Errorf(at, "use fewer lines, instances, globs or presets", "the repository takes more than %d steps to expand", maxWork)
	}
	return t.work <= maxWork
}

func matchWork(glob, name string) int { return 1 + len(glob)*len(name)/256 }

// list returns a folder's entries, without hidden and ignored ones and editors' backups.
func (t *tree) list(dir item) []item { return t.listExcept(dir, isLitter) }

// walk visits all that is not ignored below dir, except folders. It follows no symlink.
func (t *tree) walk(dir item, depth int, visit func(item)) {
	if depth > maxDepth {
		t.Errorf(dir.at(), "", "folders are nested more than %d deep", maxDepth)
		return
	}
	for _, it := range t.listExcept(dir, func(item) bool { return false }) {
		if it.IsDir() {
			t.walk(it, depth+1, visit)
		} else {
			visit(it)
		}
	}
}

func (t *tree) listExcept(dir item, skip func(item) bool) []item {
	if t.entries > maxEntries {
		return nil
	}
	entries, err := fs.ReadDir(t.fsys, dir.real)
	if err != nil {
		t.Errorf(dir.at(), "", "cannot read the folder: %v", cause(err))
		return nil
	}
	if t.entries += len(entries); t.entries > maxEntries {
		t.Errorf(dir.at(), "list the folders that hold no units under ignore in steward.yaml", "the repository has more than %d files and folders", maxEntries)
		return nil
	}
	items := make([]item, 0, len(entries))
	for _, e := range entries {
		it := item{path.Join(dir.path, e.Name()), path.Join(dir.real, e.Name()), e}
		// A commit would not hold this folder's files, so a work tree must not pass with them.
		if e.Name() == ".git" && dir.real != "." {
			t.Errorf(dir.at(), "commit the files themselves, or list the folder under ignore in steward.yaml", "it is a Git submodule, which steward does not fetch")
			return nil
		}
		if !skip(it) && !t.ignored(it) {
			items = append(items, it)
		}
	}
	return items
}

var backupSuffixes = strs.Set(".bak .orig .rej .swp .swo .tmp .old .save .disabled .example .sample")

func isLitter(it item) bool {
	return strs.PrefixAmong(it.name(), ".", "#") != "" || strings.HasSuffix(it.path, "~") || !it.IsDir() && backupSuffixes[it.suffix()]
}

func (t *tree) ignored(it item) bool {
	return slices.ContainsFunc(t.ignore, func(glob string) bool {
		return !t.spend(it.at(), matchWork(glob, it.path)) || doublestar.MatchUnvalidated(glob, it.path)
	})
}

// follow replaces a symlink by its target, and reports it if that cannot be done.
func (t *tree) follow(it item) (item, bool) {
	target, err := t.resolve(it)
	return target, t.Check(it.at(), err)
}

func (t *tree) resolve(it item) (item, error) {
	if it.DirEntry != nil && !it.isSymlink() {
		return it, nil
	}
	const hint = "point it at a file in the repository with a relative path, or list it under ignore in steward.yaml"
	done, todo, target := ".", strings.Split(it.real, "/"), it.real
	for links := 0; len(todo) > 0; {
		next := path.Join(done, todo[0])
		if todo = todo[1:]; next == ".." || path.IsAbs(target) {
			return it, diag.Errorf(hint, "the symlink to %q leads out of the repository", target)
		}
		info, err := fs.Lstat(t.fsys, next)
		if err != nil || !t.spend(it.at(), 10) {
			return it, diag.Errorf(hint, "the symlink to %q leads nowhere", target)
		}
		if it.DirEntry = fs.FileInfoToDirEntry(info); !it.isSymlink() {
			done = next
			continue
		}
		if links++; links > maxSymlinks {
			return it, diag.Errorf(hint, "the symlink loops, or passes through more than %d others", maxSymlinks)
		}
		if target, err = fs.ReadLink(t.fsys, next); err != nil {
			return it, diag.Errorf("", "cannot read the symlink: %v", cause(err))
		}
		todo = append(strings.Split(target, "/"), todo...)
	}
	it.real = done
	return it, nil
}

// read returns the bytes of a file that has been followed.
func (t *tree) read(it item, limit int64) ([]byte, bool) {
	data, err := t.bytes(it, limit)
	return data, t.Check(it.at(), err) && t.size <= maxTotalSize
}

func (t *tree) bytes(it item, limit int64) ([]byte, error) {
	info, err := it.Info()
	switch {
	case t.size > maxTotalSize:
		return nil, nil // reported at the file that passed the limit
	case err != nil:
		return nil, diag.Errorf("", "cannot read the file: %v", cause(err))
	case !it.isFile():
		return nil, diag.Errorf("", "it is not a regular file")
	case info.Size() > limit:
		return nil, tooLarge(info.Size(), limit)
	}
	if t.size += info.Size(); t.size > maxTotalSize {
		t.Errorf(it.at(), "", "with this file, the repository's units, overlays, files and secrets pass the limit of %d MiB", maxTotalSize>>20)
		return nil, nil
	}
	data, err := fs.ReadFile(t.fsys, it.real)
	if err != nil {
		return nil, diag.Errorf("", "cannot read the file: %v", cause(err))
	}
	return data, nil
}

func tooLarge(size, limit int64) error {
	return diag.Errorf("", "the file has %d bytes; the limit is %d KiB", size, limit>>10)
}

// cause drops the path from an error, since a problem's position has it.
func cause(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}

func (t *tree) exists(name string) bool {
	_, err := fs.Lstat(t.fsys, name)
	return err == nil
}
