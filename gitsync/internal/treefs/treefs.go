// Package treefs shows a Git tree as a read-only [fs.FS], with no checkout.
//
// An [FS] reads an object only when it is asked for, and is safe for concurrent
// use. It follows symlinks as the kernel would, but never out of its root. What
// is not content is an error only for whoever reads it: a submodule is a folder
// that cannot be listed, and an LFS pointer or a file over the limit is a file
// that cannot be read.
//
// go-git has no such view: its trees do not follow symlinks, and are unsafe for
// concurrent use.
package treefs

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"sync"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"steward/gitsync/internal/objects"
)

// An LFS pointer starts with lfsPrefix, and is shorter than maxLFSSize.
const (
	lfsPrefix  = "version https://git-lfs.github.com/spec/"
	maxLFSSize = 1024
)

// These errors follow the name of a file.
var (
	ErrSubmodule = errors.New("is a Git submodule, which steward does not fetch: commit the files themselves")
	ErrLFS       = errors.New("is a Git LFS pointer, which steward does not follow: commit the file itself")
	ErrEscapes   = errors.New("is a symlink that leads out of the repository or its --path")
)

// A SizeLimit is the size of the largest file that may be read, and the error for a larger one.
type SizeLimit struct {
	Bytes int64
	Err   error
}

// An FS is the files below one tree.
type FS struct {
	from  objects.Reader
	root  object.TreeEntry
	limit SizeLimit

	mu      sync.Mutex
	folders map[plumbing.Hash][]object.TreeEntry // those read so far, each sorted by name
	damage  error
}

// New returns the files below a tree. It reads nothing yet.
func New(from objects.Reader, tree plumbing.Hash, limit SizeLimit) *FS {
	return &FS{
		from:    from,
		root:    object.TreeEntry{Mode: filemode.Dir, Hash: tree},
		limit:   limit,
		folders: map[plumbing.Hash][]object.TreeEntry{},
	}
}

// Chroot returns the files below a folder, whose symlinks cannot lead out of it.
// An error does not repeat the folder's name.
func (f *FS) Chroot(folder string) (*FS, error) {
	root, err := f.lookup(folder, followLast)
	if err != nil {
		return nil, err
	}
	entries, err := f.list(root)
	if err != nil {
		return nil, err
	}
	sub := New(f.from, root.Hash, f.limit)
	sub.folders[root.Hash] = entries
	return sub, nil
}

// Damage returns the latest error of a read that wrapped [objects.ErrDamaged],
// or nil. It outlasts callers that ignore an error or turn it into text.
func (f *FS) Damage() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.damage
}

// Open implements [fs.FS].
func (f *FS) Open(name string) (fs.File, error) {
	info, err := f.stat("open", name, followLast)
	if err != nil {
		return nil, err
	}
	opened := handle{fsys: f, path: name, info: info}
	if info.IsDir() {
		return &openFolder{handle: opened}, nil
	}
	return &openFile{handle: opened}, nil
}

// Stat implements [fs.StatFS].
func (f *FS) Stat(name string) (fs.FileInfo, error) { return f.stat("stat", name, followLast) }

// Lstat implements [fs.ReadLinkFS].
func (f *FS) Lstat(name string) (fs.FileInfo, error) { return f.stat("lstat", name, keepLast) }

// ReadLink implements [fs.ReadLinkFS].
func (f *FS) ReadLink(name string) (string, error) {
	entry, err := f.lookup(name, keepLast)
	if err != nil {
		return "", f.pathError("readlink", name, err)
	}
	target, err := f.linkTarget(entry)
	return target, f.pathError("readlink", name, err)
}

// ReadFile implements [fs.ReadFileFS].
func (f *FS) ReadFile(name string) ([]byte, error) {
	entry, err := f.lookup(name, followLast)
	if err != nil {
		return nil, f.pathError("open", name, err)
	}
	data, err := f.content(entry, f.limit)
	if err != nil {
		return nil, f.pathError("read", name, err)
	}
	if len(data) < maxLFSSize && bytes.HasPrefix(data, []byte(lfsPrefix)) {
		return nil, f.pathError("read", name, ErrLFS)
	}
	return data, nil
}

// ReadDir implements [fs.ReadDirFS].
func (f *FS) ReadDir(name string) ([]fs.DirEntry, error) {
	folder, err := f.lookup(name, followLast)
	if err != nil {
		return nil, f.pathError("open", name, err)
	}
	entries, err := f.list(folder)
	if err != nil {
		return nil, f.pathError("readdir", name, err)
	}
	list := make([]fs.DirEntry, len(entries))
	for i := range entries {
		list[i] = dirEntry{fsys: f, entry: &entries[i]}
	}
	return list, nil
}

func (f *FS) stat(op, name string, mode lookupMode) (fs.FileInfo, error) {
	entry, err := f.lookup(name, mode)
	if err != nil {
		return nil, f.pathError(op, name, err)
	}
	entry.Name = path.Base(name) // A symlink's target goes by the symlink's name.
	info, err := f.info(entry)
	return info, f.pathError(op, name, err)
}

// content reads a file or a symlink, after it has checked the size.
func (f *FS) content(entry object.TreeEntry, limit SizeLimit) ([]byte, error) {
	if fileMode(entry).IsDir() {
		return nil, syscall.EISDIR
	}
	size, err := f.from.Size(entry.Hash)
	if err != nil {
		return nil, err
	}
	if size > limit.Bytes {
		return nil, limit.Err
	}
	return objects.Content(f.from, entry.Hash)
}

// pathError adds the path to an error, if there is one, and records any damage.
func (f *FS) pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, objects.ErrDamaged) {
		f.mu.Lock()
		f.damage = err
		f.mu.Unlock()
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}
