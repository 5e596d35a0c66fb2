package treefs

import (
	"bytes"
	"io"
	"io/fs"
	"syscall"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

func fileMode(entry object.TreeEntry) fs.FileMode {
	switch entry.Mode {
	case filemode.Dir, filemode.Submodule:
		return fs.ModeDir | 0o755
	case filemode.Symlink:
		return fs.ModeSymlink | 0o777
	case filemode.Executable:
		return 0o755
	default:
		return 0o644
	}
}

func (f *FS) info(entry object.TreeEntry) (fs.FileInfo, error) {
	info := fileInfo{name: entry.Name, mode: fileMode(entry)}
	if info.IsDir() {
		return info, nil
	}
	size, err := f.from.Size(entry.Hash)
	if err != nil {
		return nil, err
	}
	info.size = size
	return info, nil
}

// fileInfo implements [fs.FileInfo]. Git records no time for a file.
type fileInfo struct {
	name string
	mode fs.FileMode
	size int64
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.size }
func (i fileInfo) Mode() fs.FileMode  { return i.mode }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (i fileInfo) Sys() any           { return nil }

// dirEntry implements [fs.DirEntry]. It looks up the size only for Info.
type dirEntry struct {
	fsys  *FS
	entry *object.TreeEntry
}

func (d dirEntry) Name() string      { return d.entry.Name }
func (d dirEntry) IsDir() bool       { return d.Type().IsDir() }
func (d dirEntry) Type() fs.FileMode { return fileMode(*d.entry).Type() }

func (d dirEntry) Info() (fs.FileInfo, error) {
	info, err := d.fsys.info(*d.entry)
	return info, d.fsys.pathError("lstat", d.Name(), err)
}

// A handle is what open files and open folders share.
type handle struct {
	fsys *FS
	path string
	info fs.FileInfo
}

func (h handle) Stat() (fs.FileInfo, error) { return h.info, nil }
func (h handle) Close() error               { return nil }

// An openFile loads its content on the first read.
type openFile struct {
	handle
	content *bytes.Reader
}

func (f *openFile) Read(b []byte) (int, error) {
	if f.content == nil {
		data, err := f.fsys.ReadFile(f.path)
		if err != nil {
			return 0, err
		}
		f.content = bytes.NewReader(data)
	}
	return f.content.Read(b)
}

// openFolder implements [fs.ReadDirFile].
type openFolder struct {
	handle
	offset int // how many entries have been returned
}

func (f *openFolder) Read([]byte) (int, error) {
	return 0, f.fsys.pathError("read", f.path, syscall.EISDIR)
}

func (f *openFolder) ReadDir(n int) ([]fs.DirEntry, error) {
	entries, err := f.fsys.ReadDir(f.path)
	if err != nil {
		return nil, err
	}
	entries = entries[f.offset:]
	if n > 0 {
		if len(entries) == 0 {
			return nil, io.EOF
		}
		entries = entries[:min(n, len(entries))]
	}
	f.offset += len(entries)
	return entries, nil
}
